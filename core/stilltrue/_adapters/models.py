"""What the wrappers of the frameworks' models share."""

from collections.abc import Iterator
from contextlib import contextmanager

from stilltrue.llm.refusals import refusal_in

_MODEL_FIELDS = ("model", "model_name", "model_id", "deployment")
_SIZE_FIELDS = ("dimensions", "output_dimensionality", "embed_dim", "size")


@contextmanager
def explaining_refusals(prompt: str) -> Iterator[None]:
    """What a provider says of a request reaches the user. Its client's error may quote it."""
    try:
        yield
    except Exception as error:
        if refusal := refusal_in(error, prompt):
            raise refusal from None
        raise


def embedder_name(embedder: object) -> str:
    """Its class, model and size, so that the store notices when any of them changes."""
    models = (getattr(embedder, field, None) for field in _MODEL_FIELDS)
    sizes = (getattr(embedder, field, None) for field in _SIZE_FIELDS)
    model = [each for each in models if isinstance(each, str) and each not in ("", "unknown")]
    size = [str(each) for each in sizes if isinstance(each, int)]
    return "/".join([type(embedder).__name__, *model[:1], *size[:1]])
