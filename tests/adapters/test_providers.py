"""The providers' real clients, against a stand-in that enforces their documented rules."""

import json
from pathlib import Path

import pytest
from llama_index.core.chat_engine import ContextChatEngine

from benchmarks.prefix_cache import SETUPS, blocks_in, chat_model, count_tokens, llama_llm
from benchmarks.providers import REPLY, Provider, RefusedError
from langchain_memory import LangChainLLM
from llamaindex_memory import LlamaIndexLLM, LongTermMemory, MemoryRetriever
from stilltrue import Memory, ModelError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

EXAMPLE = Path(__file__).parents[2] / "examples" / "conversation.jsonl"
TOPICS = ["my home", "my allergies", "my job", "exercise", "my family", "food", "my pets"]
QUESTIONS = [
    form.format(topic)
    for form in ("What do you know about {}?", "Any advice on {}?", "What changed with {}?")
    for topic in TOPICS
][:20]
WITH_THINKING = [name for name in SETUPS if name.endswith("anthropic")]


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("past")) as memory:
        scope = memory.scope("ana")
        scope.observe([json.loads(line) for line in EXAMPLE.read_text().splitlines()])
        return scope.export()


@pytest.fixture
def provider():
    with Provider() as started:
        yield started


@pytest.mark.parametrize("setup", SETUPS)
async def test_every_request_begins_with_the_one_before(ana, past, provider, setup):
    ana.load(past)
    await SETUPS[setup](provider.url, ana, QUESTIONS, budget=200)

    assert len(provider.requests) == 26 and provider.breaks() == []
    blocks = blocks_in(provider.requests[-1])
    assert len(blocks) > 3 and max(map(count_tokens, blocks)) <= 200
    assert sum(map(count_tokens, blocks)) <= 20 * 200 / 2
    if setup in WITH_THINKING:
        assert "".join(provider.requests[-1]).count('"signature"') == 25


async def test_the_stand_in_refuses_a_block_that_is_not_sent_again(ana, provider):
    ana.observe("I live in Cork.")
    with pytest.raises(Exception, match="bound to a different conversation"):
        await SETUPS[WITH_THINKING[0]](
            provider.url, ana, ["Where do I live?", "Is it far?"], keep_blocks=False
        )


@pytest.mark.parametrize("how", ["forget", "erase"])
@pytest.mark.parametrize("setup", WITH_THINKING)
async def test_a_thread_goes_on_after_its_block_is_destroyed(
    memory, provider, on_disk, id_of, setup, how
):
    team = memory.scope("team")
    team.observe("The office is in Ballincollig.")

    def questions():
        yield from ["Where is the office?", "What is on today?"]
        assert "Ballincollig" in "".join(provider.requests[-1])
        team.forget(id_of(team, "office")) if how == "forget" else team.erase()
        assert on_disk("Ballincollig") == []
        yield from ["And tomorrow?", "Is that all?", "Where is the office?"]

    await SETUPS[setup](provider.url, memory.scope("ana", ["team"]), questions())
    assert provider.breaks() == [2]
    assert "Ballincollig" not in str(provider.requests[2:])
    assert "".join(provider.requests[-1]).count('"signature"') == 3


def test_the_llm_wrappers_do_without_structured_output_and_pass_a_refusal_on(provider):
    def completions(body):
        if "response_format" in body or "too long" in str(body):
            raise RefusedError(f"No room for: {body['messages'][0]['content']}")
        return Provider.completions(provider, body)

    provider.completions = completions
    for llm in (
        LangChainLLM(chat_model("openai", provider.url)),
        LlamaIndexLLM(llama_llm("openai", provider.url)),
    ):
        assert llm("Extract.", {"type": "object", "properties": {}}) == REPLY
        with pytest.raises(ModelError, match=r'HTTP 400\. It says: "No room for: …') as raised:
            llm("My diagnosis is too long.", {})
        assert "diagnosis" not in str(raised.value)


def test_a_chat_engine_that_reads_before_it_asks_sends_one_system_message(memory, ana, provider):
    ana.observe(["I live in Cork.", "I drive a tram."])
    engine = ContextChatEngine.from_defaults(
        MemoryRetriever(memory.scope("handbook")),
        llm=llama_llm("openai", provider.url),
        memory=LongTermMemory(ana),
    )
    for question in ("Where do I live?", "What do I drive?", "What do I drive?"):
        engine.chat(question)
    assert provider.breaks() == [] and "".join(provider.requests[-1]).count("I live in Cork") == 1
