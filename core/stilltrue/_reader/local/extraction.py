"""Decides which of a message's statements are beliefs, and describes each as a claim."""

import re
from datetime import datetime, timedelta
from typing import Any

from stilltrue._models.heads import Heads, Reading
from stilltrue._models.vectors import Vectors
from stilltrue._storage.records import Claim, Modality, Origin, Signal, StoredEpisode
from stilltrue._text import lexicon, slots
from stilltrue._text.dates import find_periods
from stilltrue._text.emotion import emotional_weight
from stilltrue._text.endings import endings_in
from stilltrue._text.grammar import About, Parse, parse, people, terms
from stilltrue._text.lexicon import HISTORIC
from stilltrue._text.sentences import Span
from stilltrue._text.words import word_set

# How sure the heads must be that a statement says something about someone's life.
WORTH_KEEPING = 0.7
WORTH_KEEPING_IF_CLEAR = 0.55
WORTH_KEEPING_IF_A_CHANGE = 0.4

SINGLE_VALUED = word_set("""
    residence address origin housing employer job manager team work_pattern name age birthday
    pronouns phone email relationship commute plan favourite schedule amount owner place status
""")
_VITAL = word_set("allergy condition medication instruction name diet pronouns")
_SLIGHT = word_set("event expense detail measure none")
_REPORTABLE = word_set(
    "event status decision amount expense schedule owner place plan address tool"
)
_REDACTED = " is [redacted]"
_PASSES_WITHIN = timedelta(days=7)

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
    r"|(?:can|may) i|is there)\b"
    r"|\b(?:know|tell me|ask|talk)\b[^.,;]{0,30}\b(?:your|(?:are|were|do|did) you)\b",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"\b(?:always|never|whenever|from now on|in future|going forward|stop|call me|remind me|add"
    r"|remove|change|update|my)\b",
    re.IGNORECASE,
)
_RECURS = re.compile(r"\b(?:every|each|from|starting|(?:on|by) \w+day)\b", re.IGNORECASE)
_INSTRUCTS = re.compile(
    r"n['’]t\b|\b(?:always|never|now|forward|future|when|every|all|prefer|rather|please|no|not|stop|you"
    r"|answer|repl|respon|us[ei]|call|keep|avoid|writ|speak|talk|be|give|show|format|sign|only"
    r"|default|include|skip|assume|address|explain|ask|back|want|like|me|my)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:i (?:think|believe|guess|heard|suppose)|probably|apparently|supposedly|not sure|maybe"
    r"|possibly|as far as i know|afaik|iirc|might|may have|seems?)\b",
    re.IGNORECASE,
)
_ACTION_REPORT = re.compile(
    r"\b(?:(?:i|we)(?:['’]ve| have)?|ha(?:s|ve)(?: now)? been|is now|your(?: \S+){1,3} was)"
    r"(?: (?:just|now|also|already|successfully|gone ahead and))* "
    r"(?!(?:not|learn|mention|us|hop|enjoy|lov|lik|need|design|train|want|wonder|interest)ed\b)"
    r"(?:\w{2,}ed|sent|paid|set|put|made|chose|chosen|sold|bought|rebuilt|reset)\b",
    re.IGNORECASE,
)
_ABOUT_THE_USER = re.compile(r"^\W*(?:the )?(?:user|customer|you|your)\b", re.IGNORECASE)


def extract(
    episode: StoredEpisode, spans: list[Span], encodings: Vectors, heads: Heads
) -> dict[int, Claim]:
    """The claims by the position of their statement in `spans`."""
    claims: dict[int, Claim] = {}
    subject = None
    seen: set[str] = set()
    for position, (start, end) in enumerate(spans):
        text = episode.text[start:end]
        insisted = episode.origin is Origin.STATED or _is_asked_to_remember(episode, text)
        if text in seen or not (insisted or _may_state(episode.role, text)):
            continue
        seen.add(text)
        reading = heads.read(text, encodings[position])
        if insisted or _is_worth_keeping(episode.role, text, reading):
            parsed = parse(text, heads.common_words)
            # "Oda is a midwife and lives in Bergen": the second clause is still about Oda.
            carried = parsed.about is About.SOMEONE or episode.text[:start].endswith(" and ")
            carried = carried and parsed.about in (About.SOMEONE, About.UNSAID)
            claims[position] = _claim(
                episode, (start, end), reading, parsed, subject if carried else None, insisted
            )
            subject = claims[position]
    return claims


def describe(text: str, reading: Reading, parsed: Parse) -> dict[str, Any]:
    """A claim's `features`: what the matcher, the ranking and the world model need of it."""
    attributes = {name: round(p, 2) for name, p in reading.attribute.above(0.04).items()}
    needs = {name: round(p, 2) for name, p in reading.need.above(0.1).items() if name != "none"}
    aliases = slots.aliases_in(text)
    stems = sorted(terms(parsed.tokens))
    tags = [f"attribute:{name}" for name, share in attributes.items() if share >= 0.25]
    tags += [f"need:{name}" for name, share in needs.items() if share >= 0.2]
    tags += [f"entity:{name}" for name in sorted(people(parsed.tokens))]
    tags += sorted({f"alias:{name}" for pair in aliases for name in pair})
    ends = endings_in(text)
    tags += sorted({f"ends:{term}" for ending in ends for term in ending["terms"]})
    return {
        "ends": ends,
        "about": parsed.about.value,
        "who": sorted(parsed.who),
        "plural": bool(parsed.subject) and parsed.subject[0].word.split("'")[0] in ("we", "our"),
        "terms": stems,
        "attributes": attributes,
        "needs": needs,
        "changes": round(reading.signal["change"] + reading.signal["end"], 2),
        "hedged": bool(_HEDGE.search(text)),
        "aliases": aliases,
        "tags": tags,
    }


def _is_asked_to_remember(episode: StoredEpisode, text: str) -> bool:
    asked = episode.role == "user" and _ASKED_TO_REMEMBER.search(text)
    return bool(asked) and not _IS_A_QUESTION.search(text)


def _may_state(role: str, text: str) -> bool:
    if role == "user":
        return not text.endswith("?") and not (_ASKS.search(text) and not _STANDING.search(text))
    # Others are believed about what they did, and never about who the user is.
    if role == "assistant":
        return bool(_ACTION_REPORT.search(text)) and not text.endswith("?")
    return not _ABOUT_THE_USER.match(text) or bool(_ACTION_REPORT.search(text))


def _is_worth_keeping(role: str, text: str, reading: Reading) -> bool:
    modality, attribute = reading.modality, reading.attribute
    changes = reading.signal["change"] + reading.signal["end"]
    stated = modality["asserted"] + modality["planned"] + modality["passing"]
    # Where someone was born, or what they once did, is past and still true.
    stated += modality["past"] * max(changes, attribute["origin"] + attribute["event"])
    if text.rstrip(".!").endswith(_REDACTED):
        return False  # all that it stated is gone
    if role == "user" and modality["hypothetical"] + modality["quoted"] < 0.5 and endings_in(text):
        return True
    if role != "user":
        return stated >= WORTH_KEEPING and attribute.best in _REPORTABLE
    if attribute.best == "instruction" and not _INSTRUCTS.search(text):
        return False  # a mistaken instruction would go into every context
    if changes > 0.5:
        return stated >= WORTH_KEEPING_IF_A_CHANGE
    is_clear = attribute.best != "none" and attribute[attribute.best] >= 0.9
    return stated >= (WORTH_KEEPING_IF_CLEAR if is_clear else WORTH_KEEPING)


def _claim(
    episode: StoredEpisode,
    span: Span,
    reading: Reading,
    parsed: Parse,
    antecedent: Claim | None,
    insisted: bool,
) -> Claim:
    text = episode.text[span[0] : span[1]]
    is_user = episode.role == "user"
    attribute = reading.attribute.best
    if attribute == "none" or (attribute == "instruction" and not is_user):
        attribute = "detail"
    modality = Modality.ASSERTED
    for other in (Modality.PLANNED, Modality.PASSING):
        modality = other if reading.modality[other] > 0.5 else modality
    features = describe(text, reading, parsed)
    subject = slots.subject_of(parsed, (episode.name or episode.role).casefold())
    if antecedent is not None and antecedent.features["who"]:
        subject = antecedent.subject
        features |= {"about": About.PERSON.value, "who": antecedent.features["who"]}
        features["tags"] += [f"entity:{name}" for name in features["who"]]

    signal = Signal(reading.signal.best)
    label, value = None, slots.value_of(text, parsed, attribute)
    negated = any(token.word in lexicon.NEGATIONS for token in parsed.tokens)
    holds_now = modality is Modality.ASSERTED and signal not in (Signal.END, Signal.ADD)
    if is_user and holds_now and (labelled := slots.labelled_value(text, parsed, attribute)):
        label, value = labelled
        label = f"{episode.name.casefold()}'s {label}" if episode.name else label
    features["nodes"] = slots.nodes_of(parsed, subject, value, attribute)
    if features["who"] and parsed.subject and parsed.subject[0].word in lexicon.POSSESSIVES:
        features["nodes"].append(slots.node_name(episode.name or episode.role) or episode.role)
    features["tags"] += sorted(
        {f"node:{word}" for node in features["nodes"] for word in node.split()}
    )
    valid_from, expires_at, note = timing(text, episode.at, modality, attribute)
    weight = 0.9 if attribute in _VITAL or insisted else 0.35 if attribute in _SLIGHT else 0.6
    sureness = 0.95 if insisted else min(0.95, 1 - reading.modality["chatter"])
    return Claim(
        start=span[0],
        end=span[1],
        text=text,
        subject=subject,
        attribute=attribute,
        value=value,
        modality=modality,
        signal=signal,
        negated=negated,
        single=attribute in SINGLE_VALUED,
        confidence=round(sureness * (0.6 if features["hedged"] else 1 if is_user else 0.8), 3),
        salience=round(weight + (1 - weight) * emotional_weight(text), 3),
        valid_from=valid_from,
        expires_at=None if insisted and modality is Modality.PASSING else expires_at,
        note=note,
        label=label,
        features=features,
    )


def timing(
    text: str, at: datetime, modality: Modality, attribute: str
) -> tuple[datetime | None, datetime | None, str | None]:
    """Since when a statement holds, when it lapses, and its relative date spelt out."""
    ahead = modality is not Modality.ASSERTED or attribute in ("schedule", "task", "goal")
    periods = find_periods(text, at, future=ahead)
    passes = at + _PASSES_WITHIN if modality is Modality.PASSING else None
    if not periods:
        return None, passes, None
    first, end = periods[0], max(period.end for period in periods)
    note = str(first) if first.relative and not first.start <= at < first.end else None
    if modality is not Modality.ASSERTED:
        lapses = end > at and attribute not in ("task", "goal")
        return None, end if lapses else passes, note
    if (
        first.relative
        and first.start > at
        and attribute in ("schedule", "event", "provider")
        and not _RECURS.search(text)
    ):
        return None, end, note  # an appointment, however it was worded
    began = first.end <= at and (first.relative or attribute in HISTORIC or "since" in text)
    return first.start if began and not ahead else None, None, note
