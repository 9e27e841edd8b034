"""Tells from a namespace which user it belongs to."""

import re
from collections.abc import Sequence

from stilltrue import InputError

Template = tuple[str, ...]

_PLACEHOLDER = re.compile(r"\{\w+\}")


def escape(name: str) -> str:
    return re.sub("[%.\0]", lambda found: f"%{ord(found[0]):02X}", name)


def unescape(label: str) -> str:
    return re.sub("%(25|2E|00)", lambda found: chr(int(found[1], 16)), label)


class UserNamespaces:
    """Each template is a namespace prefix with one label in braces. "*" matches any label."""

    def __init__(self, templates: Template | Sequence[Template] | None) -> None:
        given = list(templates or ())
        several = [tuple(given)] if given and isinstance(given[0], str) else given
        self._templates = [_checked(template) for template in several]

    def owner(self, namespace: tuple[str, ...]) -> str | None:
        for template, position in self._templates:
            pairs = zip(template, namespace, strict=False)
            if len(namespace) >= len(template) and all(a in ("*", b) for a, b in pairs):
                return unescape(namespace[position])
        return None


def _checked(template: Sequence[object]) -> tuple[Template, int]:
    """The template with "*" for the user, and the user's position in it."""
    labels = [label for label in template if isinstance(label, str) and label and "." not in label]
    positions = [n for n, label in enumerate(labels) if _PLACEHOLDER.fullmatch(label)]
    if len(labels) != len(template) or len(positions) != 1:
        raise InputError(
            "`user_namespace` must be a tuple of labels, one of them in braces, as in "
            '("memories", "{user_id}"); or a list of such tuples; or None.'
        )
    labels[positions[0]] = "*"
    return tuple(labels), positions[0]
