"""Reads the lives in `asked/`: what people told, and the later messages to which it matters."""

import re
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "asked"
_ANSWER = re.compile(r"(?:\[(?P<question>[^\]]*)\] *)?(?P<text>.+)")


@dataclass(frozen=True)
class Told:
    """`question` is the assistant's, if this answers it. Idle talk matters to nothing `later`."""

    text: str
    question: str | None = None
    later: tuple[str, ...] = ()


@dataclass
class Life:
    """Nothing that was `told` bears on the `unrelated` messages."""

    told: list[Told] = field(default_factory=list)
    unrelated: list[str] = field(default_factory=list)


def lives() -> list[Life]:
    found: list[Life] = []
    for path in sorted(FOLDER.glob("*.txt")):
        for line in filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines())):
            if line.startswith("# "):
                found.append(Life())
            elif line.startswith("? "):
                found[-1].unrelated.append(line[2:])
            else:
                said, *later = (each.strip() for each in line.removeprefix("- ").split("||"))
                parts = _ANSWER.fullmatch(said)
                found[-1].told.append(Told(parts["text"], parts["question"], tuple(later)))
    return found
