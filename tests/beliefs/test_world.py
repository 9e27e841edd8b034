from datetime import date

import pytest

from stilltrue import InputError, NotFoundError, _limits

DISTRACTORS = [
    "The office plants need watering on Fridays.",
    "Lena owns the search service.",
    "Lena reports to Piotr.",
    "The holiday party is at the boathouse.",
    "I drive a Skoda.",
]


def tell(scope, messages, **options):
    for day, message in enumerate(messages, 1):
        scope.observe(message, at=date(2025, 5, day), **options)


def test_two_hops(ana):
    tell(ana, ["Marek owns billing.", *DISTRACTORS, "Marek reports to Dana."])
    text = ana.recall("Who manages the owner of billing?", budget=120).text
    assert "Marek owns billing." in text and "Marek reports to Dana." in text
    assert [path.entities for path in ana.related("Billing")] == [
        ("billing", "Marek"),
        ("billing", "Marek", "Dana"),
    ]
    assert len(ana.related("billing", hops=1)) == 1


def test_an_alias_joins_what_was_said_under_either_name(ana):
    tell(ana, ["My sister lives in Bergen.", *DISTRACTORS, "Oda just relocated to Tromsø."])
    ana.observe("Oda is my sister.")
    text = ana.recall("Where does my sister live?").text
    assert "Tromsø" in text and "Bergen" not in text
    assert any("Tromsø" in path.entities for path in ana.related("my sister"))


def test_a_renamed_project_is_found_by_its_new_name(ana):
    tell(ana, ["Falcon runs on Postgres.", *DISTRACTORS, "Falcon has been renamed to Kestrel."])
    assert "Postgres" in ana.recall("Which database does Kestrel use?", budget=120).text


def test_a_cause_that_never_names_the_thing(ana):
    tell(ana, DISTRACTORS)
    ana.observe("The cache kept losing sessions whenever it restarted.", at="2025-05-20T10:00")
    ana.observe("Because of that, we dropped Redis.", at="2025-05-20T10:05")
    assert "losing sessions" in ana.recall("Why did we drop Redis?", budget=120).text


@pytest.mark.parametrize("speaks", [True, False])
def test_a_timeline_holds_one_matter_in_order(ana, speaks):
    if speaks:
        reported = {"name": "Alice", "content": "I was charged twice on my last invoice."}
        resolved = {"name": "Alice", "content": "The money is back, so that's resolved."}
    else:
        reported = "Alice complained that she was billed twice this month."
        resolved = "Alice confirmed that her billing issue is resolved."
    refunded = {"role": "assistant", "content": "I've refunded Alice the duplicate $40 charge."}
    tell(
        ana,
        [
            reported,
            {"name": "Bob", "content": "Alice recommended a great pizza place to me."},
            refunded,
            {"name": "Carol", "content": "My invoice has the wrong billing address."},
            resolved,
            {"name": "Bob", "content": "I went hiking with Alice on Sunday."},
        ],
    )
    events = ana.timeline("Alice's billing complaint")
    assert [(event.at.day, event.role) for event in events] == [
        (1, "user"),
        (3, "assistant"),
        (5, "user"),
    ]


def test_a_standing_preference_reaches_a_question_that_only_implies_it(ana):
    tell(ana, ["I have a severe nut allergy.", *DISTRACTORS])
    assert "nut allergy" in ana.recall("What should I eat in Bangkok?", budget=100).text


def test_a_standing_instruction_reaches_any_request(ana):
    tell(ana, ["Please always answer in French.", *DISTRACTORS])
    assert [item.text for item in ana.recall("Explain the rules of chess.").items] == [
        "user: Please always answer in French."
    ]


def test_values_are_exact_and_keep_their_history(ana, clock):
    ana.set("Shoe size", 41)
    clock.advance(days=2)
    ana.set("shoe_size", {"eu": 42})
    assert (ana.get("shoe size"), ana.get("hat size")) == ({"eu": 42}, None)
    assert [belief.status for belief in ana.beliefs()] == ["superseded", "current"]
    (item,) = ana.recall("What is my shoe size?").items
    assert (item.kind, item.text) == ("value", 'shoe_size: {"eu": 42}')
    assert "41" in ana.recall("shoe size", as_of="2025-06-03").text
    assert ana.recall("What footwear fits me?").items == ()


@pytest.mark.parametrize(
    ("first", "then", "label", "value"),
    [
        ("My number is 555-0142.", "New phone, reach me on 555-0177.", "phone number", "555-0177"),
        (
            "My address is 14 Alder Row.",
            "My address is now 3 Quay Street.",
            "address",
            "3 Quay Street",
        ),
        (
            "I take 20 mg of lisinopril each morning.",
            "The doctor cut my lisinopril from 20 mg to 10 mg.",
            "lisinopril dose",
            "10 mg",
        ),
    ],
)
def test_values_said_in_conversation(ana, first, then, label, value):
    tell(ana, [first, then, "My sister's number is 555-0999."])
    assert ana.get(label) == ana.get(label.split()[0]) == value
    ana.set(label, "by hand")
    assert ana.get(label) == "by hand"
    held = [
        item.text for item in ana.recall(f"What is my {label}?").items if item.status == "current"
    ]
    assert f"{label}: by hand" in held and not any(value in text for text in held)


def test_constants_come_first_and_are_capped(ana):
    ids = [ana.pin(f"Rule {number} applies.") for number in range(_limits.CONSTANTS)]
    assert ana.pin("Rule 0 applies.") == ids[0]
    with pytest.raises(InputError, match="at most 20 constants"):
        ana.pin("One more.")
    ana.unpin(ids[0])
    assert ana.recall("anything", budget=30).items[0].text == "Rule 1 applies."
    with pytest.raises(NotFoundError):
        ana.unpin(ids[0])


@pytest.mark.parametrize("value", [object(), float("nan"), "password: hunter2!"])
def test_a_bad_value_is_refused(ana, value):
    with pytest.raises(InputError):
        ana.set("note", value)


def test_a_shared_scope_is_read_and_the_own_belief_leads(memory):
    team = memory.scope("team")
    team.observe("Standup is at 9:30 every day.", at="2025-05-02")
    team.set("room", "A")
    team.set("floor", 3)
    agent = memory.scope("agent", shared=["team"])
    agent.observe("Standup is at 10:15 every day.", at="2025-05-01")
    agent.set("room", "B")
    own, shared = agent.recall("When is standup?").items
    assert (own.scope, shared.scope) == ("agent", "team") and own.score > shared.score
    assert (agent.get("room"), agent.get("floor")) == ("B", 3)
    assert [item.text for item in agent.recall("room").items] == ["room: B"]
    assert "10:15" not in team.recall("When is standup?").text
