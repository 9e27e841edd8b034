"""Works out what a claim's words say, whichever reader chose them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from stilltrue._arguments import storable
from stilltrue._beliefs.decay import is_about_safety
from stilltrue._models.embedder import EmbeddingCache
from stilltrue._models.heads import Heads, Tagging
from stilltrue._models.vectors import Vectors
from stilltrue._storage.records import Features, FullClaim, Modality, Origin, Signal, StoredEpisode
from stilltrue._text import lexicon, slots
from stilltrue._text.dates import find_periods
from stilltrue._text.emotion import emotional_weight
from stilltrue._text.grammar import About, Parse, parse, people, terms
from stilltrue._text.lexicon import HISTORIC
from stilltrue._text.sentences import Span
from stilltrue._text.statements import statement_spans
from stilltrue._text.time_limits import governed, time_limit
from stilltrue._text.words import word_set
from stilltrue.records import Claim

SINGLE_VALUED = word_set("""
    residence address origin housing employer job manager team work_pattern name age birthday
    pronouns phone email relationship commute plan favourite schedule amount owner place status
""")
_VITAL = word_set("allergy condition medication instruction name diet pronouns")
_SLIGHT = word_set("event expense detail measure none")
_PASSES_WITHIN = timedelta(days=7)
_HAZARDS = ("allergy", "condition", "medication", "diet")
_RECURS = re.compile(r"\b(?:every|each|from|starting|(?:on|by) \w+day)\b", re.IGNORECASE)
_ARRANGED = re.compile(r"\b(?:am|is|are) \w+ing (?:on|this|next|tomorrow)\b", re.IGNORECASE)
# Unless something past is told too, whose date it may be.
_WILL = re.compile(r"^(?!.*\b(?:\w+ed|was|were|had|said|told|got)\b).*(?:\bwill|['’]ll) ", re.I)
_TO_DO = re.compile(r"\b(?:to|must|due|deadline|gotta|goal|list)\b", re.IGNORECASE)
_LASTING_ASIDE = re.compile(r", (?:who|which|whose)\b[^,]+, ", re.IGNORECASE)
# "I have two now, so I might sell one": the doubt is of what follows, and not of the two.
_AFTERTHOUGHT = re.compile(r",? (?:so|and|which|because) (?=\S+(?: \S+){3})", re.IGNORECASE)
_HEDGE = re.compile(
    r"\b(?:i (?:think|believe|guess|heard|suppose)|probably|apparently|supposedly|not sure|maybe"
    r"|possibly|as far as i know|afaik|iirc|might|may have|seems?)\b",
    re.IGNORECASE,
)


def described(
    episode: StoredEpisode, span: Span, encoding: Vectors, heads: Heads, *, insisted: bool = False
) -> FullClaim:
    """The words as a claim, however slight. An `insisted` one was stated to be remembered."""
    text = episode.text[span[0] : span[1]]
    parsed = parse(text, heads.common_words)
    insisted |= episode.origin is Origin.STATED
    return claim_of(episode, span, heads.read(text, encoding), parsed, None, insisted)


def with_readers_word(found: FullClaim, given: Claim) -> FullClaim:
    """An application's reader has the last word on all that it can say."""
    features = found.features
    if attribute := storable(given.attribute):
        tags = (
            *(t for t in features.tags if not t.startswith("attribute:")),
            f"attribute:{attribute}",
        )
        features = replace(features, attributes={attribute: 1.0}, tags=tags)
    return replace(
        found,
        subject=storable(given.subject) or found.subject,
        attribute=attribute or found.attribute,
        value=storable(given.value) or found.value,
        single=(attribute or found.attribute) in SINGLE_VALUED,
        label=found.label if given.value in ("", found.value) and not found.negated else None,
        confidence=given.confidence,
        valid_from=given.valid_from or found.valid_from,
        expires_at=given.expires_at,
        lapses=(),
        features=features,
    )


def features_of(text: str, reading: Tagging, parsed: Parse) -> Features:
    attributes = {name: round(p, 2) for name, p in reading.attribute.above(0.04).items()}
    needs = {name: round(p, 2) for name, p in reading.need.above(0.1).items() if name != "none"}
    aliases = slots.aliases_in(text)
    stems = sorted(terms(parsed.tokens))
    tags = [f"attribute:{name}" for name, share in attributes.items() if share >= 0.25]
    # The heads take "I have a pacemaker" for a possession, and recall finds hazards by this tag.
    if is_about_safety(text) and not any(f"attribute:{name}" in tags for name in _HAZARDS):
        tags.append("attribute:condition")
    tags += [f"need:{name}" for name, share in needs.items() if share >= 0.2]
    tags += [f"entity:{name}" for name in sorted(people(parsed.tokens))]
    tags += sorted({f"alias:{name}" for pair in aliases for name in pair})
    return Features(
        about=parsed.about,
        who=tuple(sorted(parsed.who)),
        plural=bool(parsed.subject) and parsed.subject[0].word.split("'")[0] in ("we", "our"),
        terms=tuple(stems),
        attributes=attributes,
        needs=needs,
        changes=round(reading.signal["change"] + reading.signal["end"], 2),
        hedged=bool(_HEDGE.search(_AFTERTHOUGHT.split(text)[0])),
        aliases=tuple(aliases),
        tags=tuple(tags),
    )


def claim_of(
    episode: StoredEpisode,
    span: Span,
    reading: Tagging,
    parsed: Parse,
    antecedent: FullClaim | None,
    insisted: bool,
) -> FullClaim:
    text = episode.text[span[0] : span[1]]
    is_user = episode.role == "user"
    attribute = reading.attribute.best
    if attribute == "none" or (attribute == "instruction" and not is_user):
        attribute = "detail"
    modality = Modality.ASSERTED
    for other in (Modality.PLANNED, Modality.PASSING):
        modality = other if reading.modality[other] > 0.5 else modality
    features = features_of(text, reading, parsed)
    subject = slots.subject_of(parsed, (episode.name or episode.role).casefold())
    if antecedent is not None and antecedent.features.who:
        subject = antecedent.subject
        who = antecedent.features.who
        tags = (*features.tags, *(f"entity:{name}" for name in who))
        features = replace(features, about=About.PERSON, who=who, tags=tags)

    signal = Signal(reading.signal.best)
    label, value = None, slots.value_of(text, parsed, attribute)
    negated = any(token.word in lexicon.NEGATIONS for token in parsed.tokens)
    holds_now = modality is Modality.ASSERTED and signal not in (Signal.END, Signal.ADD)
    if is_user and holds_now and (labelled := slots.labelled_value(text, parsed, attribute)):
        label, value = labelled
        label = f"{episode.name.casefold()}'s {label}" if episode.name else label
    nodes = slots.nodes_of(parsed, subject, value, attribute)
    if features.who and parsed.subject and parsed.subject[0].word in lexicon.POSSESSIVES:
        nodes.append(slots.node_name(episode.name or episode.role) or episode.role)
    of_nodes = sorted({f"node:{word}" for node in nodes for word in node.split()})
    features = replace(features, nodes=tuple(nodes), tags=(*features.tags, *of_nodes))
    valid_from, expires_at, note = timing(text, episode.at, modality, attribute)
    expires_at = None if insisted and modality is Modality.PASSING else expires_at
    expires_at, lapses = _lapsing(text, episode.at, expires_at, attribute)
    weight = 0.9 if attribute in _VITAL or insisted else 0.35 if attribute in _SLIGHT else 0.6
    sureness = 0.95 if insisted else min(0.95, 1 - reading.modality["chatter"])
    return FullClaim(
        message=episode.id,
        start=span[0],
        text=text,
        subject=subject,
        attribute=attribute,
        value=value,
        modality=modality,
        signal=signal,
        negated=negated,
        single=attribute in SINGLE_VALUED,
        confidence=round(sureness * (0.6 if features.hedged else 1 if is_user else 0.8), 3),
        salience=round(weight + (1 - weight) * emotional_weight(text), 3),
        valid_from=valid_from,
        expires_at=expires_at,
        lapses=lapses,
        note=note,
        label=label,
        features=features,
    )


def timing(
    text: str, at: datetime, modality: Modality, attribute: str
) -> tuple[datetime | None, datetime | None, str | None]:
    """Since when a statement holds, when it lapses, and its relative date spelt out."""
    ahead = modality is not Modality.ASSERTED or attribute in ("schedule", "task", "goal")
    is_arranged = bool(_ARRANGED.search(text))
    periods = find_periods(text, at, future=ahead or is_arranged or bool(_WILL.search(text)))
    passes = at + _PASSES_WITHIN if modality is Modality.PASSING else None
    if not periods:
        return None, passes, None
    first, end = periods[0], max(period.end for period in periods)
    note = str(first) if first.relative and not first.start <= at < first.end else None
    if modality is not Modality.ASSERTED:
        lapses = end > at and attribute not in ("task", "goal")
        return None, end if lapses else passes, note
    is_once = attribute in ("schedule", "event", "provider") and not _RECURS.search(text)
    if first.relative and first.start > at and (is_once or is_arranged):
        return None, end, note  # an appointment, however it was worded
    began = first.end <= at and (first.relative or attribute in HISTORIC or "since" in text)
    return first.start if began and not ahead else None, None, note


def _lapsing(
    text: str, at: datetime, expires_at: datetime | None, attribute: str
) -> tuple[datetime | None, tuple[tuple[str, datetime], ...]]:
    """A date ends the words that it governs. The claim expires if those are all of it."""
    is_a_deadline = attribute in ("task", "goal") and _TO_DO.search(text)
    limit = None if is_a_deadline else time_limit(text, at)
    if not limit and expires_at and (aside := _LASTING_ASIDE.search(text)):
        spans = (period.span for period in find_periods(text, at, future=True))
        limit = next(((expires_at, span) for span in spans if span[0] >= aside.end()), None)
    if not limit:
        return expires_at, ()
    if clause := governed(text, limit[1]):
        return None, ((text[clause[0] : clause[1]], limit[0]),)
    return limit[0], ()


def telling(statement: str, encoding: Vectors, heads: Heads) -> float:
    """How likely it is to say something about someone's life, past, present or planned."""
    if statement.endswith(("?", "？")):
        return 0.0
    modality = heads.read(statement, encoding).modality
    return 1 - modality["asked"] - modality["chatter"] - modality["hypothetical"]


def embedded_statements(
    embedder: EmbeddingCache, episodes: Sequence[StoredEpisode]
) -> Iterator[tuple[StoredEpisode, list[Span], Vectors]]:
    """Each episode's statements, with one vector each. They are embedded in one call."""
    spans = [statement_spans(episode.text, episode.passages) for episode in episodes]
    texts = [
        e.text[start:end] for e, own in zip(episodes, spans, strict=True) for start, end in own
    ]
    vectors = np.split(embedder.embed(texts), np.cumsum([len(own) for own in spans]))
    return zip(episodes, spans, vectors[:-1], strict=True)
