"""What a prefix cache would serve of a conversation: python -m benchmarks.prefix_cache DATA

The providers' real clients talk to a stand-in. The memory is one of LoCoMo's conversations, and
the turns are twenty of its questions, from all over it.
"""

import argparse
import asyncio
import json
import re
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import tiktoken

from benchmarks import datasets
from benchmarks.providers import Provider
from benchmarks.retrieval import share_shown
from stilltrue import Memory

TURNS, BUDGET = 20, 1000
SYSTEM = "You are a personal assistant. Answer from what you know of the user, and be brief."
CLAUDE = "claude-opus-4-8"
_THINKING = {"type": "enabled", "budget_tokens": 1024}


def calendar() -> str:
    """Lists today's appointments."""
    return "09:30 dentist, 13:00 lunch at the canteen, 16:15 call with the bank"


def chat_model(client: str, url: str):
    if client == "langchain-anthropic":
        from langchain_anthropic import ChatAnthropic

        options = {"max_tokens": 2048, "thinking": _THINKING, "max_retries": 0}
        return ChatAnthropic(model=CLAUDE, base_url=url, api_key="none", **options)
    from langchain_openai import ChatOpenAI

    options = {"use_responses_api": client.endswith("Responses"), "max_retries": 0}
    return ChatOpenAI(model="gpt-5", base_url=f"{url}/v1", api_key="none", **options)


def llama_llm(client: str, url: str):
    if client == "llama-index-llms-anthropic":
        from llama_index.llms.anthropic import Anthropic, utils

        # Its 0.12 calls this as a TypedDict, which anthropic 2.25 has made a union of them.
        utils.MessageParam = dict
        options = {"max_tokens": 2048, "thinking_dict": _THINKING, "max_retries": 0}
        return Anthropic(model=CLAUDE, base_url=url, api_key="none", **options)
    from llama_index.llms.openai import OpenAI

    return OpenAI(model="gpt-4.1", api_base=f"{url}/v1", api_key="none", max_retries=0)


async def with_middleware(client, url, scope, questions, **options) -> None:
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    from langchain_memory import MemoryMiddleware

    middleware = [MemoryMiddleware(scope, **options)] if scope else []
    model, saver = chat_model(client, url), InMemorySaver()
    agent = create_agent(
        model, [calendar], system_prompt=SYSTEM, middleware=middleware, checkpointer=saver
    )
    for question in questions:
        agent.invoke({"messages": question}, {"configurable": {"thread_id": url}})


async def with_nodes(client, url, scope, questions, **options) -> None:
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from langchain_memory import remember_node, with_recall

    model = chat_model(client, url).bind_tools([calendar])
    model = with_recall(scope, **options) | model if scope else model

    def reply(state):
        return {"messages": model.invoke([("system", SYSTEM), *state["messages"]])}

    graph = StateGraph(MessagesState).add_node(reply).add_node(ToolNode([calendar]))
    graph.add_node("remember", remember_node(scope) if scope else lambda _: {})
    graph.add_edge(START, "reply").add_edge("tools", "reply")
    graph.add_conditional_edges("reply", tools_condition, {"tools": "tools", "__end__": "remember"})
    compiled = graph.compile(checkpointer=InMemorySaver())
    for question in questions:
        compiled.invoke({"messages": question}, {"configurable": {"thread_id": url}})


async def with_llamaindex(client, url, scope, questions, **options) -> None:
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.memory import ChatMemoryBuffer

    from llamaindex_memory import LongTermMemory

    agent = FunctionAgent(llm=llama_llm(client, url), tools=[calendar], system_prompt=SYSTEM)
    plain = ChatMemoryBuffer.from_defaults(token_limit=30_000)
    for question in questions:
        memory = LongTermMemory(scope, session_id=url, **options) if scope else plain
        await agent.run(question, memory=memory)


SETUPS = {
    f"{adapter}, {client}": partial(talk, client)
    for adapter, talk, client in [
        ("middleware", with_middleware, "langchain-anthropic"),
        ("middleware", with_middleware, "langchain-openai"),
        ("middleware", with_middleware, "langchain-openai Responses"),
        ("nodes", with_nodes, "langchain-anthropic"),
        ("LlamaIndex", with_llamaindex, "llama-index-llms-anthropic"),
        ("LlamaIndex", with_llamaindex, "llama-index-llms-openai"),
    ]
}


def blocks_in(request: list[str]) -> list[str]:
    found = re.findall(r"<memory>.*?</memory>", "".join(request))
    return [json.loads(f'"{each}"') for each in found]


def count_tokens(text: str) -> int:
    return len(tiktoken.get_encoding("o200k_base").encode(text))


def measure(talk, scope, conversation, **options) -> dict[str, float]:
    questions = conversation.questions[:: len(conversation.questions) // TURNS][:TURNS]
    texts = {message["id"]: message["content"] for message in conversation.messages}
    asks = [question.ask for question in questions]
    with Provider() as without, Provider() as provider:
        asyncio.run(talk(without.url, None, asks))
        asyncio.run(talk(provider.url, scope, asks, budget=BUDGET, **options))
    firsts = [
        next(
            each
            for each in provider.requests
            if json.dumps(ask, ensure_ascii=False)[1:-1] in each[-1]
        )
        for ask in asks
    ]
    seen = ["\n".join(blocks_in(request)) for request in firsts]
    blocks = {block for request in provider.requests for block in blocks_in(request)}
    base, share = without.cached_share(count_tokens), provider.cached_share(count_tokens)
    return {
        "cached, no memory": base,
        "cached": share,
        "ratio": share / base,
        "broken prefixes": len(provider.breaks()),
        "blocks, in budgets": sum(map(count_tokens, blocks)) / BUDGET,
        "evidence shown": mean(
            mean(share_shown(texts[id], context) for id in question.evidence)
            for question, context in zip(questions, seen, strict=True)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public data sets")
    parser.add_argument("--conversation", type=int, default=0, help="which of LoCoMo's")
    arguments = parser.parse_args()
    conversation = datasets.locomo(arguments.data)[arguments.conversation]
    runs = {name: (talk, {}) for name, talk in SETUPS.items()}
    runs["the same, keep_blocks=False"] = [*SETUPS.values()][-1], {"keep_blocks": False}
    with TemporaryDirectory() as folder, Memory(folder) as memory:
        memory.scope("start").observe(conversation.messages)
        start = memory.scope("start").export()
        for number, (name, (talk, options)) in enumerate(runs.items()):
            (scope := memory.scope(f"run {number}")).load(start)
            figures = measure(talk, scope, conversation, **options)
            if not number:
                print(f"| | {' | '.join(figures)} |\n|{'---|' * (len(figures) + 1)}")
            print(f"| {name} | {' | '.join(f'{x:.3g}' for x in figures.values())} |", flush=True)


if __name__ == "__main__":
    main()
