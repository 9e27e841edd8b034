"""Says which of a scope's beliefs were superseded or struck, and by what."""

from collections.abc import Iterator

from benchmarks.struck import has_strike
from stilltrue import Belief


def is_retired(belief: Belief) -> bool:
    return belief.status == "superseded" or has_strike(belief.text)


def explained(system, scope: str) -> Iterator[str]:
    beliefs = {belief.id: belief for belief in system.beliefs(scope)}
    for belief in filter(is_retired, beliefs.values()):
        history = system.memory.scope(scope).history(belief.id)
        own = next(version for version in history if version.belief.id == belief.id)
        if own.rival and belief.status == "superseded":
            causes = [beliefs[own.rival]]
        else:  # a struck belief's rival may be one that it replaced itself
            causes = [each.belief for each in history if each.belief.valid_from > belief.valid_from]
        status = "superseded" if belief.status == "superseded" else "struck"
        lines = [f"{status}: {own.reason}", f"  was: {_line(belief)}"]
        yield "\n".join(lines + [f"  by:  {_line(cause)}" for cause in causes])


def _line(belief: Belief) -> str:
    speaker = belief.name or belief.role
    return f"{belief.valid_from:%Y-%m-%d} ({', '.join(belief.sources)}) {speaker}: {belief.text}"
