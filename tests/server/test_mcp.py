import os
import re
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from stilltrue._adapters.scopes import count_tokens
from stilltrue.server.tools import UNREACHABLE, mcp_server
from tests.server.served import EVERYONE


async def use(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


def id_beside(words, text):
    return re.search(rf"{words}.*?\[id (\w+)", text)[1]


async def test_over_stdio_the_scope_is_the_project(memory, folder, tmp_path):
    project = tmp_path.resolve() / "shop"
    for name in (".git", "src"):
        (project / name).mkdir(parents=True)
    memory.scope("personal").remember("I prefer tabs for indentation.")
    memory.scope(str(project)).remember("We deploy on Fridays.")
    environment = {k: v for k, v in os.environ.items() if k != "CLAUDE_PROJECT_DIR"}
    arguments = ["-m", "stilltrue.cli", "mcp", "--store", str(folder)]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, env=environment, cwd=project / "src"
    )
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
        retiring = {name for name, tool in tools.items() if tool.annotations.destructive_hint}
        assert reading == {"recall", "brief", "timeline", "history"}
        assert retiring == {"correct", "retract"} == tools.keys() - reading - {"remember"}
        taken = {name for tool in tools.values() for name in tool.input_schema["properties"]}
        assert taken == {"query", "text", "id"}

        assert "tabs" in await use(client, "recall", query="Tabs or spaces for indentation?")
        fridays = id_beside("Fridays", await use(client, "recall", query="When do we deploy?"))
        assert "user stated" in await use(client, "retract", id=fridays, fails=True)
        old = id_beside("8080", await use(client, "remember", text="The API listens on port 8080."))
        new = id_beside("9090", await use(client, "correct", id=old, text="The API is on 9090."))
        assert re.search(
            r"superseded.*8080.*\n.*current.*9090", await use(client, "history", id=new)
        )
        assert "Fridays" in await use(client, "timeline", query="deploying")
        assert "retracted" in await use(client, "retract", id=new)
        assert "9090" not in await use(client, "brief")
        assert "'nope'" in await use(client, "history", id="nope", fails=True)
        assert "empty" in await use(client, "remember", text=" ", fails=True)
    written = [each.role for each in memory.scope(str(project)).episodes()]
    assert written == ["user", "assistant", "assistant"]


async def test_over_http_the_address_and_the_token_give_the_scope(served):
    headers = {"Authorization": f"Bearer {EVERYONE}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        for scope, mode in [("new", "auto"), ("old", "legacy")]:
            transport = streamable_http_client(f"{served.url}/mcp?scope={scope}", http_client=http)
            async with Client(transport, mode=mode) as client:
                await use(client, "remember", text=f"The build uses the {scope} linker.")
                found = await use(client, "recall", query="Which linker does the build use?")
            assert re.findall(r"(\w+) linker", found) == [scope]


async def test_results_keep_to_the_budget_and_an_outage_names_no_place(memory, ana, clock):
    id = ana.remember("The cache holds 1 entry.").changes[0].id
    for size in range(2, 9):
        clock.advance(days=1)
        changes = ana.correct(id, f"The cache holds {size} entries.").changes
        id = next(change.id for change in changes if change.action == "added")
    async with Client(mcp_server(lambda call: ana, 120)) as client:
        asked = {"query": "How many entries does the cache hold?"}
        for tool, arguments in [("recall", asked), ("timeline", asked), ("history", {"id": id})]:
            text = await use(client, tool, **arguments)
            assert "8 entries" in text and count_tokens(ana, text) <= 120, text
        assert "earlier left out" in text
        memory.close()
        assert (await use(client, "history", id=id, fails=True)).endswith(UNREACHABLE)
