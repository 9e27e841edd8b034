"""What the wrappers of the frameworks' models share."""

_MODEL_FIELDS = ("model", "model_name", "model_id", "deployment")
_SIZE_FIELDS = ("dimensions", "output_dimensionality", "embed_dim", "size")


def embedder_name(embedder: object) -> str:
    """Its class, model and size, so that the store notices when any of them changes."""
    models = (getattr(embedder, field, None) for field in _MODEL_FIELDS)
    sizes = (getattr(embedder, field, None) for field in _SIZE_FIELDS)
    model = [each for each in models if isinstance(each, str) and each not in ("", "unknown")]
    size = [str(each) for each in sizes if isinstance(each, int)]
    return "/".join([type(embedder).__name__, *model[:1], *size[:1]])
