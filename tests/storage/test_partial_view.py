"""A view that fetches on demand must answer as a whole one does, whoever has written since."""

import random

from stilltrue._storage import views
from stilltrue._storage.ledger import lookups

TALK = [
    "I live in Cork.",
    "My sister Oda is a vet.",
    "I'm allergic to walnuts.",
    "My phone number is 555 0141.",
    "I moved to Graz last week.",
    "Oda works at the harbour clinic.",
    "My phone number is 555 0158.",
    "I live in Graz.",
]


def questions(whole):
    """One look-up of each kind for each of its records."""
    yield lambda view: (view.tally(), view.constants, view.buried, set(view.labels))
    yield lambda view: (view.latest(3), view.last_turns("a", 2), view.last_turns(None, 2))
    yield lambda view: view.latest_with(2, names=["Oda"], digits=["01"])
    for each in whole.episodes.values():
        yield lambda view, e=each: {stored.key for stored in view.ended_since(e.at)}
        yield lambda view, e=each: view.episode(e.id)
        yield lambda view, e=each: view.has_said(e.role, e.digest)
        yield lambda view, e=each: [list(view.beside(e, step, 2)) for step in (-1, 1)]
        yield lambda view, e=each: view.decisions_about(e.key)
    for each in whole.claims.values():
        yield lambda view, s=each: (view.evidence(s.id), view.claim_keys[s.id])
        yield lambda view, s=each: (view.links.get(s.key) or {}, set(view.links_of(s.key)))
        yield lambda view, s=each: s.key in view.encodings and list(view.encodings[s.key])
        for kind, name in each.headings:
            if kind == "tag":
                yield lambda view, tag=name: view.tagged(tag, 1)
                yield lambda view, tag=name: view.tags[tag]
            elif kind == "term":
                yield lambda view, term=name: view.if_few(("term", term), 1)
            elif kind == "label":
                yield lambda view, label=name: view.held(label)
    yield lambda view: sorted(view.encodings.keys)


def test_it_answers_as_a_whole_view_does(place, open_memory, clock, monkeypatch):
    monkeypatch.setattr(views, "_MOST_FETCHED_UNASKED", 0)
    writer, other, chance = open_memory(**place), open_memory(**place), random.Random(7)
    ana = writer.scope("ana")
    ana.pin("Answer briefly.")
    ana.observe([f"Is parcel {n} at the depot?" for n in range(30)], thread="unread")
    partial_rounds = 0
    for turn in range(24):
        clock.advance(days=1)
        memory = chance.choice([writer, other])
        if turn % 4 == 0:
            memory._parts.views.clear()
        scope, ids = memory.scope("ana"), sorted(writer._parts.views.copy("ana").beliefs)
        said = {"role": "user", "content": TALK[turn % 8], "id": f"m{chance.randrange(12)}"}
        scope.observe(said, thread=chance.choice(["a", None]))
        scope.set("seats", turn % 3)
        whole = writer._parts.views.copy("ana")
        if turn % 3 == 2 and (id := chance.choice(ids)) in whole.beliefs:
            chance.choice([scope.retract, scope.restore, scope.forget])(id)
            whole = writer._parts.views.copy("ana")
        asked = [each for each in questions(whole) if chance.random() < 0.15]
        for memory in (writer, other):
            with memory._parts.views.reading("ana") as view:
                assert [ask(view) for ask in asked] == [ask(whole) for ask in asked]
                partial_rounds += not view.is_whole
    assert partial_rounds > 12

    with writer._parts.ledger.read() as connection:
        assert lookups.tally(connection, whole.scope) == whole.tally()
    with other._parts.views.reading("ana") as view:
        assert (dict(view.episodes), dict(view.claims)) == (whole.episodes, whole.claims)
        assert (view.beliefs, view.tags, view.terms) == (whole.beliefs, whole.tags, whole.terms)
        assert (view.labels, view.proposed) == (whole.labels, whole.proposed)
