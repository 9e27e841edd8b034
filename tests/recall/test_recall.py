import pytest

from stilltrue import InputError, Memory
from stilltrue._models.minilm import MiniLM

NOTES = [
    "The deploy failed with ERR_4021 on the payments host.",
    "The deploy failed with ERR_4012 on the search host.",
    "Ticket OPS-7731 is about the flaky printer.",
    "My back has been aching ever since we repainted the ceiling.",
    "The pottery class meets above the bakery.",
    "We watched a documentary about octopuses.",
]


def best(context):
    return max(context.items, key=lambda item: item.score)


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("notes")) as memory:
        memory.scope("ana").observe(NOTES)
        yield memory.scope("ana")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("ERR_4021", "payments"),
        ("what was err_4012 about", "search host"),
        ("OPS-7731", "printer"),
        ("Is anything causing me pain?", "aching"),
        ("Where are the ceramics lessons held?", "pottery"),
    ],
)
def test_identifiers_and_paraphrases_both_work(notes, query, expected):
    assert expected in best(notes.recall(query)).text


def test_an_unrelated_query_brings_nothing(notes):
    context = notes.recall("What is the capital of Mongolia?")
    assert (context.status, context.text, context.tokens, context.items) == ("empty", "", 0, ())


def test_items_stand_in_the_text_and_their_parts_add_up(notes):
    context = notes.recall("Which deploy failed?")
    assert context.status == "ok" and len(context.items) >= 2
    for item in context.items:
        assert item.text in context.text
        assert sum(item.parts.values()) == pytest.approx(item.score)


def test_documents_have_their_own_section_and_are_not_stored(notes):
    documents = ["Printers are reset by holding the green button.", {"text": "B", "source": "wiki"}]
    context = notes.recall("OPS-7731", documents=documents)
    history, rest = context.text.split("# Documents")
    assert "flaky printer" in history and "green button" in rest and "wiki: B" in rest
    assert len(list(notes.episodes())) == len(NOTES)


def test_long_documents_leave_room_for_memory(notes):
    context = notes.recall("OPS-7731", budget=200, documents=["Printers jam. " * 300] * 3)
    assert {item.kind for item in context.items} >= {"document"}
    assert "flaky printer" in context.text


@pytest.mark.parametrize(
    "bad", [{"budget": -1}, {"budget": 1.5}, {"as_of": "x"}, {"documents": [3]}]
)
def test_bad_arguments_are_refused(notes, bad):
    with pytest.raises(InputError):
        notes.recall("printer", **bad)


def test_a_long_message_is_found_by_a_passage_in_its_middle(ana):
    padding = " ".join(f"Paragraph {n} goes over the quarterly figures again." for n in range(60))
    ana.observe(f"{padding} The spare key is under the blue flowerpot. {padding}")
    assert "blue flowerpot" in ana.recall("Where is the spare key?", budget=120).text


def test_the_assistants_own_words_are_found(ana):
    ana.observe(
        [
            "I want a novel for the train.",
            {"role": "assistant", "content": "I recommend The Left Hand of Darkness."},
            "The pottery class meets above the bakery.",
        ],
        thread="t",
    )
    assert best(ana.recall("What did you recommend last time?")).role == "assistant"


def test_a_reply_comes_with_the_question_that_matches(ana):
    ana.observe(
        [
            {"name": "jo", "content": "what did the vet say about the limp"},
            {"name": "sam", "content": "just a thorn"},
            {"name": "sam", "content": "two weeks of rest"},
        ],
        thread="chat",
    )
    assert "two weeks of rest" in ana.recall("What did the vet say about the limp?").text


@pytest.mark.parametrize("day", ["29.12.2023", "29 December 2023", "Dec 29th, 2023", "2023-12-29"])
def test_a_date_in_the_query_picks_the_day(ana, day):
    for date, dish in (("2023-12-20", "ramen"), ("2023-12-29", "tacos"), ("2024-01-08", "pho")):
        ana.observe(f"had {dish} for dinner", at=f"{date}T19:00")
    assert "tacos" in best(ana.recall(f"what was dinner on {day}?")).text


def test_a_named_speaker_leads(ana):
    ana.observe({"name": "Will", "content": "My favourite sport is rowing."})
    ana.observe({"name": "May", "content": "My favourite sport is fencing."})
    assert best(ana.recall("What is Will's favourite sport?")).name == "Will"
    assert best(ana.recall("What is my favourite sport?", speaker="May")).name == "May"


def test_a_conversation_resolves_a_follow_up_and_is_not_injected(ana):
    ana.observe(["The pottery class meets above the bakery.", "The choir meets in the crypt."])
    conversation = ["I'm off to my pottery class.", "Where is it again?"]
    ana.observe(conversation)
    context = ana.recall(conversation)
    assert "bakery" in best(context).text
    assert "off to my" not in context.text and "again?" not in context.text


def test_repeats_are_paid_for_once(ana):
    for day in range(1, 6):
        ana.observe("The lift is out of order again.", at=f"2025-05-0{day}")
    assert ana.recall("Is the lift working?").text.count("out of order") == 1


def test_of_two_equal_memories_the_one_with_feeling_leads(ana):
    ana.observe("I was devastated when the Leeds office closed.", at="2025-01-01")
    ana.observe("I was informed when the York office closed.", at="2025-02-01")
    assert "Leeds" in best(ana.recall("Which office closed?")).text


class DownEmbedder:
    name = "down"

    def embed(self, texts):
        raise ConnectionError("no route")


def test_keywords_alone_find_words_without_spaces(folder):
    with Memory(folder, embedder=DownEmbedder()) as memory:
        scope = memory.scope("li")
        scope.observe([*(f"我今天走了{n}公里" for n in range(50)), "我的猫叫汤圆"])
        context = scope.recall("汤圆")
    assert context.status == "degraded"
    assert best(context).text.endswith("我的猫叫汤圆")


class CrowdedEmbedder:
    """Like E5: unrelated texts have a cosine of about 0.8."""

    name = "crowded"

    def embed(self, texts):
        return [[*vector, 2.0] for vector in MiniLM().embed(texts)]


def test_another_embedders_scale_is_calibrated(folder):
    with Memory(folder, embedder=CrowdedEmbedder()) as memory:
        scope = memory.scope("ana")
        scope.observe(NOTES)
        assert "pottery" in best(scope.recall("Where are the ceramics lessons held?")).text
        assert scope.recall("What is the capital of Mongolia?").status == "empty"
