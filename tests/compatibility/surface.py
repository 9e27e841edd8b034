"""Describes the public surface as JSON.

Run as a script, with a release on the path, it prints that release's snapshot.
"""

import dataclasses
import enum
import inspect
import json
import tempfile
from importlib import import_module
from typing import Literal, get_args, get_origin

from typer.main import get_command

from stilltrue import Memory
from stilltrue.cli.app import app
from stilltrue.ui.pages import PAGES
from stilltrue.ui.server import Inspector
from tests.ui.visiting import serving

MODULES = (
    "stilltrue",
    "stilltrue.llm",
    "stilltrue.importers",
    "langchain_memory",
    "llamaindex_memory",
)
_PACKAGES = {module.partition(".")[0] for module in MODULES}
_PROTOCOLS = {"__call__", "__iter__", "__len__", "__enter__", "__exit__", "__aenter__", "__aexit__"}


def present():
    """A flat map from each thing's name to what callers rely on."""
    surface = dict(_described("stilltrue.ui.server.Inspector", Inspector))
    for module in map(import_module, MODULES):
        for name in module.__all__:
            surface.update(_described(f"{module.__name__}.{name}", getattr(module, name)))
    surface.update(_commands("$ stilltrue", get_command(app)))
    surface.update(_routes())
    return surface


def _described(name, thing):
    if inspect.isfunction(thing):
        yield name, _function(thing)
    elif get_origin(thing) is Literal:
        yield name, {"members": list(get_args(thing))}
    elif not inspect.isclass(thing):
        yield name, {}
    elif issubclass(thing, enum.Enum):
        yield name, {"members": [f"{member.name} = {member.value}" for member in thing]}
    else:
        yield name, _class(thing)
        own = [vars(base) for base in thing.__mro__ if _is_ours(base)]
        for member in sorted({member for members in own for member in members}):
            if member.startswith("_") and member not in _PROTOCOLS:
                continue
            value = inspect.getattr_static(thing, member)
            function = getattr(value, "__func__", value)
            if isinstance(value, property):
                yield f"{name}.{member}", {}
            elif inspect.isfunction(function) and _is_ours(function):
                yield f"{name}.{member}", _function(function)


def _is_ours(thing):
    return thing.__module__.partition(".")[0] in _PACKAGES


def _class(kind):
    """What a framework's base class brings is left out, since it changes with the framework."""
    own = [base for base in kind.__mro__ if _is_ours(base)]
    bases = {parent for base in own for parent in base.__bases__}
    public = [
        base.__name__
        for base in bases
        if not _is_ours(base) or base.__name__ in import_module("stilltrue").__all__
    ]
    described = {"bases": sorted({*public} - {"object", "Generic"})}
    if dataclasses.is_dataclass(kind):
        described["fields"] = [field.name for field in dataclasses.fields(kind)]
    elif hasattr(kind, "model_fields"):
        declared = {name for base in own for name in inspect.get_annotations(base)}
        described["fields"] = [name for name in kind.model_fields if name in declared]
    if any("__init__" in vars(base) for base in own):
        described["parameters"] = _function(kind.__init__)["parameters"]
    return described


def _function(function):
    return {
        "async": inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function),
        "parameters": [
            [each.name, each.kind.name, each.default is not each.empty]
            for each in inspect.signature(function).parameters.values()
            if each.name not in ("self", "cls")
        ],
    }


def _commands(name, command):
    options = [each for each in command.params if each.param_type_name == "option"]
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield (
        name,
        {
            "arguments": [[each.nargs, each.required] for each in arguments],
            "required": sorted(each.opts[0] for each in options if each.required),
        },
    )
    for option in options:
        for flag in (*option.opts, *option.secondary_opts):
            yield f"{name} {flag}", {"takes a value": not option.is_flag}
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", subcommand)


def _routes():
    """Asks a running inspector, since its routing table is no part of the interface."""
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        ana = memory.scope("ana")
        ana.observe({"id": "said", "role": "user", "content": "I live in Leeds."})
        ids = {"message": "said", "belief": next(ana.beliefs()).id, "forget": "said"}
        with serving(memory) as site:
            yield "GET /", {"status": site.client.get(site.home).status_code}
            for page in PAGES:
                query = {"id": ids[page]} if page in ids else {}
                shown, posted = site.get(page, **query), site.post(page, {}, **query)
                yield f"GET /SCOPE/{page}", {"status": shown.status_code}
                yield f"POST /SCOPE/{page}", {"status": posted.status_code}


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(each)}" for name, each in sorted(present().items()))
    print("{\n" + ",\n".join(lines) + "\n}")
