"""Checks each claim that the model proposes against its message, and describes it in full."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from stilltrue._models.heads import Heads
from stilltrue._reader.description import SINGLE_VALUED, timing
from stilltrue._reader.llm.reply import Proposed
from stilltrue._reader.llm.request import Request, Turn
from stilltrue._storage.records import FullClaim, Modality, StoredEpisode
from stilltrue._text import lexicon, slots
from stilltrue._text.grammar import About, parse
from stilltrue._text.quoting import locate, supported
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import WITHHELD, word_set

BELIEVED = (Modality.ASSERTED, Modality.PLANNED, Modality.PASSING)
_CONFIDENCE = 0.7
_FAR_OFF = date(9000, 1, 1)
_PLAIN = 0.9  # the heads' probability above which a statement's attribute is not in question
_SPEAKER = word_set("speaker i me we myself")
_THE_USER = re.compile(r"\W*(?:the )?(?:user|customer|you|your)\b", re.IGNORECASE)
_OWNER = re.compile(r"(?:(?:the )?(?:speaker|user)['’]s|my|our) ", re.IGNORECASE)
_REPORTABLE = word_set("event status decision amount expense schedule owner place")


class _UnfoundedError(Exception):
    """Its message is the reason, and holds no memory text."""


def by_statement(
    request: Request, proposals: Sequence[Proposed], rejected: Counter[str]
) -> dict[tuple[str, Span], list[Proposed]]:
    """By message id and span. A claim is a whole statement, so that no "if" or "not" is cut off.

    The reasons for what fails are counted in `rejected`.
    """
    found = defaultdict(list)
    for proposed in proposals:
        turn = request.turns[proposed.message]
        if proposed.modality is Modality.PAST and any(each.words for each in proposed.relations):
            proposed = replace(proposed, modality=Modality.ASSERTED)  # it says what has ended
        try:
            span, value = _placed(turn, proposed)
        except _UnfoundedError as reason:
            rejected[str(reason)] += 1
        else:
            found[turn.episode.id, span].append(replace(proposed, value=value))
    return found


def _placed(turn: Turn, proposed: Proposed) -> tuple[Span, str]:
    text = turn.episode.text
    if not (place := locate(proposed.quote, turn.text)):
        raise _UnfoundedError("quote not in its message")
    start, end = turn.start + place[0], turn.start + place[1]
    if not (value := supported(proposed.value, text[start:end])):
        raise _UnfoundedError("value not in its quote")
    touched = (span for span in statement_spans(text, turn.passages) if overlap(span, (start, end)))
    # A quote that runs over several statements stands on the one that gives the value.
    if not (span := next((s for s in touched if supported(value, text[s[0] : s[1]])), None)):
        raise _UnfoundedError("value not in one statement")
    statement = text[span[0] : span[1]]
    if WITHHELD in statement:
        raise _UnfoundedError("withheld words")
    if proposed.modality not in BELIEVED:
        return span, value
    if statement.endswith(("?", "？", "؟")) and end >= span[1] - 1:
        raise _UnfoundedError("a question")
    is_report = proposed.attribute in _REPORTABLE and proposed.modality is Modality.ASSERTED
    is_personal = _THE_USER.match(proposed.subject) or _THE_USER.match(statement)
    if turn.episode.role != "user" and (is_personal or not is_report):
        raise _UnfoundedError("not the user's word")
    return span, value


def refined(
    local: FullClaim, episode: StoredEpisode, facts: Sequence[Proposed], shown: str, heads: Heads
) -> FullClaim:
    """The statement as the model read it. It expires only if all its `facts` do."""
    first = facts[0]
    lasts = any(each.modality is Modality.ASSERTED and not each.until for each in facts)
    modality = Modality.ASSERTED if lasts else first.modality
    shares = local.features.attributes
    is_plain = shares.get(local.attribute, 0) >= _PLAIN and first.attribute not in shares
    is_named = first.attribute in heads.attributes and not (is_plain or local.label)
    attribute = first.attribute if is_named else local.attribute
    valid_from, expires_at, note = timing(local.text, episode.at, modality, attribute)
    dated = {f: f.until for f in facts if f.until and episode.at.date() <= f.until < _FAR_OFF}
    ends = {
        each.quote: datetime.combine(until + timedelta(days=1), time(), episode.at.tzinfo)
        for each, until in dated.items()
    }
    # Words that a lasting fact also stands on can't be struck without hiding it.
    lasting = [
        locate(each.value, local.text) or (0, len(local.text))
        for each in facts
        if each not in dated
    ]
    lapses = tuple(
        (quote, end)
        for quote, end in ends.items()
        if lasts
        and (span := locate(quote, local.text))
        and not any(overlap(span, s) for s in lasting)
    )
    # A label makes it a value that `get` returns, and "peanuts" is not what "no peanuts" says.
    drops_a_not = local.negated and lexicon.NEGATIONS.isdisjoint(first.value.split())
    value = local.value if local.label or drops_a_not else first.value
    features, speaker = local.features, (episode.name or episode.role).casefold()
    is_spelt_out = features.about is About.SPEAKER or any(w in lexicon.ROLES for w in features.who)
    subject = local.subject if is_spelt_out else _subject(first, episode, shown)
    if subject == speaker:
        features = replace(
            features, who=(), about=About.SPEAKER if features.who else features.about
        )
    elif subject and features.about not in (About.PERSON, About.THING, About.OWN_THING):
        features = replace(
            features, about=About.PERSON, who=(slots.node_name(subject.rsplit("'s ", 1)[-1]),)
        )
    subject = subject or local.subject
    nodes = slots.nodes_of(parse(local.text, heads.common_words), subject, value, attribute)
    tags = [tag for tag in features.tags if not tag.startswith("node:")]
    tags += [
        *(f"entity:{name}" for name in features.who),
        *(f"node:{w}" for n in nodes for w in n.split()),
    ]
    named = {each.attribute: 1.0 for each in facts if each.attribute in heads.attributes}
    tags += [f"attribute:{name}" for name in named]
    return replace(
        local,
        subject=subject,
        attribute=attribute,
        value=value,
        modality=modality,
        single=attribute in SINGLE_VALUED and len(facts) == 1,
        confidence=max(local.confidence, _CONFIDENCE) if not features.hedged else local.confidence,
        valid_from=valid_from,
        expires_at=None if lasts else max(ends.values(), default=expires_at),
        lapses=lapses,
        note=note,
        features=replace(
            features,
            attributes={**features.attributes, **named},
            nodes=tuple(nodes),
            tags=tuple(dict.fromkeys(tags)),
        ),
    )


def _subject(proposed: Proposed, episode: StoredEpisode, shown: str) -> str | None:
    """The model's subject as the local reader would write it, if what it was shown names it."""
    given, speaker = proposed.subject.casefold(), (episode.name or episode.role).casefold()
    if given.removeprefix("the ") in (*_SPEAKER, speaker, episode.role):
        return speaker
    name = given[owner.end() :] if (owner := _OWNER.match(given)) else given
    if name in lexicon.THIRD_PERSON | lexicon.POINTERS or not locate(name, shown):
        return None
    return f"{speaker}'s {lexicon.ROLES[name]}" if name in lexicon.ROLES else slots.node_name(name)
