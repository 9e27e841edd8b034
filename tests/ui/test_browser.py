import pytest

from stilltrue.ui.pages import PAGES
from tests.ui.chromium import PROGRAM, launched
from tests.ui.sample import dispute
from tests.ui.visiting import belief_with

pytestmark = pytest.mark.skipif(not PROGRAM, reason="no chromium or chromium-browser on PATH")

MARKUP = """</title></svg>"'><i id=injected>{{7*7}}</i>"""
_UNNAMED = """[...document.querySelectorAll('input:not([type=hidden]), select, button, a')]
    .filter(each => !(each.labels?.length || each.textContent.trim())).length"""
# The page, or any box in it that scrolls or cuts off what it holds.
_OVERFLOWS = """document.documentElement.scrollWidth > innerWidth ||
    [...document.querySelectorAll('main :is(div, ol, ul, section)')]
        .some(each => each.scrollWidth > each.clientWidth + 1)"""


@pytest.fixture(scope="module")
def browser():
    with launched() as started:
        yield started


@pytest.fixture
def page(browser):
    complaints = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("console", lambda message: complaints.append(message.text))
        yield opened
    assert complaints == []  # a blocked style or a missing file would be reported there


@pytest.fixture
def memory(request, folder, open_memory):
    if getattr(request, "param", "") == "postgres":
        return open_memory(database_url=request.getfixturevalue("database_url"))
    return open_memory(path=folder)


on_both_databases = pytest.mark.parametrize("memory", ["sqlite", "postgres"], indirect=True)


@on_both_databases
def test_an_audit_from_the_link_to_forgetting(page, site, ana):
    ana.observe("I live in Cork.", at="2025-01-05")
    dispute(ana)
    page.goto(site.url)
    page.get_by_role("link", name="ana").click()
    page.get_by_role("link", name="Disputes").click()
    page.get_by_role("button", name="12 September").first.click()
    assert "Settled" in page.get_by_role("status").inner_text()
    assert belief_with(ana, "26 Sep").status == "superseded"

    page.get_by_role("link", name="Timeline").click()
    page.get_by_role("link", name="I live in Cork.").click()
    page.get_by_label("What is true instead").fill("I live in Graz.")
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("status").filter(has_text="Corrected").wait_for()
    page.get_by_role("button", name="Pin").click()
    page.get_by_role("status").filter(has_text="Pinned").wait_for()
    assert "I live in Graz." in ana.recall("Tell me a joke.").text
    page.get_by_role("button", name="Unpin").click()
    page.get_by_text("Nothing is pinned").wait_for()

    page.get_by_role("link", name="Graph").click()
    page.get_by_role("group", name="Entities").get_by_role("link", name="Graz", exact=True).click()
    page.get_by_role("table").get_by_role("link", name="I live in Graz.").click()
    page.get_by_role("link", name="Forget").click()
    page.get_by_role("button", name="Forget for good").click()
    assert "Graz" in str(ana.export())
    page.get_by_label("I live in Cork.").check()
    page.get_by_label("I understand").check()
    page.get_by_role("button", name="Forget for good").click()
    assert "Forgotten" in page.get_by_role("status").inner_text()
    assert "Graz" not in str(ana.export()) and "Cork" not in str(ana.export())


@on_both_databases
def test_a_review_in_two_tabs(page, site, ana):
    ana.observe(["I live in Cork.", "I use Figma, Slack and Notion at work."], at="2025-01-05")
    ana.observe(["I moved to Graz.", "I stopped using Slack."], at="2025-03-05")
    page.goto(site.url)
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(site.address("review"))
    assert page.get_by_role("deletion").all_inner_texts() == ["Slack"]
    page.get_by_role("button", name="Undo").filter(has_text="Cork").click()
    assert "Undone" in page.get_by_role("status").inner_text()
    other.get_by_role("button", name="Confirm").filter(has_text="Cork").click()
    assert "from superseded to current" in other.get_by_role("alert").inner_text()
    other.get_by_role("button", name="Confirm").click()
    other.get_by_text("Nothing to review").wait_for()
    assert belief_with(ana, "Cork").status == "current"
    assert "~~Slack~~" in belief_with(ana, "Figma").text


def test_stored_text_stays_text_and_fits_a_phone(page, site, memory):
    name = f"../{MARKUP}\n\u202e"
    scope = memory.scope(name)
    said = {"role": "user", "name": MARKUP, "id": MARKUP, "content": f"{MARKUP} {'w' * 200}"}
    scope.observe(said, thread=MARKUP)
    scope.remember(f"I live in Cork {MARKUP}")
    scope.pin(MARKUP)
    id = scope.set(MARKUP, MARKUP)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(site.url)
    assert page.get_by_role("link").text_content() == f"../{MARKUP}\n\\u202e"
    page.get_by_role("link").click()
    for target in (
        "beliefs",
        "belief",
        "forget",
        "messages",
        "message",
        "values",
        "constants",
        "timeline",
        "graph",
        "recall",
    ):
        given = {"id": MARKUP if target == "message" else id}
        given |= {"q": MARKUP} if target in ("beliefs", "recall") else {}
        page.goto(
            str(site.client.build_request("GET", site.address(target, name), params=given).url)
        )
        assert MARKUP in page.get_by_role("main").text_content(), target
        assert page.locator("#injected").count() == 0, target
        assert not page.evaluate(_OVERFLOWS), target
        assert page.evaluate(_UNNAMED) == 0, target


def test_every_page_of_a_lived_in_scope_fits_a_phone(page, shown, sample):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(shown.url)
    id = belief_with(sample, "Lisbon").id
    for target in (*PAGES, "timeline?q=the double charge", "recall?q=where I live&budget=40"):
        given = next(sample.episodes()).id if target == "message" else id
        assert page.goto(shown.address(target) + f"?id={given}" * ("?" not in target)).ok
        assert not page.evaluate(_OVERFLOWS), target
        assert page.evaluate(_UNNAMED) == 0, target


def test_the_keyboard_is_enough_to_search(page, shown):
    page.goto(shown.url)
    page.goto(shown.address("beliefs"))
    for key in ("Tab", "Enter", "Tab"):  # the skip link, then the first field
        page.keyboard.press(key)
    page.keyboard.type("walnuts\n")
    page.wait_for_url("**q=walnuts*")
    assert page.get_by_role("table").get_by_role("link").all_inner_texts() == [
        "I'm allergic to walnuts."
    ]


def test_it_follows_the_colour_scheme(page, shown):
    page.goto(shown.url)
    reds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        reds.append(int(colour.removeprefix("rgb(").split(",")[0]))
    assert reds[0] > 200 and reds[1] < 50
