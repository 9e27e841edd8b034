"""Renders the templates. Whatever they are given comes out as text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from stilltrue.ui.addresses import folder_of, link

# These would be invisible, reorder what is around them, or fail to encode.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LEAD_IN = 80


def render(name: str, shown: Mapping[str, object], status: int = 200) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{name}.html").render(shown), status)


def problem(
    status: int, title: str, message: str, *, way_out: tuple[str, str] | None = None
) -> HTMLResponse:
    """`way_out` is a link's address and label."""
    return render("problem", {"heading": title, "message": message, "way_out": way_out}, status)


def day(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y}"


def minute(moment: datetime) -> str:
    return f"{day(moment)}, {moment.astimezone(UTC):%H:%M} UTC"


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def excerpt(text: str, search: str, length: int = 320) -> list[tuple[str, bool]]:
    """The text around its first match, in pieces, each with whether it matches."""
    if not (words := sorted(search.split(), key=len, reverse=True)):
        return [(clip(text, length), False)]
    wanted = re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
    if (first := wanted.search(text)) and first.end() >= length:
        text = f"…{text[max(0, first.start() - _LEAD_IN) :]}"
    pieces = wanted.split(clip(text, length))
    return [(piece, bool(place % 2)) for place, piece in enumerate(pieces)]


def _visible(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str | Exception):
        return value
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], str(value).replace("\r\n", "\n"))


_templates = Environment(
    loader=PackageLoader("stilltrue.ui"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(link=link, folder_of=folder_of)
_templates.filters.update(
    day=day,
    minute=minute,
    clip=clip,
    excerpt=excerpt,
    grouped="{:,}".format,
    percent="{:.0%}".format,
)
