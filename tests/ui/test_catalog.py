from stilltrue import Memory
from stilltrue.ui.catalog import Catalogs
from tests.ui.sample import dispute, fill
from tests.ui.visiting import belief_with, listed


def filed(catalogs, memory):
    with memory._parts.views.reading("ana") as view:
        catalog = catalogs.of(view, memory._parts.now())
        graph = catalog.graph(view, memory._parts.now())
    return [
        [(row.id, row.words, set(row.facets)) for row in rows]
        for rows in (
            catalog.messages.select(),
            catalog.beliefs.select(),
            catalog.beliefs.select(status="current"),
            catalog.beliefs.select(kind="dispute"),
            catalog.review.select(),
            graph.select(),
        )
    ]


def test_a_catalog_that_is_kept_up_equals_a_new_one(memory, ana, clock):
    kept = Catalogs(memory._parts.ledger)
    steps = [
        lambda: fill(memory),
        lambda: ana.observe("I'm vegetarian.", at="2023-01-01"),
        lambda: ana.observe({"id": "m", "role": "user", "content": "I drive a Volvo."}),
        lambda: ana.observe({"id": "m", "role": "user", "content": "I ride a Vespa."}),
        lambda: ana.retract(belief_with(ana, "26 Sep").id),
        lambda: ana.restore(belief_with(ana, "26 Sep").id),
        lambda: ana.remember("The launch is on 3 October.", name="Lena", at="2025-05-28"),
        lambda: ana.forget(belief_with(ana, "3 Oct").id),
        lambda: ana.retract(belief_with(ana, "stopped using").id),
        lambda: ana.restore(belief_with(ana, "stopped using").id),
        lambda: ana.restore(belief_with(ana, "Figma").id, alongside=True),
        lambda: ana.correct(belief_with(ana, "Graz").id, "I live in Porto."),
        lambda: ana.forget(belief_with(ana, "walnuts").id),
        lambda: (clock.advance(days=4000), memory.consolidate()),
        lambda: (ana.erase(), dispute(ana)),
    ]
    before = None
    for step in steps:
        step()
        after = filed(kept, memory)
        assert after != before
        assert after == filed(Catalogs(memory._parts.ledger), memory)
        before = after


def test_a_belief_expires_without_a_write(site, ana, clock):
    ana.observe("I have a cold today.")
    assert listed(site.get("beliefs", status="current")) == ["I have a cold today."]
    clock.advance(days=60)
    assert listed(site.get("beliefs", status="current")) == []
    assert listed(site.get("beliefs", status="expired")) == ["I have a cold today."]


def test_another_writer_shows_on_the_next_page(site, ana, folder, clock):
    ana.observe("I live in Cork.")
    assert listed(site.get("beliefs", status="current")) == ["I live in Cork."]
    with Memory(folder, clock=clock) as other:
        other.scope("ana").observe("We moved to Graz.")
    assert listed(site.get("beliefs", status="current")) == ["We moved to Graz."]


def test_a_faded_message_is_found_and_restored(site, memory, ana, clock):
    ana.observe("How far away is the moon, roughly?")
    clock.advance(days=400)
    memory.consolidate()
    assert len(listed(site.get("messages", retention="faded"))) == 1
    site.post("message", {"do": "restore"}, id=next(ana.episodes()).id)
    assert listed(site.get("messages", retention="faded")) == []
