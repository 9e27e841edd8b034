"""Decides whether a message is worth keeping at all, and takes out what must not be kept."""

import re
from dataclasses import dataclass

from stilltrue._messages import Message
from stilltrue._recall.render import without_injected_memory
from stilltrue._text.sentences import Span
from stilltrue._text.words import WITHHELD, word_set, words
from stilltrue._write.secrets import redact

# "Yes" and "no" are not here: they answer the question before them.
_FILLER = word_set("""
    hi hello hey hiya howdy there good morning afternoon evening night bye goodbye cya see you ya
    later soon thanks thank thx ty cheers so very much a lot ok okay k kk alright cool great nice
    awesome perfect got it lol lmao haha hahaha hehe hmm hm um uh oh ah wow welcome re again
""")
_SUMMARY = re.compile(
    r"\s*(?:here(?: is|['’]s) (?:a|the) )?(?:summary of (?:the |our )?(?:previous |earlier )?"
    r"conversation|(?:previous )?conversation summary)\b[^\n:]{0,40}[:\n]",
    re.IGNORECASE,
)
_OFF_THE_RECORD = re.compile(
    r"(?:^|[.!?,;:(\n—-]\s{0,4}|\b(?:please|but|and|just)\s{1,4})"
    r"(?:(?:do not|don['’]?t|never) (?:remember|store|save|record|memori[sz]e|log) "
    r"(?:any of )?(?:this|that|it|what I)\b(?! (?:file|document|page|movie|song|one|to|as|in)\b)"
    r"|(?:this is |keep this )?off the record\b)"
    r"|\bdon['’]?t want you to (?:remember|store|save) (?:this|that)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Screened:
    """The text to keep, which is empty if the message is dropped, and the reasons."""

    text: str
    reasons: tuple[str, ...] = ()


def screen(message: Message, *, stated: bool = False) -> Screened:
    """A `stated` message was handed over on purpose, so it is never taken for filler."""
    if message.role == "system":
        return Screened("", ("system prompt",))
    if not message.text.strip():
        return Screened("", ("no text",))
    text = without_injected_memory(message.text)
    reasons = ["echo of injected memory"] if text != message.text else []
    if not text.strip():
        return Screened("", tuple(reasons))
    if _SUMMARY.match(text):
        return Screened("", ("summary of a conversation",))
    if message.role == "user" and _OFF_THE_RECORD.search(text):
        return Screened("", ("asked not to remember",))
    if not stated and _is_filler(text):
        return Screened("", ("filler", *reasons))
    redacted = redact(text)
    return Screened(redacted, (*reasons, *(["secret redacted"] if redacted != text else [])))


def withholding(screened: Screened, spans: list[Span], reason: str) -> Screened:
    if not spans:
        return screened
    text = screened.text
    for start, end in reversed(spans):
        text = text[:start] + WITHHELD + text[end:]
    is_empty = not words(text.replace(WITHHELD, ""))
    return Screened("" if is_empty else text, (*screened.reasons, reason))


def _is_filler(text: str) -> bool:
    said = words(text) if len(text) < 60 else [text]
    return all(word in _FILLER for word in said) and said not in (["a"], ["k"])
