"""Shortens labels to fit, since SVG text doesn't wrap."""

import unicodedata


def fitted(text: str, columns: int) -> str:
    """One line of at most so many columns. A wide character takes two."""
    line, used = " ".join(text[: 8 * columns].split()), 0.0
    for place, character in enumerate(line):
        is_wide = unicodedata.east_asian_width(character) in "WF"
        used += 2 if is_wide else 1.3 if character.isupper() else 1
        if used > columns:
            return f"{line[: place - 1].rstrip()}…"
    return line
