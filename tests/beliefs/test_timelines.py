from datetime import UTC, datetime, timedelta

import pytest

from stilltrue import Memory
from stilltrue._text.words import word_set

WONG, SMITH, SAM, JOOST = "Alice Wong", "Alice Smith", "Sam", "Joost van der Berg"
# Each line is a ticket, a speaker and what they said.
DESK = [
    ("T-4412", WONG, "Ticket T-4412: I was charged twice for my March subscription."),
    ("T-4412", SAM, "Sorry about that, Alice. I'm looking into it for you."),
    ("T-4413", SMITH, "Ticket T-4413: I was charged twice for a pair of boots."),
    ("T-4413", SAM, "Alice, I have refunded you the second charge for the boots."),
    ("T-4420", "Will Turner", "Ticket T-4420: my parcel is stuck at the depot in Leipzig."),
    ("T-4420", SAM, "I've asked the courier to send you an update by Friday."),
    ("T-4412", WONG, "The duplicate charge is still on my card statement."),
    ("T-4412", SAM, "Finance approved it this morning, so you should see it by Monday."),
    ("T-4431", WONG, "Ticket T-4431: the reset link for logging in never reaches my inbox."),
    ("T-4431", SAM, "Our mail was bouncing. Could you look in the spam folder?"),
    ("T-4440", JOOST, "Ticket T-4440: I was charged in dollars instead of euros."),
    ("T-4440", SAM, "I have switched your currency to euros."),
    ("T-4413", SMITH, "The refund for the boots arrived, so that is resolved."),
    ("T-4412", WONG, "The money is back on my card, so that is resolved."),
]
FORMS = {
    "a thread a ticket": lambda ticket, name: {"thread": ticket},
    "threads with no number": lambda ticket, name: {"thread": f"chat {chr(int(ticket[-2:]) + 85)}"},
    "the agent as assistant": lambda ticket, name: {
        "thread": f"ticket-{ticket[2:]}",
        "role": "assistant" if name == SAM else "user",
    },
    "no threads": lambda ticket, name: {},
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("desk")) as memory:
        yield memory


def told(scope, messages):
    start = datetime(2025, 5, 1, tzinfo=UTC)
    scope.observe(
        [
            {"role": "user", "id": str(n), "at": start + timedelta(hours=n), **message}
            for n, message in enumerate(messages)
        ]
    )
    return lambda query: sorted({int(event.id) for event in scope.timeline(query)})


def lines(*, tickets):
    return [n for n, (ticket, *_) in enumerate(DESK) if ticket in tickets]


@pytest.mark.parametrize("form", FORMS)
def test_a_desk_gives_one_customer_or_ticket_with_the_replies(store, form):
    messages = [{"name": n, "content": text, **FORMS[form](t, n)} for t, n, text in DESK]
    found = told(store.scope(form), messages)
    wanted = {
        "Alice Wong": ["T-4412", "T-4431"],
        "alice smith": ["T-4413"],
        "What happened with Ms Smith?": ["T-4413"],
        "Alice Wong's double charge": ["T-4412"],
        "Alice Smith's double charge": ["T-4413"],
        "Alice Wong's reset link": ["T-4431"],
        "Alice's boots": ["T-4413"],
        "Alice": ["T-4412", "T-4413", "T-4431"],
        "Will": ["T-4420"],
        "Will Turner's ticket": ["T-4420"],
        "van der Berg": ["T-4440"],
        "T-4412": ["T-4412"],
        "ticket #4413": ["T-4413"],
        "4431": ["T-4431"],
        "t4420": ["T-4420"],
        "T-4499": [],
        "Alice Jones": [],
    }
    assert {query: found(query) for query in wanted} == {
        query: lines(tickets=tickets) for query, tickets in wanted.items()
    }


def test_notes_on_two_people_who_share_a_name_are_kept_apart(store):
    notes = [
        "Omar Haddad reported a leak under the kitchen sink.",
        "Omar Farouk reported a leak in the bathroom ceiling.",
        "The plumber fixed the leak for Omar Haddad.",
        "Omar Farouk says that the ceiling is dripping again.",
        "Omar said that the leak has ruined a carpet.",
    ]
    found = told(store.scope("notes"), [{"content": note} for note in notes])
    assert found("Omar Haddad's leak") == found("Omar Haddad") == [0, 2]
    assert found("Omar Farouk's leak") == [1, 3, 4]


def test_an_error_code_that_two_customers_give_does_not_join_them(store):
    said = [
        ("a", "Ines", "The app shows error E-102 when I upload a photo."),
        ("b", "Karl", "I get error E-102 whenever I open my calendar."),
        ("a", "Ines", "Uploading a photo works now."),
    ]
    found = told(store.scope("codes"), [{"thread": t, "name": n, "content": c} for t, n, c in said])
    assert found("Ines's upload error") == [0, 2]
    assert found("E-102") == [0, 1, 2]


def test_a_year_or_a_price_is_no_ticket(store):
    said = ["We began the kitchen renovation in 2024.", "The new kitchen worktop cost $4412."]
    found = told(store.scope("home"), [{"content": text} for text in said])
    assert found("the kitchen renovation in 2024") == [0, 1]
    assert found("ticket 4412") == []
    assert 1 in found("the worktop")


def test_friendly_talk_is_not_all_one_matter(store):
    things = sorted(
        word_set("cake bike garden guitar scarf boat lamp sofa podcast race tattoo hat")
    )
    praise = ["Wow, that's so lovely! Your {} sounds amazing, I'm so happy for you!"]
    praise += ["Thanks so much! I'm so excited about my {}, it means a lot to me!"]
    praise += ["That's awesome! The {} is such great news, you must be thrilled!"]
    said = [line.format(thing) for thing in [*things, "adoption"] for line in praise]
    found = told(store.scope("friends"), [{"content": text, "thread": "t"} for text in said])
    assert found("the adoption")[-3:] == [36, 37, 38] and len(found("the adoption")) < 10


def test_what_an_assistant_recorded_is_found(store):
    store.scope("agent").remember("The API listens on port 8080.", role="assistant")
    assert [event.role for event in store.scope("agent").timeline("API port")] == ["assistant"]


def test_a_store_that_was_just_opened_gives_the_same(folder):
    with Memory(folder) as memory:
        told(memory.scope("desk"), [{"name": n, "content": c, "thread": t} for t, n, c in DESK])
    for query, tickets in {"Alice Smith": ["T-4413"], "4412": ["T-4412"]}.items():
        with Memory(folder) as memory:
            events = memory.scope("desk").timeline(query)
        assert [int(event.id) for event in events] == lines(tickets=tickets)
