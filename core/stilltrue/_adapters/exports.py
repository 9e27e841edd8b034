"""Loads an adapter, and so its framework, on first use."""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any


def load(
    package: str, name: str, modules: Mapping[str, str], *, extra: str, needs: Collection[str]
) -> Any:
    """`modules` maps each export to its module; `needs` are the extra's top-level packages."""
    if name not in modules:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{package}.{modules[name]}"), name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in needs:
            raise
        raise ModuleNotFoundError(
            f"{package}.{name} needs the `{extra}` extra: pip install 'stilltrue[{extra}]'",
            name=error.name,
        ) from error
