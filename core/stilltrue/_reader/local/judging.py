"""Has pairs of claims judged: by the small judge for repeats, and by the pointer for changes."""

from collections.abc import Mapping, Sequence

from stilltrue._models.judge import Verdict
from stilltrue._models.local import LocalModels
from stilltrue._reader.local import verdicts
from stilltrue._reader.local.identity import are_of_other_people
from stilltrue._reader.local.matching import Pairing
from stilltrue._reader.local.passages import Passage, also_called
from stilltrue._reader.local.pointed import pointed_in, topic
from stilltrue._storage.records import StoredLink
from stilltrue._text.work_talk import is_fix

_CHOICES = {"tool", "decision"}
_RELATED_FROM = 0.2

Judged = list[tuple[Pairing, StoredLink | None]]


class _SmallJudge:
    """A pair may be asked about as a repeat and again as a change. The model sees it once."""

    def __init__(self, models: LocalModels) -> None:
        self._models = models
        self._said: dict[tuple[str, str], Verdict] = {}

    def on(self, pairs: Sequence[Pairing]) -> list[tuple[Pairing, Verdict]]:
        texts = list(map(_texts, pairs))
        new = [each for each in dict.fromkeys(texts) if each not in self._said]
        self._said.update(zip(new, self._models.judge(new), strict=True))
        return [(pair, self._said[each]) for pair, each in zip(pairs, texts, strict=True)]


def judged(
    pairs: Sequence[Pairing], passages: Mapping[int, Passage], models: LocalModels
) -> Judged:
    """`passages` are the claims', by key."""
    found: Judged = [(pair, pair.settled) for pair in pairs if pair.settled]
    small = _SmallJudge(models)
    alike = [pair for pair in pairs if not pair.settled and pair.may_repeat]
    found += [
        (pair, verdicts.by_repetition(pair.earlier, pair.later))
        for pair, verdict in small.on(alike)
        if verdict.repeat >= verdicts.REPEATS_FROM
    ]
    done = {pair.keys for pair, _ in found}
    rest = [pair for pair in pairs if pair.may_outdate and pair.keys not in done]
    rest = [pair for pair in rest if not _has_a_fix(pair)]
    if rest and models.has_pointer():
        return found + _pointed(rest, passages, models, small)
    return found + [
        (pair, verdicts.warily(pair.earlier, pair.later, verdict))
        for pair, verdict in small.on(rest)
    ]


def _pointed(
    pairs: list[Pairing], passages: Mapping[int, Passage], models: LocalModels, small: _SmallJudge
) -> Judged:
    """Of the claims in one later passage, the likeliest to have caused a change takes the link."""
    shown: dict[tuple[int, int, tuple[str, str]], Pairing] = {}
    for pair in sorted(pairs, key=lambda pair: -pair.score):
        texts = passages[pair.earlier.key].text, passages[pair.later.key].text
        if pair.earlier.episode_key == pair.later.episode_key:
            texts = pair.earlier.claim.text, pair.later.claim.text
        texts = (texts[0], also_called(texts[1], *pair.alias)) if pair.alias else texts
        shown.setdefault((pair.earlier.key, pair.later.episode_key, texts), pair)
    distinct = list(dict.fromkeys(texts for *_, texts in shown))
    pointings = dict(zip(distinct, models.point(distinct), strict=True))
    suspect = [
        pair
        for (*_, texts), pair in shown.items()
        if pointings[texts].change >= verdicts.READ_TOGETHER_FROM
    ]
    seconds = {_texts(pair): verdict for pair, verdict in small.on(suspect)}
    found: Judged = []
    for (*_, texts), pair in shown.items():
        claim, pointing, passage = pair.earlier.claim, pointings[texts], passages[pair.earlier.key]
        passage = Passage(claim.text, claim.start) if texts[0] == claim.text else passage
        pointed = pointed_in(claim, passage, pointing, texts[1])
        if not pair.alias and are_of_other_people(claim, pair.later.claim):
            pointed = pointed._replace(is_clear=False)
        second = seconds.get(_texts(pair))
        change = verdicts.seconded(pointing.change, second) if second else pointing.change
        change = verdicts.with_circumstances(change, claim, pair.later.claim, pair.cosine)
        if pair.is_turned_down:
            change = verdicts.turned_down(change)
        elif _are_unrelated_choices(pair, texts[1]):  # a step less sure
            pointed = pointed._replace(is_clear=False)
            change = change if change >= verdicts.SURE_FROM else change * verdicts.DOUBTS_FROM
        found.append((pair, verdicts.by_pointing(pair.earlier, pair.later, change, pointed)))
    return found


def _are_unrelated_choices(pair: Pairing, later_passage: str) -> bool:
    """A project uses many tools at once, but the pointer takes a new one for the end of any."""
    earlier, later = pair.earlier.claim, pair.later.claim
    is_scored = bool(pair.score)  # a correction of the turn before has no cosine
    return (
        is_scored
        and pair.cosine < _RELATED_FROM
        and {earlier.attribute, later.attribute} <= _CHOICES
        and topic(earlier.text).isdisjoint(topic(later_passage))
    )


def _has_a_fix(pair: Pairing) -> bool:
    """What an assistant once fixed stays so, and ends nothing else."""
    sides = pair.earlier, pair.later
    return any(each.role == "assistant" and is_fix(each.claim.text) for each in sides)


def _texts(pair: Pairing) -> tuple[str, str]:
    later = pair.later.claim.text
    return pair.earlier.claim.text, also_called(later, *pair.alias) if pair.alias else later
