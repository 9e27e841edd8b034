import pytest

from tests.ui.chromium import PROGRAM, launched
from tests.ui.sample import dispute
from tests.ui.visiting import belief_with

pytestmark = pytest.mark.skipif(not PROGRAM, reason="no chromium or chromium-browser on PATH")

MARKUP = """</title></svg>"'><i id=injected>{{7*7}}</i>"""
_UNNAMED = """[...document.querySelectorAll('input:not([type=hidden]), select, button, a')]
    .filter(each => !(each.labels?.length || each.textContent.trim())).length"""
_OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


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
    page.get_by_role("group", name="Entities").get_by_role("link", name="graz").click()
    page.get_by_role("table").get_by_role("link", name="I live in Graz.").click()
    page.get_by_role("link", name="Forget").click()
    page.get_by_role("button", name="Forget for good").click()
    assert "Graz" in str(ana.export())
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Forget for good").click()
    assert "Forgotten" in page.get_by_role("status").inner_text()
    assert "Graz" not in str(ana.export())


def test_stored_text_stays_text_and_fits_a_phone(page, site, memory):
    name = f"../{MARKUP}\n\u202e"
    scope = memory.scope(name)
    said = {"role": "user", "name": MARKUP, "id": MARKUP, "content": f"{MARKUP} {'w' * 200}"}
    scope.observe(said, thread=MARKUP)
    scope.remember(f"I live in Cork {MARKUP}")
    scope.pin(MARKUP)
    id = scope.set(MARKUP, MARKUP)
    page.set_viewport_size({"width": 380, "height": 700})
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
