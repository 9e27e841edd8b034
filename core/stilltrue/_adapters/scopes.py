"""Checks on the scopes that adapters are given, and their token counts."""

from stilltrue.errors import InputError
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
