"""Take the words out of a message's content, and leave images and other data behind."""

import re
import unicodedata

_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "audio_transcription")
_INLINE_DATA = re.compile(r"data:[\w.+-]{1,40}/[\w.+;=-]{1,120};base64,[A-Za-z0-9+/=_-]+")
# Half an emoji, left by an export that cut a text short, can't be encoded for storage.
_SURROGATE = re.compile("[\ud800-\udfff]")


def text_of(content: object) -> str:
    """Return the text of a string, a block or a list of blocks."""
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(text for block in content if (text := text_of(block)))
    if isinstance(content, dict):
        kind = content.get("type") or content.get("content_type")
        if "parts" in content:
            return text_of(content["parts"])
        if kind not in _TEXT_BLOCKS or content.get("thought"):
            return ""
        return text_of(content.get("text", content.get("value")))
    return _INLINE_DATA.sub("[data]", clean(str(content)))


def clean(text: str) -> str:
    """Undo what saving does to text: padding with NULs, and accents split from their letters."""
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text).replace("\0", ""))
