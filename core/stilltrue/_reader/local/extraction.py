"""Decides which of a message's statements are beliefs, and who each is about."""

import re
from bisect import bisect_right
from heapq import nlargest

from stilltrue._models.heads import Heads, Tagging
from stilltrue._models.vectors import Vectors
from stilltrue._reader.description import claim_of
from stilltrue._storage.records import FullClaim, Origin, StoredEpisode
from stilltrue._text import work_talk
from stilltrue._text.calls import is_call_line
from stilltrue._text.grammar import About, parse
from stilltrue._text.lexicon import ONESELF
from stilltrue._text.output import output_spans
from stilltrue._text.requests import SHORT_REQUEST, sets_a_task
from stilltrue._text.sentences import Span, joined_spans, overlap
from stilltrue._text.time_limits import time_limit
from stilltrue._text.voices import borrowed_spans
from stilltrue._text.words import word_set

# How sure the heads must be that a statement says something about someone's life.
WORTH_KEEPING = 0.7
WORTH_KEEPING_IF_CLEAR = 0.5
WORTH_KEEPING_IF_A_CHANGE = 0.4
WORTH_KEEPING_IF_OF_ONESELF = 0.28

_SURELY_A_CHANGE = 0.7
_REPORT_CHARACTERS = 2_000
_MOST_FROM_BULK = 5
_CLEAR_ASIDE = 0.6
_AN_INSTRUCTION = 0.65

_REPORTABLE = word_set(
    "event status decision amount expense schedule owner place plan address tool"
)
_OF_THE_OCCASION = word_set("none event instruction")
_LASTS = re.compile(
    r"\b(?:always|never|whenever|every time|from now|future|forward|default|prefer\w*|rule|must"
    r"|remind me|(?:all|any|every)(?: \w+)? (?:answer|repl|respons)\w+)\b",
    re.IGNORECASE,
)
_IS_OR_HAS = re.compile(
    r"\b(?:i|we)(?:['’]?m| am| are|['’]re) (?!\w+ing\b)|\b(?:i|we)(?:['’]?ve| have| use| live"
    r"| work| charge| offer| sell| own)\b|\b(?:my|our) \w+ (?:is|are) (?:at|in|called|(?-i:[A-Z]))",
    re.IGNORECASE,
)
_UNREAL = word_set("hypothetical quoted past asked")
_OF_ONESELF = re.compile(rf"\b{ONESELF}", re.IGNORECASE)
_TO_ANOTHER = re.compile(r"\b(?:your?|u|ur)\b", re.IGNORECASE)
_OPENS_WITH_A_PRONOUN = re.compile(r"s?he\b", re.IGNORECASE)
_FIGURE = re.compile(r"\b\d")
_REDACTED = " is [redacted]"

_ASKED_TO_REMEMBER = re.compile(
    r"(?:^|[,:;] |\b(?:please|and|also|you|just) )(?:(?:remember|keep in mind|bear in mind"
    r"|don['’]?t forget|do not forget|make a note)(?: that\b| this:|[:,]| (?=(?:i|my|we|our)\b))"
    r"|note that\b|for future reference\b)",
    re.IGNORECASE,
)
_IS_A_QUESTION = re.compile(r"\b(?:do|did|don['’]t) you remember\b", re.IGNORECASE)
# People leave the question mark off.
_ASKS = re.compile(
    r"^\W*(?:(?:so|and|ok|hey|please),? )?(?:(?:who|what|where|how|why|which)(?:['’]s| (?:is|are|do"
    r"|does|did|can|should|would))|(?:can|could|would|will|do|did|are|have) you"
    r"|(?:please )?(?:tell|help) me|what (?:kind|sort|type)s? of"
    r"|(?:can|may) i|is there|i(?: want| need|['’]d like| would like) to know)\b"
    r"|\b(?:know|tell me|ask|talk)\b[^.,;]{0,30}\b(?:your|(?:are|were|do|did) you)\b",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"\b(?:always|never|whenever|from now on|in future|going forward|stop|call me|remind me|add"
    r"|remove|change|update|my)\b",
    re.IGNORECASE,
)
_INSTRUCTS = re.compile(
    r"n['’]t\b|\b(?:always|never|now|forward|future|when|every|all|prefer|rather|please|no|not|stop|you"
    r"|answer|repl|respon|us[ei]|call|keep|avoid|writ|speak|talk|be|give|show|format|sign|only"
    r"|default|include|skip|assume|address|explain|ask|back|want|like|me|my)",
    re.IGNORECASE,
)
_ACTION_REPORT = re.compile(
    r"\b(?:(?:i|we)(?:['’]ve| have)?|ha(?:s|ve)(?: now)? been|is now|your(?: \S+){1,3} was)"
    r"(?: (?:just|now|also|already|successfully|gone ahead and))* "
    r"(?!(?:not|learn|mention|us|hop|enjoy|lov|lik|need|design|train|want|wonder|interest)ed\b)"
    r"(?:\w{2,}ed|sent|paid|set|put|made|chose|chosen|sold|bought|rebuilt|reset)\b",
    re.IGNORECASE,
)
# The "I" and "we" that follow are the user's, or nobody's.
_A_DRAFT = re.compile(
    r"\bhere(?:['’]s| is) (?:an?|the|your) (?:\w+ ){0,2}?(?:draft|template|sample|poem|story)\b",
    re.IGNORECASE,
)
_ABOUT_THE_USER = re.compile(r"^\W*(?:the )?(?:user|customer|you|your)\b", re.IGNORECASE)


def extract(
    episode: StoredEpisode,
    spans: list[Span],
    encodings: Vectors,
    heads: Heads,
    subject: FullClaim | None = None,
) -> dict[int, FullClaim]:
    """The claims by the position of their statement. An opening "she" is `subject`'s."""
    claims: dict[int, FullClaim] = {}
    seen: set[str] = set()
    unread, pasted = _unread(episode), {start for start, _ in output_spans(episode.text)}
    has_an_occasion = _has_an_occasion(episode, unread)
    for position, (start, end) in enumerate(spans):
        following = bisect_right(unread, start, key=lambda span: span[1])
        if any(overlap((start, end), span) for span in unread[following : following + 1]):
            continue
        text = episode.text[start:end]
        insisted = episode.origin is Origin.STATED or _is_asked_to_remember(episode, text)
        if text in seen or not (insisted or _may_state(episode, text)):
            continue
        seen.add(text)
        reading = heads.read(text, encodings[position])
        introduces_output = any(span[0] in pasted for span in spans[position + 1 : position + 2])
        if insisted or (
            not _is_passing(episode, text, reading, introduces_output)
            and not (has_an_occasion and _only_sets_the_scene(text, reading))
            and _is_worth_keeping(episode, text, reading, subject)
        ):
            parsed = parse(text, heads.common_words)
            # "Oda is a midwife and lives in Bergen": the second clause is still about Oda.
            carried = parsed.about is About.SOMEONE or episode.text[:start].endswith(" and ")
            carried = carried and parsed.about in (About.SOMEONE, About.UNSAID)
            claims[position] = claim_of(
                episode, (start, end), reading, parsed, subject if carried else None, insisted
            )
            subject = claims[position]
    is_bulk = episode.role != "user" and len(episode.text) > _REPORT_CHARACTERS
    if is_bulk and episode.origin is not Origin.STATED:
        surest = nlargest(_MOST_FROM_BULK, claims, key=lambda each: claims[each].confidence)
        return {position: claims[position] for position in sorted(surest)}
    return claims


def _unread(episode: StoredEpisode) -> list[Span]:
    if episode.origin is Origin.STATED:
        return []
    if episode.role == "user":
        return borrowed_spans(episode.text)
    if is_call_line(episode.text):
        return [(0, len(episode.text))]
    if episode.role == "tool" and len(episode.text) > _REPORT_CHARACTERS:
        # What a tool did is said at one end. Between them is what it fetched.
        fetched = episode.passages[1:-1]
        return joined_spans([*output_spans(episode.text), *fetched])
    draft = [(found.end(), len(episode.text)) for found in _A_DRAFT.finditer(episode.text)]
    return joined_spans([*output_spans(episode.text), *draft])


def _has_an_occasion(episode: StoredEpisode, unread: list[Span]) -> bool:
    """Whether it is a short message that sets a task, or hands over another's words."""
    own = len(episode.text) - sum(end - start for start, end in unread)
    is_short = episode.role == "user" and own <= SHORT_REQUEST
    return is_short and (bool(unread) or sets_a_task(episode.text))


def _only_sets_the_scene(text: str, reading: Tagging) -> bool:
    """Most words beside a task say what it is for, or how to do it this once."""
    if _LASTS.search(text) or work_talk.is_convention(text) or work_talk.changes_a_setting(text):
        return False
    if reading.signal["change"] + reading.signal["end"] > _SURELY_A_CHANGE:
        return False
    if _IS_OR_HAS.search(text):
        return False
    attribute = reading.attribute
    is_clear = attribute.best not in _OF_THE_OCCASION and attribute[attribute.best] >= _CLEAR_ASIDE
    return not is_clear or (sets_a_task(text) and attribute.best != "task")


def _is_asked_to_remember(episode: StoredEpisode, text: str) -> bool:
    asked = episode.role == "user" and _ASKED_TO_REMEMBER.search(text)
    return bool(asked) and not _IS_A_QUESTION.search(text)


def _may_state(episode: StoredEpisode, text: str) -> bool:
    if text.endswith(":") and " " not in text:
        return False  # a heading
    if episode.role == "user":
        return not text.endswith("?") and not (_ASKS.search(text) and not _STANDING.search(text))
    # Others are believed about what they did, and never about who the user is.
    if episode.role == "assistant":
        reports = _ACTION_REPORT.search(text) or work_talk.is_finding(text, episode.text)
        return bool(reports) and not text.endswith("?")
    return not _ABOUT_THE_USER.match(text) or bool(_ACTION_REPORT.search(text))


def _is_passing(
    episode: StoredEpisode, text: str, reading: Tagging, introduces_output: bool
) -> bool:
    if episode.role != "user":
        return work_talk.is_routine_edit(text) and not work_talk.is_finding(text, episode.text)
    changes = reading.signal["change"] + reading.signal["end"]
    if changes > _SURELY_A_CHANGE and not introduces_output:
        return False
    return work_talk.is_passing_business(text, introduces_output=introduces_output)


def _is_worth_keeping(
    episode: StoredEpisode, text: str, reading: Tagging, subject: FullClaim | None
) -> bool:
    modality, attribute = reading.modality, reading.attribute
    changes = reading.signal["change"] + reading.signal["end"]
    stated = modality["asserted"] + modality["planned"] + modality["passing"]
    # Where someone was born, or what they once did, is past and still true.
    stated += modality["past"] * max(changes, attribute["origin"] + attribute["event"])
    if text.rstrip(".!").endswith(_REDACTED):
        return False  # all that it stated is gone
    is_finding = episode.role == "assistant" and work_talk.is_finding(text, episode.text)
    if is_finding or (episode.role == "user" and work_talk.changes_a_setting(text)):
        return modality.best not in ("hypothetical", "quoted")
    if episode.role != "user":
        return stated >= WORTH_KEEPING and attribute.best in _REPORTABLE
    if attribute["instruction"] >= _AN_INSTRUCTION and not _INSTRUCTS.search(text):
        return False  # a mistaken instruction would go into every context
    is_of_oneself = _OF_ONESELF.search(text) and not _TO_ANOTHER.search(text)
    if is_of_oneself and modality.best not in _UNREAL:
        # A figure about oneself goes out of date, however chatty the words around it.
        return stated >= WORTH_KEEPING_IF_OF_ONESELF or bool(_FIGURE.search(text))
    if work_talk.is_convention(text):
        return stated >= WORTH_KEEPING_IF_OF_ONESELF
    if changes > 0.5:
        return stated >= WORTH_KEEPING_IF_A_CHANGE
    is_clear = attribute.best != "none" and attribute[attribute.best] >= 0.9
    # "She keeps bees" is about someone known, and only a belief can lapse when its time is up.
    if is_clear or (subject and _OPENS_WITH_A_PRONOUN.match(text)) or time_limit(text, episode.at):
        return stated >= WORTH_KEEPING_IF_CLEAR
    return stated >= WORTH_KEEPING
