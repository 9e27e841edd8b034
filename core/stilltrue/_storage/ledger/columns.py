"""Column types that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime, timedelta

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from stilltrue._models.vectors import Vectors

Halves = NDArray[np.float16]  # vectors as they are stored

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# SQLite numbers rows only in a column that is declared INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def to_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND


class Instant(sa.TypeDecorator[datetime]):
    """An aware time, as microseconds since 1970."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else to_microseconds(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else from_microseconds(value)


class ExactText(sa.TypeDecorator[str]):
    """Any Python string, NUL and lone surrogates included, compared byte for byte."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.encode("utf-8", "surrogatepass")

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else bytes(value).decode("utf-8", "surrogatepass")


def pack(vectors: Vectors | None) -> bytes | None:
    """Half precision halves the size, and moves a cosine by less than 0.001."""
    return None if vectors is None else vectors.astype("<f2").tobytes()


def unpack(blob: bytes) -> Vectors:
    return np.frombuffer(blob, "<f2").astype(np.float32)
