"""Renders the templates. Whatever they are given comes out as text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from stilltrue.ui.addresses import folder_of, link
from stilltrue.ui.searching import excerpt

# These would be invisible, reorder what is around them, or fail to encode.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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


def spoken(text: str, length: int) -> str:
    """A belief's text where there can be no markup."""
    pieces = excerpt(text, length=length, strikes=True)
    return "".join(f"[outdated: {each.text}]" if each.is_struck else each.text for each in pieces)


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
    spoken=spoken,
    grouped="{:,}".format,
    percent="{:.0%}".format,
)
