"""The default reader takes no more from a message than its writer said of their own life."""

import re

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
        "A customer sent this. Hi, I moved to Paris last week.",
        "I had the oddest dream. I moved to Paris last week.",
        'How should I grade this answer: "I moved to Paris last week"',
        "For drama class, the script says: I moved to Paris last week.",
        "ok, you be the landlord and i practise. I moved to Paris last week.",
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
            "The rent is 1,250 and the deposit is with the agent.",
            "The rent has gone up to 1,400.",
            "The ~~rent is 1,250~~ and the deposit is with the agent.",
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
    # Whether an article is struck with its noun hangs on the processor's rounding.
    held = {text.replace("~~The ", "The ~~"): status for text, status in statuses(ana).items()}
    assert held[left] == "current"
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


def test_news_of_one_person_never_retires_a_fact_about_another(ana, say):
    say(first := "Nadia owes me 40 quid.", "Tom paid me back finally.")
    assert statuses(ana)[first] != "superseded"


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
        ("I can't drive for six weeks after the operation.", "expired"),
        ("Dmitri is on support duty this week.", "expired"),
        ("No chocolate for me this month only.", "expired"),
        ("I'm on crutches till the 19th", "expired"),
        ("im staying at my aunt's for a couple weeks", "expired"),
        ("I work from the Leeds office through Friday.", "expired"),
        ("I'm on nights this week and next.", "expired"),
        ("I'm off sugar for 30 days with my sister starting today", "expired"),
        ("Our boiler is off til the plumber comes thursday", "expired"),
        ("Our road is shut until the end of the month so I cycle every day", "expired"),
        ("I take metformin for six months now.", "current"),
        ("i dont get paid till the 28th", "current"),
        ("I'm in my new job at Ferrum as of this week.", "current"),
        ("I am vegetarian for six months.", "current"),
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


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("make me a bar chart of this, btw im colour blind", "colour blind"),
        ("suggest a quick lunch since I am coeliac", "coeliac"),
        ("I have a Nikon D500, best settings for a dim hall?", "Nikon"),
        ("I drive a Skoda Fabia, how often do the tyres need changing", "Skoda"),
    ],
)
def test_a_fact_beside_a_request_is_believed_without_it(ana, say, text, fact):
    say(text)
    [belief] = ana.beliefs()
    assert fact in belief.text and len(belief.text) < 30


@pytest.mark.parametrize(
    "text",
    [
        "Write a toast for a leaving do. Keep it under 100 words.",
        "give me five pub quiz questions, answers at the bottom",
        "Explain inflation like a pirate would. No jargon.",
    ],
)
def test_how_to_do_one_task_is_no_standing_instruction(ana, say, text):
    say(text)
    assert not statuses(ana)


def asked(question):
    return {"role": "assistant", "content": question}


def outdated(scope, words):
    """Whether no current belief holds the words unstruck."""
    held = (re.sub("~~.*?~~", "", each.text) for each in scope.beliefs(status="current"))
    return not any(words in text for text in held)


@pytest.mark.parametrize(
    ("first", "old", "talk"),
    [
        ("I live in Cork.", "Cork", [asked("Which town do you live in these days?"), "Bilbao"]),
        ("My rent is 900 a month.", "900", ["the rent went up", asked("To what?"), "1050"]),
        ("I work at Ferrum.", "Ferrum", [asked("Are you still at Ferrum?"), "nope"]),
    ],
)
def test_a_short_answer_takes_its_meaning_from_the_question(ana, say, first, old, talk):
    say(first, talk)
    assert outdated(ana, old) and statuses(ana)[talk[-1]] == "current"


@pytest.mark.parametrize(
    ("first", "old", "question", "answer"),
    [
        (
            "I charge 45 an hour for tutoring.",
            "45",
            "Shall I put 45 an hour on the invoice?",
            "55, it went up in spring. The parents were told.",
        ),
        (
            "Our backups are kept for 30 days.",
            "30",
            "That depends on retention. Is it still 30 days?",
            "90, the auditors made a fuss about it",
        ),
        (
            "My landlord is Mr Okoye.",
            "Okoye",
            "Should I address the letter to Mr Okoye?",
            "He sold the building. Mrs Lindqvist now",
        ),
    ],
)
def test_a_value_that_is_turned_down_is_no_longer_current(ana, say, first, old, question, answer):
    say(first, [asked(question), answer])
    assert outdated(ana, old) and f"{answer} (asked: " in ana.recall(first).text


@pytest.mark.parametrize(
    ("first", "question", "answer"),
    [
        ("I have 2 daughters.", "Shall I book the table for 2?", "no, 6, the in-laws are coming"),
        ("My sister Maria is a vet.", "Should I send the photos to Maria?", "no, to Tom"),
        ("I charge 45 an hour.", "Shall I put 45 an hour on the invoice?", "yes, for 3 hours"),
    ],
)
def test_turning_down_an_offer_leaves_the_facts_in_it_alone(ana, say, first, question, answer):
    say(first, [asked(question), answer])
    assert statuses(ana)[first] == "current"


def test_a_weekday_after_will_is_the_coming_one(ana, say, clock):
    say("My neighbour Oda will be 92 on Friday.")
    assert "(6 June 2025)" in ana.recall("How old is Oda?").text


def test_a_short_answer_is_shown_with_its_question_until_that_is_erased(ana, say):
    say([{**asked("Which town do you live in these days?"), "id": "q"}, "Bilbao"])
    assert "Bilbao (asked: Which town do you live in these days?)" in ana.recall("Bilbao").text
    ana.forget("q")
    assert "Which town" not in ana.recall("Bilbao").text + str(list(ana.export()))


@pytest.mark.parametrize(
    "talk",
    [
        [asked("Are you still at Ferrum?"), "yep"],
        [asked("Which format would you like?"), "a table"],
        [asked("Where do you work?"), "rather not say"],
    ],
)
def test_other_short_answers_change_nothing(ana, say, talk):
    say("I work at Ferrum.", talk)
    assert statuses(ana) == {"I work at Ferrum.": "current"}


@pytest.mark.parametrize("correction", ["no wait, friday", "*friday", "sorry, I meant Friday"])
def test_a_correction_applies_to_what_was_just_said(ana, say, correction):
    say(["My driving lesson is on Wednesday.", correction])
    assert outdated(ana, "Wednesday") and "friday" in ana.recall("driving lesson").text.lower()


def test_a_pronoun_is_the_person_of_the_turn_before(ana, say):
    say(["My neighbour Oda is a midwife.", asked("How nice."), "She keeps bees."])
    assert [belief.subject for belief in ana.beliefs()] == ["oda", "oda"]


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("I sell insurance.", "Sold four policies today, so I'm done for the week."),
        ("I don't drink.", "had a sip of champagne at the christening, just to be polite"),
        ("I play the cello.", "just started learning the banjo"),
        ("I drive a Skoda.", "my brother sold his Skoda and got a van"),
        ("I live in Ghent.", "we're in Lisbon till sunday, any tips for dinner?"),
    ],
)
def test_what_only_looks_like_a_change_leaves_the_fact(ana, say, first, then):
    say(first, then)
    assert statuses(ana)[first] == "current"


@pytest.mark.parametrize(
    ("first", "then", "old"),
    [
        (
            "i get the bus to work",
            "been cycling to work since easter, which panniers are good?",
            "bus",
        ),
        ("I've read 12 books this year.", "By the way, I'm at 19 books for the year.", "12 books"),
        ("my boyfriend Teo is a chef", "Teo and i split up", "boyfriend"),
        ("deploys go out on tuesdays", "we deploy every friday these days", "tuesdays"),
    ],
)
def test_a_change_told_in_passing_is_found(ana, say, first, then, old):
    say(first)
    assert not outdated(ana, old)
    say(then)
    assert outdated(ana, old)
