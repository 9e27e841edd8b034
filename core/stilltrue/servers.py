"""Settings for a Qdrant server or cluster."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from stilltrue.errors import InputError

if TYPE_CHECKING:
    from qdrant_client import QdrantClient


@dataclass(frozen=True, slots=True)
class Qdrant:
    """Where the index is kept: a server's URL, or a ready client.

    `api_key` (by default `QDRANT_API_KEY`) and `timeout`, in seconds, go with a URL. `shards` and
    `replicas` apply when the collection is made. Its default name is unique to the store.
    """

    server: "str | QdrantClient" = field(repr=False)
    api_key: str | None = field(default=None, repr=False, kw_only=True)
    collection: str | None = field(default=None, kw_only=True)
    shards: int | None = field(default=None, kw_only=True)
    replicas: int | None = field(default=None, kw_only=True)
    timeout: int = field(default=10, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.server, str):
            usable = self.server.startswith(("http://", "https://")) and "@" not in self.server
        else:
            usable = any(kind.__name__ == "QdrantClient" for kind in type(self.server).__mro__)
        if not usable:
            raise InputError(
                "`qdrant` must be a QdrantClient, or a URL with no password in it, "
                "such as http://localhost:6333."
            )
        for name in ("shards", "replicas", "timeout"):
            value = getattr(self, name)
            if (value is not None or name == "timeout") and (type(value) is not int or value < 1):
                raise InputError(f"`{name}` must be a whole number, 1 or more, not {value!r}.")
        if self.collection is not None and not (
            isinstance(self.collection, str) and self.collection
        ):
            raise InputError("`collection` must be a name.")


QdrantLike: TypeAlias = "str | QdrantClient | Qdrant"
