"""A fictional store. To redraw the picture: python -m tests.ui.sample docs/inspector.png"""

import sys
import tempfile
from datetime import UTC, datetime

from stilltrue import Memory
from stilltrue.ui.server import Inspector
from tests.ui.chromium import launched

NOW = datetime(2025, 6, 2, 9, 0, tzinfo=UTC)
_SAID = [
    ("2024-02-12", "I live in Cork."),
    ("2024-02-12", "I'm allergic to walnuts."),
    ("2024-03-04", "I work at Fernhill Labs."),
    ("2024-03-20", "My sister Oda lives in Bergen."),
    ("2024-04-15", "My manager is Priya."),
    ("2024-05-06", "Priya leads Project Heron."),
    ("2024-06-18", "My phone number is 555 0142."),
    ("2024-08-27", "I live in Lisbon now."),
    ("2024-10-09", "Oda works at Nordlys Studio."),
    ("2025-01-13", "I'm vegetarian."),
    ("2025-02-03", "I left Fernhill Labs and now work at Tidewater."),
    ("2025-03-10", "I was charged twice on my March invoice."),
    ("2025-03-14", "Support escalated the double charge on my invoice."),
    ("2025-03-25", "The refund for the double charge came through."),
    ("2025-03-27", "I use Figma, Slack and Notion at work."),
    ("2025-04-08", "I stopped using Slack."),
    ("2025-04-22", "We moved to Graz last week. The boxes are everywhere!"),
]


def fill(memory):
    ana = memory.scope("ana")
    ana.observe(
        [{"role": "user", "content": text, "at": f"{at}T10:20"} for at, text in _SAID],
        thread="chat",
    )
    dispute(ana)
    ana.set("seats", 12)
    ana.pin("Answer in British English.")
    memory.scope("support team").remember("The office is closed on Fridays.")
    return ana


def dispute(scope):
    scope.remember("The launch is on 12 September.", name="Priya", at="2025-05-19")
    scope.remember("The launch is on 26 September.", name="Marek", at="2025-05-26")


def main(path):
    with tempfile.TemporaryDirectory() as folder, Memory(folder, clock=lambda: NOW) as memory:
        fill(memory)
        with Inspector(memory).in_background() as url, launched() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 846})
            page.goto(url)
            page.get_by_role("link", name="ana").click()
            page.get_by_role("link", name="moved to Graz").click()
            page.screenshot(path=path)


if __name__ == "__main__":
    main(sys.argv[1])
