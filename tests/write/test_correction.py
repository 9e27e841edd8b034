import asyncio

import pytest

from stilltrue import InputError, Memory, NotFoundError, Policy


@pytest.fixture
def cork(ana, clock, id_of):
    ana.observe({"id": "1", "role": "user", "content": "I live in Cork.", "at": clock.now})
    clock.advance(days=3)
    return id_of(ana, "Cork")


def test_a_correction_supersedes_and_history_says_why(ana, cork):
    receipt = ana.correct(cork, "I live in Graz.")
    assert {change.action for change in receipt.changes} == {"added", "superseded"}
    old, new = ana.history(cork)
    assert (old.belief.status, old.reason) == ("superseded", "corrected by the user")
    assert (new.belief.status, new.rival) == ("current", cork)
    assert ana.history(new.belief.id).versions == ana.history("1").versions == (old, new)
    assert [episode.status for episode in ana.episodes()] == ["superseded", "current"]
    text = ana.recall("Where do I live?").text
    assert "Graz" in text and "Cork" not in text


def test_neither_a_reimport_nor_consolidation_undoes_a_correction(memory, ana, cork):
    [first] = ana.episodes()
    backup = ana.export()
    ana.correct(cork, "I live in Graz.")
    for id in ("1", "another id"):
        ana.observe({"id": id, "role": "user", "content": first.text, "at": first.at})
    ana.load(backup)
    memory.consolidate()
    assert [belief.text for belief in ana.beliefs(status="current")] == ["I live in Graz."]


def test_any_version_can_be_restored_in_any_order(ana, cork, id_of, statuses):
    ana.correct(cork, "I live in Graz.")
    ana.correct(id_of(ana, "Graz"), "I live in Lund.")
    ids = [belief.id for belief in ana.beliefs()]
    for chosen in (0, 1, 2, 0, 2, 1, 0):
        ana.restore(ids[chosen])
        assert statuses(ana) == ["current" if i == chosen else "superseded" for i in range(3)]
    ana.retract(cork)
    assert "current" not in statuses(ana)


def test_restoring_reaches_past_a_later_belief_in_the_same_words(ana, cork, clock):
    for town in ("Graz", "Cork", "Lund"):
        clock.advance(days=1)
        ana.correct(next(ana.beliefs(status="current")).id, f"I live in {town}.")
    ana.restore(cork)
    assert [belief.text for belief in ana.beliefs(status="current")] == ["I live in Cork."]


def test_both_can_hold(ana, cork, statuses):
    ana.correct(cork, "I live in Graz.")
    ana.restore(cork, alongside=True)
    assert statuses(ana) == ["current", "current"]


def test_retraction_leaves_recall_and_the_graph_until_restored(ana, id_of):
    ana.remember("Oda works at Brightmoor.")
    id = id_of(ana, "Oda")
    assert ana.retract(id).changes[0].action == "retracted"
    assert not ana.related("Oda") and "Brightmoor" not in ana.recall("Where does Oda work?").text
    assert ana.retract(id).changes == ()
    assert ana.restore(id).changes[0].action == "restored"
    assert ana.related("Oda") and "Brightmoor" in ana.recall("Where does Oda work?").text


@pytest.mark.parametrize("side", [0, 1])
def test_restoring_settles_a_dispute(ana, dispute, side):
    ana.restore(dispute[side])
    assert [belief.id for belief in ana.beliefs(status="current")] == [dispute[side]]
    assert ana.get("phone number") == ("555 0141", "555 0158")[side]


def test_values_keep_their_type_through_correction(ana):
    id = ana.set("seats", 40)
    ana.correct(id, "45")
    assert ana.get("seats") == 45
    ana.restore(id)
    assert ana.get("seats") == 40
    ana.retract(id)
    assert ana.get("seats") is None


def test_a_bare_value_takes_over_the_label(ana, id_of):
    ana.observe("My phone number is 555 0141.")
    ana.correct(id_of(ana, "phone"), "555 0158")
    assert ana.get("phone number") == "555 0158"


def test_an_assistant_may_only_override_itself(ana, cork, id_of, statuses):
    with pytest.raises(InputError, match="user stated"):
        ana.correct(cork, "I live in Graz.", role="assistant")
    with pytest.raises(InputError, match="user stated"):
        ana.retract(cork, role="assistant")
    ana.remember("I refunded order 7.", role="assistant")
    ana.correct(id_of(ana, "order 7"), "I refunded order 8.", role="assistant")
    ana.retract(id_of(ana, "order 8"), role="assistant")
    assert statuses(ana) == ["current", "superseded", "retracted"]


def test_a_correction_is_screened(folder, cork, on_disk):
    with Memory(folder, policy=Policy(veto=lambda message: "Graz" in message.text)) as memory:
        with pytest.raises(InputError, match="vetoed"):
            memory.scope("ana").correct(cork, "I live in Graz.")
        memory.scope("ana").correct(cork, "My password is Tr0ub4dor&3.")
    assert not on_disk("Graz") and not on_disk("Tr0ub4dor")


@pytest.mark.parametrize("method", ["history", "retract", "restore", "forget"])
def test_an_id_is_only_good_in_its_own_scope(memory, ana, cork, method, statuses):
    with pytest.raises(NotFoundError):
        getattr(memory.scope("ben", shared=["ana"]), method)(cork)
    with pytest.raises(NotFoundError):
        asyncio.run(getattr(ana, f"a{method}")("nothing"))
    assert statuses(ana) == ["current"] and memory.scopes() == ["ana"]


def current(scope):
    return [belief.text for belief in scope.beliefs(status="current")]


@pytest.mark.parametrize("text", ["100 mg", "100mg", "100", "I take 100 mg of sertraline."])
def test_correcting_one_dose_leaves_the_other(memory, ana, id_of, text):
    ana.observe(["I take 50 mg of sertraline.", "I take 10 mg of lisinopril."])
    receipt = ana.correct(id_of(ana, "sertraline"), text)
    assert sorted(change.action for change in receipt.changes) == ["added", "superseded"]
    lisinopril, sertraline = current(ana)
    assert lisinopril == "I take 10 mg of lisinopril."
    assert sertraline.replace(" ", "") == "Itake100mgofsertraline."
    assert ana.get("sertraline dose").replace(" ", "") == "100mg"


def test_a_fragment_takes_the_place_of_the_words_of_its_kind(memory):
    for number, (old, fragment, new) in enumerate(
        [
            ("I live in Cork.", "Graz", "I live in Graz."),
            ("I live in New York.", "in San Diego.", "I live in San Diego."),
            ("My sister Oda lives in Bergen.", "Oslo", "My sister Oda lives in Oslo."),
            ("My rent is $900 for 2 rooms.", "$950", "My rent is $950 for 2 rooms."),
            ("I swim on Tuesday at 7pm.", "Thursday", "I swim on Thursday at 7pm."),
            ("I swim on Tuesday at 7pm.", "8pm", "I swim on Tuesday at 8pm."),
            ("I drive a red van.", "blue", "I drive a blue van."),
            ("I'm allergic to walnuts.", "pecans", "I'm allergic to pecans."),
            ("My email is a@old.example", "a@new.example", "My email is a@new.example"),
        ]
    ):
        scope = memory.scope(str(number))
        scope.correct(scope.remember(old).changes[0].id, fragment)
        assert current(scope) == [new]


def test_a_figure_that_fits_two_places_is_refused(ana):
    id = ana.remember("I take 50 mg of sertraline and 10 mg of lisinopril.").changes[0].id
    with pytest.raises(InputError, match="'50 mg' or '10 mg'"):
        ana.correct(id, "20 mg")
    ana.correct(id, "20 mg of lisinopril")
    assert current(ana) == ["I take 50 mg of sertraline and 20 mg of lisinopril."]


def test_a_fragment_with_no_clear_place_says_what_it_is_about(ana):
    ana.correct(ana.remember("I'm allergic to cats and dogs.").changes[0].id, "latex")
    assert "latex (allergy)" in ana.recall("What am I allergic to?").text


def test_correcting_history_leaves_the_present(ana, cork, clock):
    then = clock.now
    clock.advance(days=30)
    ana.correct(cork, "I live in Graz.")
    clock.advance(days=30)
    ana.correct(cork, "I live in Cobh.")
    assert current(ana) == ["I live in Graz."]
    assert [each.belief.value for each in ana.history(cork)] == ["Cork", "Cobh", "Graz"]
    assert "- user: I live in Cobh." in ana.recall("Where do I live?", as_of=then).text
    first = ana.set("seats", 40)
    ana.set("seats", 50)
    ana.correct(first, "45")
    assert ana.get("seats") == 50 and len(ana.history(first)) == 3


@pytest.mark.parametrize("winner", range(3))
def test_a_dispute_among_three_has_one_winner(ana, clock, id_of, winner):
    owners = ["Marek", "Dana", "Priya"]
    for speaker, owner in zip(["Ben", "Cy", "Dee"], owners, strict=True):
        ana.observe({"name": speaker, "content": f"{owner} owns the billing service."})
        clock.advance(hours=1)
    ana.restore(id_of(ana, owners[winner]))
    assert current(ana) == [f"{owners[winner]} owns the billing service."]
    assert not list(ana.beliefs(status="contested"))


def test_a_correction_ends_the_dispute(ana, dispute):
    ana.correct(dispute[0], "555 0199")
    assert current(ana) == ["My phone number is 555 0199."]


@pytest.mark.parametrize("undo", ["retract", "correct"])
def test_a_pinned_copy_goes_and_comes_back_with_its_belief(ana, cork, undo):
    copy = ana.pin("I live in Cork.")
    receipt = ana.retract(cork) if undo == "retract" else ana.correct(cork, "Graz")
    assert copy in [change.id for change in receipt.changes]
    assert "Cork" not in ana.recall("Suggest a walk.").text
    ana.restore(cork)
    assert copy in [item.id for item in ana.recall("What is a monad?").items]


@pytest.mark.parametrize(
    ("label", "said", "value"),
    [
        ("phone", "my phone number is 555 0158", "555 0158"),
        ("Telephone", "My new number is 555 0158.", "555 0158"),
        ("e-mail", "My email is ana@new.example", "ana@new.example"),
    ],
)
def test_a_value_that_is_both_set_and_said_has_one_current_version(ana, clock, label, said, value):
    ana.set(label, "first")
    clock.advance(days=1)
    ana.observe(said)
    assert current(ana) == [said] and ana.get(label) == value
    ana.set(label, "third")
    assert current(ana) == [f"{label}: third"] and ana.get(label) == "third"
