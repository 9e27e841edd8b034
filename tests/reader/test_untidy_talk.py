"""The default reader takes no more from a message than its writer said of their own life."""

import pytest

from tests.readers import belief_id, statuses


@pytest.fixture
def say(ana, clock):
    def say(*texts):
        for text in texts:
            clock.advance(days=1)
            ana.observe(text)

    return say


@pytest.mark.parametrize(
    "borrowed",
    [
        "Translate into French:\nI moved to Paris last week.",
        "pls proofread: Big news. I moved to Paris last week.",
        "Here's the email from Tom\n\nHi all. I moved to Paris last week.",
        "My cousin texted me this: Guess what. I moved to Paris last week.",
        "What do you make of it?\n> I moved to Paris last week.",
        "Why does this fail?\n```\nI moved to Paris last week.\n```",
        'She goes "It is done. I moved to Paris last week. Visit me." and hangs up',
        "Let's roleplay. I moved to Paris last week.",
        "---------- Forwarded message ----------\nI moved to Paris last week.",
    ],
)
def test_borrowed_words_are_kept_and_not_believed(ana, say, borrowed):
    say("I live in Cork.", borrowed)
    assert statuses(ana)["I live in Cork."] == "current"
    assert not any("Paris" in text for text in statuses(ana))
    assert borrowed in [each.text for each in ana.episodes()]


@pytest.mark.parametrize(
    "own",
    [
        "Quick update: I moved to Paris last week.",
        "I moved to Paris last week. Translate this for me: Where is the town hall?",
        "Translate this:\nWhere is the town hall?\n\nBtw I moved to Paris last week.",
        "Proofread my bio:\nI moved to Paris last week.",
        'Can you translate: "Where is the town hall?" I moved to Paris last week.',
    ],
)
def test_the_words_around_them_are_believed(ana, say, own):
    say(own)
    assert any("Paris" in text for text in statuses(ana))


@pytest.mark.parametrize(
    ("listing", "news", "left"),
    [
        (
            "I'm allergic to cats and penicillin.",
            "I'm no longer allergic to cats.",
            "I'm allergic to ~~cats~~ and penicillin.",
        ),
        (
            "I take metformin, zinc and ramipril.",
            "I stopped taking zinc.",
            "I take metformin, ~~zinc~~ and ramipril.",
        ),
        (
            "We use Postgres and Redis.",
            "We dropped Redis, still on Postgres.",
            "We use Postgres and ~~Redis~~.",
        ),
    ],
)
def test_ending_one_member_of_a_list_leaves_the_others(ana, say, listing, news, left):
    say(listing, news)
    assert statuses(ana)[left] == "current"
    assert news in ana.recall(listing).text
    ana.restore(belief_id(ana, "~~"))
    assert listing in statuses(ana)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ("Order 5518 is now due on 9 May.", "current"),
        ("Order 5517 is now due on 9 May.", "superseded"),
    ],
)
def test_only_the_same_number_is_the_same_thing(ana, say, later, status):
    say(first := "Order 5517 is due on 3 May.", later)
    assert statuses(ana)[first] == status


def test_a_rambling_message_raises_a_doubt_at_most(ana, say):
    say(
        first := "I'm earning about $60,000 a year.",
        "I've now finalized a two-year contract with a software vendor for $9,000 a year, which"
        " includes the support and the updates that my company was after.",
    )
    assert statuses(ana)[first] != "superseded"


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("I work night shifts until Friday.", "expired"),
        ("I'm vegan for this month only.", "expired"),
        ("I live at my sister's for the next few weeks.", "expired"),
        ("I'm a nurse, on nights until the 20th of June.", "I'm a nurse, ~~on nights until the"),
        ("My uncle, who is allergic to eggs, is visiting on Saturday.", "eggs, ~~is visiting"),
        ("I live in Graz until July next year.", "current"),
        ("I work from Monday until Thursday.", "current"),
        ("I'm coeliac, which I didn't know until July.", "current"),
    ],
)
def test_a_time_limit_ends_the_words_that_it_governs(ana, say, clock, text, later):
    say(text)
    assert statuses(ana) == {text: "current"}
    clock.advance(days=90)
    [(shown, status)] = statuses(ana).items()
    assert (later in shown and status == "current") or (shown, status) == (text, later)


def test_a_written_date_says_which_weekday_is_meant(ana, say, clock):
    say(text := "My driving test is on Thursday, 14 August.")
    clock.advance(days=30)
    assert statuses(ana) == {text: "current"} and "June 2025)" not in ana.recall("test").text
