import html
import re

import pytest

from stilltrue import Memory
from tests.ui.visiting import belief_with, listed, serving, words


def drawn(response):
    """The graph's edges, each with which way its arrow points."""
    found = re.findall(r'class="edge (\w+)".*?aria-label="(.*?)"', response.text, re.S)
    return {html.unescape(edge): way for way, edge in found}


def test_scopes_are_listed_and_searched(shown):
    assert listed(shown.client.get(shown.home)) == ["ana", "support team"]
    assert listed(shown.client.get(shown.home, params={"q": "TEAM"})) == ["support team"]


def test_beliefs_agree_with_the_library(shown, sample):
    assert listed(shown.get("beliefs", order="oldest")) == [
        each.text.replace("~~", "") for each in sample.beliefs()
    ]
    old = [each.text for each in sample.beliefs(status="superseded")]
    assert listed(shown.get("beliefs", status="superseded")) == old[::-1]


def test_search_and_filters_combine(shown):
    assert listed(shown.get("beliefs", q="bergen ODA")) == ["My sister Oda lives in Bergen."]
    found = shown.get("beliefs", q="graz", attribute="residence", status="current")
    assert listed(found) == ["We moved to Graz last week."]
    assert "<mark>Graz</mark>" in found.text
    assert "No belief matches" in words(shown.get("beliefs", q="(unheard", role="tool"))


def test_a_belief_shows_its_quote_versions_and_strength(shown, sample):
    graz = belief_with(sample, "Graz")
    response = shown.get("belief", id=graz.id)
    assert f"<mark>{graz.quotes[0]}</mark> The boxes are everywhere!" in response.text
    versions = sample.history(graz.id).versions
    assert listed(response) == [version.belief.text for version in versions]
    assert all(version.reason in words(response) for version in versions)
    assert f"Strength{graz.strength:.0%}" in words(response)
    assert "never fades" in words(shown.get("belief", id=belief_with(sample, "walnuts").id))


def test_a_message_shows_what_it_states_and_the_turns_around_it(shown, sample):
    texts = [each.text for each in sample.episodes(thread="chat")]
    assert listed(shown.get("messages", thread="chat", order="oldest")) == texts
    third = list(sample.episodes())[2]
    assert listed(shown.get("message", id=third.id)) == [third.text, *texts[:5]]


def test_values_and_constants(shown):
    assert listed(shown.get("values")) == ["seats", "phone number"]
    assert listed(shown.get("values", q="phone 0142")) == ["phone number"]
    assert "Answer in British English." in words(shown.get("constants"))


def test_the_timeline_draws_beliefs_or_a_matter(shown, sample):
    picture = shown.get("timeline").text
    assert "I live in Cork. (superseded, 12 Feb 2024 to " in picture
    assert "walnuts. (current, 12 Feb 2024 onwards)" in picture
    events = [event.text for event in sample.timeline("the double charge")]
    assert len(events) > 1
    assert listed(shown.get("timeline", q="the double charge")) == events


def test_the_graph_reaches_two_steps_through_what_holds(shown):
    edges = drawn(shown.get("graph"))
    assert edges.keys() >= {
        "user → sister → Oda",
        "Oda → lives in → Bergen",
        "user → manager → Priya",
        "user → moved to → Graz",
        "user → use → Notion",
    }
    assert "user → use → Slack" not in edges and not any("Cork" in edge for edge in edges)
    assert drawn(shown.get("graph", entity="heron"))["Priya → leads → Project Heron"] == "in"
    assert "No belief that holds now" in words(shown.get("graph", entity="Cork"))


def test_the_graph_of_who_reports_to_whom_has_whole_names_and_directions(site, ana):
    for text in (
        "Will Turner reports to Joost van der Berg.",
        "Joost van der Berg reports to Alice Wong.",
        "Alice Smith is mentored by Will Turner.",
    ):
        ana.remember(text)
    assert drawn(site.get("graph", entity="joost")) == {
        "Will Turner → reports to → Joost van der Berg": "in",
        "Joost van der Berg → reports to → Alice Wong": "out",
        "Alice Smith → is mentored by → Will Turner": "in",
    }
    assert "That name also fits Alice Wong" in words(site.get("graph", entity="Alice"))


def test_search_finds_what_a_person_means(site, ana):
    said = {
        "m12": "We met at the Café Müller in Łódź.",
        "m120": "I don’t eat pork on 12 May.",
        "m3": "The education budget was 1,200 in 2012, or 12.5 a head.",
        "m4": "My cat can't stand the 12th floor.",
        "m5": "我对花生过敏",
    }
    ana.observe([{"role": "user", "id": id, "content": text} for id, text in said.items()])
    for query, ids in {
        "cafe": ["m12"],
        "MULLER lodz": ["m12"],
        "cafe\u0301": ["m12"],
        "don't": ["m120"],
        "dont": ["m120"],
        "can’t": ["m4"],
        "12": ["m120", "m4"],
        "1200": ["m3"],
        "12.5": ["m3"],
        "cat": ["m4"],
        "pork?": ["m120"],
        "“eat pork”": ["m120"],
        '"pork eat"': [],
        "花生": ["m5"],
        "m12": ["m12"],
        "m1": [],
    }.items():
        found = listed(site.get("messages", q=query, order="oldest"))
        assert found == [said[id] for id in ids], query
    marked = re.findall("<mark>(.*?)</mark>", site.get("messages", q="cafe lodz").text)
    assert marked == ["Café", "Łódź"]
    assert "<mark>1,200</mark>" in site.get("messages", q="1200").text
    for odd in ("'", '"', '""', "\u0301", "\\", "(", "½"):
        assert site.get("messages", q=odd).status_code == 200


def test_a_short_answer_is_shown_with_its_question(site, ana):
    turns = [("assistant", "Happy to help. Which city do you live in?"), ("user", "Lisbon")]
    ana.observe([{"role": role, "content": text} for role, text in turns], thread="t")
    for page in (site.get("beliefs"), site.get("belief", id=belief_with(ana, "Lisbon").id)):
        assert re.search(r"Asked: Which city do you live in\? ?Lisbon", words(page))


def test_all_that_a_small_budget_cuts_is_listed(shown, sample):
    query = "Where do I live and work?"
    whole = {item.id for item in sample.recall(query).items if item.kind != "constant"}
    for budget in (0, 30, 60):
        page = shown.get("recall", q=query, budget=budget).text
        assert whole <= set(re.findall(r"\?id=(\w+)", page)) and "British" in page, budget


def test_a_small_budget_lists_what_it_kept_from_competing(site, ana):
    ana.observe([f"Could you water the plant in room {n} for me?" for n in range(100, 180)])
    query = "water the plant"
    pages = [site.get("recall", q=query, budget=20, omitted=n).text for n in (1, 2, 3, 4)]
    assert {item.id for item in ana.recall(query).items} <= set(
        re.findall(r"\?id=(\w+)", "".join(pages))
    )


def test_a_query_shows_what_was_injected_and_what_was_left_out(shown, sample):
    query = "Where do I live and work?"
    context, page = sample.recall(query, budget=60), words(shown.get("recall", q=query, budget=60))
    assert " ".join(context.text.split()) in page
    assert f"{context.tokens} of 60 tokens" in page
    best = max(context.items, key=lambda item: item.score)
    name, part = max(best.parts.items(), key=lambda each: each[1])
    assert f"{name} {part:+.2f}" in page
    assert f"Left out {len(context.omitted)}" in page
    assert (
        page.count("over the budget")
        == sum(each.reason == "over the budget" for each in context.omitted)
        > 0
    )
    assert "Nothing that matched fits" in words(shown.get("recall", q=query, budget=0))


def test_a_query_can_look_back_and_read_a_shared_scope(shown):
    past = words(shown.get("recall", q="Where do I live?", as_of="2024-05-01T12:00"))
    assert "Cork" in past and "Graz" not in past
    shared = shown.get("recall", q="When is the office closed?", shared="support team")
    assert "shared by support team" in words(shared)
    assert "no scope 'sales'" in words(shown.get("recall", q="office", shared="sales"))


@pytest.mark.parametrize(
    ("page", "parameters", "status", "says"),
    [
        ("belief", {"id": "nope"}, 404, "No memory in this scope has the id"),
        ("message", {}, 404, "No memory in this scope has the id"),
        ("forget", {"id": "nope"}, 404, "No memory in this scope has the id"),
        ("beliefs", {"page": "two"}, 400, "whole number"),
        ("beliefs", {"page": "9" * 30, "target": "x"}, 200, "I live in Cork."),
        ("recall", {"q": "home", "budget": "-1"}, 400, "0 or more"),
        ("recall", {"q": "Graz", "budget": "9" * 30}, 200, "We moved"),
        ("recall", {"q": "home", "as_of": "soon"}, 400, "ISO 8601"),
        ("graph", {"entity": "\0 ?"}, 200, "Beliefs that name"),
        ("../é/beliefs", {}, 404, "names no scope"),
    ],
)
def test_a_bad_address_is_explained(shown, page, parameters, status, says):
    response = shown.get(page, **parameters)
    assert response.status_code == status
    assert says in words(response)


def test_empty_pages_say_so(site, ana):
    assert "This store is empty" in words(site.client.get(site.home))
    ana.unpin(ana.pin("Be brief."))
    for page, says in {
        "beliefs": "No beliefs yet",
        "review": "Nothing to review",
        "disputes": "No open disputes",
        "messages": "No messages are kept",
        "values": "No values yet",
        "constants": "Nothing is pinned",
        "timeline": "No beliefs to draw",
        "graph": "No entities yet",
    }.items():
        assert says in words(site.get(page))
    assert "No memory bears on this query" in words(site.get("recall", q="Who am I?"))
    assert "Nothing was found" in words(site.get("timeline", q="the invoice"))


def test_pages_cover_a_list_once_and_keep_its_filters(site, ana):
    for number in range(60):
        ana.set(f"room {number}", number)
        ana.set("tally", number)
    pages = [site.get("values", q="room", page=number) for number in (1, 2, 3)]
    assert [text for page in pages for text in listed(page)] == [
        f"room {n}" for n in range(59, -1, -1)
    ]
    assert "26–50 of 60 values" in words(pages[1])
    assert 'href="values?q=room&amp;page=3">Next' in pages[1].text
    assert "1–25 of 60 versions" in words(site.get("belief", id=ana.set("tally", 59)))


def test_a_store_from_another_embedder_is_readable_and_says_what_is_not(folder):
    class Lengths:
        name = "lengths"

        def embed(self, texts):
            return [[1.0, len(text)] for text in texts]

    with Memory(folder, embedder=Lengths()) as memory:
        id = memory.scope("ana").observe("I live in Cork.").changes[0].id
    with Memory(folder) as memory, serving(memory) as site:
        recalled = words(site.get("recall", q="Cork"))
        assert "Recall is degraded" in recalled and "I live in Cork." in recalled
        correction = site.post("belief", {"do": "correct", "text": "I live in Graz."}, id=id)
        for refused in (correction, site.get("timeline", q="Cork")):
            assert refused.status_code == 503
            assert "'lengths'" in words(refused)


def test_a_message_shows_its_metadata_and_expiry(site, ana):
    more = {"metadata": {"channel": "email"}, "expires": "2025-07-01T08:00Z"}
    ana.observe({"role": "user", "id": "m", "content": "The side gate is open.", **more})
    page = words(site.get("message", id="m"))
    assert "holds until 1 Jul 2025, 08:00 UTC · channel: email" in page
