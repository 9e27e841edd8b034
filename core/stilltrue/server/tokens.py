"""Who may use which scopes."""

import secrets
import tomllib
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stilltrue.errors import InputError

EVERY_SCOPE = "*"


class Token(BaseModel):
    """It reads and writes `scopes`, and each of them is read with `shared` beside it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    secret: str = Field(min_length=16, pattern=r"^[!-~]+$", repr=False)
    scopes: list[str] = Field(min_length=1)
    shared: list[str] = []

    def covers(self, scope: str) -> bool:
        return scope in self.scopes or EVERY_SCOPE in self.scopes


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: list[Token] = Field(min_length=1)


def one_token(secret: str, scopes: Sequence[str], shared: Sequence[str]) -> Token:
    try:
        return Token(secret=secret, scopes=[*scopes] or [EVERY_SCOPE], shared=[*shared])
    except ValidationError as error:
        raise InputError("a token is at least 16 ASCII characters, with no spaces.") from error


def read_tokens(path: Path) -> list[Token]:
    try:
        tokens = _File.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).token
    except ValidationError as error:
        raise InputError(f"{path} can't be used. {faults(error)}") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error
    if len({token.secret for token in tokens}) < len(tokens):
        raise InputError(f"two tokens in {path} have the same secret.")
    return tokens


def token_with(secret: str, tokens: Sequence[Token]) -> Token | None:
    given = secret.encode(errors="replace")
    return next((t for t in tokens if secrets.compare_digest(t.secret.encode(), given)), None)


def faults(error: ValidationError) -> str:
    """Where and why, without the values, which may be secret."""
    found = (f"`{'.'.join(map(str, each['loc']))}`: {each['msg']}." for each in error.errors()[:3])
    return " ".join(found)
