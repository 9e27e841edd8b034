"""Reads the training files."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Example:
    """`group` keeps a pair's two statements on one side of a split."""

    text: str
    group: str
    labels: dict[str, str]


@dataclass(frozen=True)
class Pair:
    """`words` are the outdated ones in `first`, where they are known."""

    first: str
    then: str
    verdict: str
    words: str = ""


def rows(pattern: str) -> list[dict[str, str]]:
    found = []
    for path in sorted(FOLDER.glob(pattern)):
        header, *lines = path.read_text(encoding="utf-8").splitlines()
        found += [dict(zip(header.split("|"), line.split("|"), strict=True)) for line in lines]
    return found


def pairs() -> list[Pair]:
    verdicts = {"c": "change", "k": "keep", "r": "repeat"}
    found = [
        Pair(row["first"], row["then"], verdicts[row["verdict"]]) for row in rows("pairs*.psv")
    ]
    for row in rows("contrasts*.psv"):
        for verdict in ("change", "keep"):
            found += [Pair(row["first"], then, verdict) for then in row[f"{verdict}s"].split(" ~ ")]
    return found


def pointed_pairs(folder: str = "changes") -> list[Pair]:
    """A line has one earlier message and several later ones or, with `<<`, the reverse."""
    found = []
    for path in sorted(FOLDER.glob(f"{folder}/*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            is_reversed = " << " in line
            shared, others = line.split(" << " if is_reversed else " || ", 1)
            for other, label in (each.split(" => ") for each in others.split(" || ")):
                first, then = (other, shared) if is_reversed else (shared, other)
                verdict = {"-": "keep", "=": "repeat"}.get(label, "change")
                if verdict == "change" and label not in first:
                    raise ValueError(f"{path.name}: {label!r} is not in {first!r}")
                found.append(Pair(first, then, verdict, label if verdict == "change" else ""))
    return found


def compatible_pairs() -> list[Pair]:
    """Each statement on a topic with each later one. All of them stay true together."""
    topics = [row["statements"].split(" ~ ") for row in rows("topics*.psv")]
    return [Pair(*two, "keep") for topic in topics for two in combinations(topic, 2)]


def examples() -> list[Example]:
    found = [Example(text := row.pop("text"), text, row) for row in rows("sentences*.psv")]
    for row in rows("pairs*.psv"):
        first = {"modality": "asserted", "attribute": row["attribute"]}
        then = {head: row[f"then_{head}"] for head in ("modality", "attribute", "signal")}
        found += [
            Example(row["first"], row["first"], first),
            Example(row["then"], row["first"], then),
        ]
    for row in rows("contrasts*.psv"):
        labels = {"modality": "asserted", "attribute": row["attribute"]}
        texts = [row["first"], *row["changes"].split(" ~ ")]
        found += [Example(text, row["first"], labels) for text in texts]
    for row in rows("topics_assistant.psv"):
        texts = row["statements"].split(" ~ ")
        found += [Example(text, texts[0], {"modality": "asserted"}) for text in texts[::2]]
    for row in rows("needs*.psv"):
        labels = {
            "need": row["domain"],
            "modality": "asserted" if row["side"] == "fact" else "asked",
        }
        found.append(Example(row["text"], row["text"], labels))
    return list({example.text: example for example in found}.values())
