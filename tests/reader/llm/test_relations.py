from datetime import UTC, datetime

import pytest

from stilltrue import Memory
from tests.reader.llm.scripted import claim, counts, read_again, shown, statuses

BEIJING, SHANGHAI = "我住在北京。", "我们上周搬到了上海。"
LIVES = claim(BEIJING, "residence", "北京")
MOVED = claim(SHANGHAI, "residence", "上海", replaces="北京")


def test_a_change_that_only_the_model_can_read_supersedes(ana, model, say):
    model.claims = [LIVES, MOVED]
    say(BEIJING)
    say(SHANGHAI)
    assert statuses(ana) == {BEIJING: "superseded", SHANGHAI: "current"}
    assert [(each["id"], each["text"]) for each in shown(model.prompts[1])["beliefs"]] == [
        ("b1", BEIJING)
    ]


def test_a_change_within_one_batch_supersedes(ana, memory, model):
    model.claims = [LIVES, MOVED]
    ana.observe([BEIJING, SHANGHAI])
    memory.flush(20)
    assert statuses(ana) == {BEIJING: "superseded", SHANGHAI: "current"}


def test_a_backfilled_message_never_beats_a_newer_one(ana, model, say):
    model.claims = [MOVED, claim(BEIJING, "residence", "北京", replaces="上海")]
    say(SHANGHAI)
    say(BEIJING, at=datetime(2019, 1, 1, tzinfo=UTC))
    assert statuses(ana) == {BEIJING: "superseded", SHANGHAI: "current"}


@pytest.mark.parametrize("modality", ["hypothetical", "quoted", "asked", "past", "planned"])
def test_only_an_assertion_retires_a_fact(ana, model, say, modality):
    model.claims = [LIVES, {**MOVED, "modality": modality}]
    say(BEIJING)
    say(SHANGHAI)
    assert statuses(ana)[BEIJING] == "current"


def test_one_speakers_move_is_not_anothers(ana, model, say):
    model.claims = [LIVES, MOVED]
    say(BEIJING, name="Li")
    say(SHANGHAI, name="Wen")
    assert set(statuses(ana).values()) == {"current"}


def test_two_speakers_who_disagree_are_both_contested(ana, model, say):
    model.claims = [
        claim("会议在周一。", "schedule", "周一", subject="会议"),
        claim("会议在周五。", "schedule", "周五", subject="会议", replaces="周一"),
    ]
    say("会议在周一。", name="Li")
    say("会议在周五。", name="Wen")
    assert list(statuses(ana).values()) == ["contested", "contested"]


@pytest.mark.parametrize("role", ["assistant", "tool"])
def test_nobody_overrides_the_user(ana, model, say, role):
    model.claims = [
        claim("会议在周一。", "schedule", "周一", subject="会议"),
        claim("会议改到周五。", "schedule", "周五", subject="会议", replaces="周一"),
    ]
    say("会议在周一。")
    say("会议改到周五。", role)
    assert statuses(ana) == {"会议在周一。": "current", "会议改到周五。": "current"}
    assert counts(ana.memory)["llm_relations_refused"] == 1


@pytest.mark.parametrize("relation", ["replaces", "conflicts", "repeats"])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        (("I'm allergic to walnuts.", "allergy", "walnuts"), ("I drive a tram.", "job", "tram")),
        (("I speak Czech.", "language", "Czech"), ("I also speak Urdu.", "language", "Urdu")),
        (
            ("I live in Cork.", "residence", "Cork"),
            ("My sister lives in Graz.", "residence", "Graz"),
        ),
        ((BEIJING, "residence", "北京"), ("我的猫叫汤圆。", "pet", "汤圆")),
    ],
)
def test_a_wrong_relation_leaves_true_beliefs_alone(ana, memory, model, relation, first, then):
    model.claims = [claim(*first), claim(*then, **{relation: first[2]})]
    ana.observe([first[0], then[0]])
    memory.flush(20)
    assert statuses(ana) == {first[0]: "current", then[0]: "current"}


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("coexists", ["current", "current"]),
        ("conflicts", ["contested", "contested"]),
        ("precedes", ["current", "superseded"]),
        ("repeats", ["superseded", "current"]),  # refused: the values differ
    ],
)
def test_the_model_outranks_the_local_judge(ana, model, say, relation, expected):
    model.claims = [claim("We moved to Graz", "residence", "Graz", **{relation: "Cork"})]
    say("I live in Cork.")
    say("We moved to Graz last week.")
    assert list(statuses(ana).values()) == expected
    assert shown(model.prompts[1])["beliefs"][0]["text"] == "I live in Cork."


@pytest.mark.parametrize(("points", "status"), [(True, "superseded"), (False, "current")])
def test_an_implied_change_needs_the_outdated_words(ana, model, say, points, status):
    model.claims = [claim("我骨折了", "condition", "骨折", replaces="cycle", points=points)]
    say("I cycle to work every day.")
    say("我骨折了，只好坐公交。")
    assert statuses(ana)["I cycle to work every day."] == status


def test_both_holding_can_be_said_of_a_whole_message(ana, memory, model):
    model.claims = [claim("We moved to Graz", "residence", "Graz", coexists="Cork")]
    ana.observe(["I grew up in Ennis. I live in Cork. I have a flat there.", "We moved to Graz."])
    memory.flush(20)
    assert set(statuses(ana).values()) == {"current"}


def test_it_strikes_one_member_of_a_list(ana, model, say):
    model.claims = [
        claim(
            "I stopped taking magnesium",
            "medication",
            "magnesium",
            strikes="magnesium",
            points=True,
        )
    ]
    say("I take metformin and magnesium.")
    say("I stopped taking magnesium.")
    assert next(iter(statuses(ana).items())) == ("I take metformin and ~~magnesium~~.", "current")


def test_a_later_message_can_outdate_a_correction(ana, memory, model, say):
    model.claims = [claim(SHANGHAI, "residence", "上海", replaces="Graz", points=True)]
    say("I live in Cork.")
    ana.correct(next(ana.beliefs()).id, "I live in Graz.")
    say(SHANGHAI)
    assert statuses(ana)["I live in Graz."] == "superseded"


def test_a_reply_that_outdates_nearly_everything_is_not_believed(ana, memory, model, say):
    things = ["bees", "hens", "goats", "ducks", "geese", "rabbits", "pigeons", "ferrets"]
    for thing in things:
        ana.remember(f"I keep {thing}.")
    memory.flush(20)
    before = statuses(ana)
    model.claims = [claim(BEIJING, "residence", "北京", replaces="keep", points=True)]
    say(BEIJING)
    assert statuses(ana) == before | {BEIJING: "current"}
    assert counts(memory)["llm_relations_refused"] > 6


def test_a_change_to_half_a_statement_does_not_retire_the_other_half(ana, model, say):
    both = "我住在北京，在银行工作。"
    model.claims = [
        claim("我住在北京", "residence", "北京"),
        claim("在银行工作", "employer", "银行"),
        MOVED,
    ]
    say(both)
    say(SHANGHAI)
    assert statuses(ana)[both] == "contested"


def test_a_repeat_adds_evidence(ana, model, say):
    model.claims = [LIVES, claim("我家在北京。", "residence", "北京", repeats="我住")]
    say(BEIJING)
    say("我家在北京。")
    [belief] = ana.beliefs()
    assert belief.quotes == (BEIJING, "我家在北京。")


def test_another_amount_is_no_repeat(ana, model, say):
    model.claims = [
        claim("我每天吃20毫克赖诺普利。", "medication", "赖诺普利"),
        claim("医生把赖诺普利减到10毫克。", "medication", "赖诺普利", repeats="20"),
    ]
    for each in model.claims:
        say(each["quote"])
    assert len(list(ana.beliefs())) == 2


@pytest.mark.parametrize("withdraw", ["retract", "correct"])
def test_what_the_user_took_back_does_not_return_in_other_words(
    ana, memory, model, say, clock, withdraw
):
    model.claims = [LIVES]
    say(BEIJING)
    say("我家在北京。")
    [belief] = ana.beliefs()
    clock.advance(days=1)
    getattr(ana, withdraw)(belief.id, *["I live in Graz."] * (withdraw == "correct"))
    before = statuses(ana)
    model.claims.append(claim("我家在北京。", "residence", "北京"))
    read_again(memory)
    assert statuses(ana) == before and before[BEIJING] != "current"


def test_what_the_user_restored_stays_restored(ana, memory, model, say):
    model.claims = [LIVES, MOVED]
    say(BEIJING)
    say(SHANGHAI)
    ana.restore(next(ana.beliefs(status="superseded")).id)
    read_again(memory)
    assert statuses(ana) == {BEIJING: "current", SHANGHAI: "superseded"}


def test_the_beliefs_shown_are_bounded_and_of_this_scope(folder, clock, model, say):
    with Memory(folder, clock=clock) as plain:
        plain.scope("ana").observe([f"My locker at gym {n} is number {n * 7}." for n in range(60)])
        plain.scope("ben").observe("My locker at the pool is number 3.")
    say("My locker at the pool is number 9.")
    beliefs = shown(model.prompts[0])["beliefs"]
    assert 0 < len(beliefs) <= 48 and not any("pool" in each["text"] for each in beliefs)


@pytest.mark.parametrize("edited", ["I cycle to work. Thanks!", "I cycle to work daily. Thnaks!"])
def test_editing_an_older_message_does_not_revive_it(ana, model, say, edited):
    news = "My bike was stolen, and the bus is fine."
    model.claims = [claim(news, "commute", "bus", replaces="cycle to work", points=True)]
    say("I cycle to work. Thnaks!", id="old")
    say(news)
    say(edited, id="old")
    assert [status for text, status in statuses(ana).items() if "cycle" in text] == ["superseded"]
