"""Checks on the scopes that adapters are given, their token counts, and their LLM."""

from stilltrue._reader.llm.errors import LLM
from stilltrue.errors import InputError
from stilltrue.memory import Memory
from stilltrue.scope import Scope


def required_scope(scope: object) -> Scope:
    if not isinstance(scope, Scope):
        raise InputError(
            f'`scope` must be a Scope, as in memory.scope("ana"), not {type(scope).__name__}.'
        )
    return scope


def count_tokens(scope: Scope, text: str) -> int:
    """By the tokenizer that the scope's budgets are counted in."""
    return scope._parts.count_tokens(text)


def use_llm(memory: Memory, llm: LLM) -> None:
    """As if it had been opened with `llm`, unless it has one already."""
    memory._parts.use_llm(llm)
