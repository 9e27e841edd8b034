"""Updates with and without an LLM: python -m benchmarks.llm BASE_URL MODEL

The LLM reads each of a case's two statements when it is said. The chatter around them is stored
without it unless --chatter is given, since that takes many times the tokens. A key is read from
LLM_API_KEY.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import groupby
from pathlib import Path

from benchmarks import datasets
from benchmarks.systems import StillTrue, opened
from benchmarks.updates import run_case
from stilltrue import Memory, ModelError
from stilltrue.llm import LLM, OpenAICompatible

FAULTS = ("stale", "missed new", "lost true")
_STATEMENTS = ("first", "then")


class Refined(StillTrue):
    """A second `Memory` on the same folder writes what the LLM is to read."""

    def __init__(self, folder: str, llm: LLM, *, reads_chatter: bool) -> None:
        super().__init__(folder)
        self._refining = Memory(folder, llm=llm, clock=lambda: self.now)
        self._reads_chatter = reads_chatter

    def load(self, scope: str, messages: list[dict]) -> None:
        for statement, run in groupby(messages, lambda m: m["id"] in _STATEMENTS and m["id"]):
            said = list(run)
            self.now = said[-1]["at"]
            memory = self._refining if statement or self._reads_chatter else self.memory
            memory.scope(scope).observe(said)
            self._flush()
        super().load(scope, messages)  # stores nothing new, and sets the clock

    def _flush(self) -> None:
        try:
            self._refining.flush()
        except ModelError as error:
            print(f"  {error}", flush=True)

    def totals(self) -> dict[str, int]:
        stats = self.memory.stats()
        return {**stats.counters, "failed_jobs": stats.queued_jobs + stats.failed_jobs}

    def close(self) -> None:
        self._refining.close()
        super().close()


class Recorded:
    """Keeps the replies in a file, so that a slow run can be resumed or scored again."""

    def __init__(self, llm: LLM, path: Path) -> None:
        self._llm, self._path = llm, path
        lines = datasets.json_lines(path) if path.exists() else []
        self._replies = {line["prompt"]: line["reply"] for line in lines}

    def __call__(self, prompt: str, schema: dict) -> str:
        if prompt not in self._replies:
            self._replies[prompt] = self._llm(prompt, schema)
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps({"prompt": prompt, "reply": self._replies[prompt]}), file=file)
        return self._replies[prompt]


def compare(
    llm: LLM, cases: list[dict], *, reads_chatter: bool = False, seconds: float = float("inf")
) -> dict:
    """Starts no case after `seconds`. Each fault is (cases with it, cases that could have it)."""
    deadline, shuffler = time.monotonic() + seconds, random.Random(0)
    results: dict[str, list[dict]] = {"without": [], "with": []}
    totals: Counter[str] = Counter()
    for case in cases:
        if time.monotonic() >= deadline:
            break
        lines = shuffler.sample(datasets.chatter(), 30)
        with opened(StillTrue) as local:
            results["without"].append(run_case(local, case, lines))
        # A store for each case, or a job that failed would be tried again in all the later ones.
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Refined(folder, llm, reads_chatter=reads_chatter)) as refined,
        ):
            results["with"].append(run_case(refined, case, lines))
            totals.update(refined.totals())
    faults = {
        side: {
            fault: (sum(each.get(fault, 0) for each in own), sum(fault in each for each in own))
            for fault in FAULTS
        }
        for side, own in results.items()
    }
    return {"cases": len(results["with"]), **faults, "totals": dict(totals)}


def report(result: dict) -> str:
    rows = [f"| {result['cases']} cases | without the LLM | with it |", "|---|---|---|"]
    for fault in FAULTS:
        cells = ("{} of {}".format(*result[side][fault]) for side in ("without", "with"))
        rows.append(f"| {fault} | {' | '.join(cells)} |")
    for name, count in sorted(result["totals"].items()):
        rows.append(f"| {name.removeprefix('llm_').replace('_', ' ')} | | {count:,} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("model")
    parser.add_argument("--cases", type=Path, default=datasets.CASES / "updates_examples.jsonl")
    parser.add_argument("--limit", type=int, help="run only this many cases")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start none after this")
    parser.add_argument("--chatter", action="store_true", help="the LLM reads the chatter too")
    parser.add_argument("--replies", type=Path, help="keep the replies here, and reuse them")
    options = parser.parse_args()

    llm: LLM = OpenAICompatible(
        options.model, base_url=options.base_url, api_key=os.environ.get("LLM_API_KEY"), timeout=600
    )
    if options.replies:
        llm = Recorded(llm, options.replies)
    cases = list(datasets.json_lines(options.cases))
    random.Random(0).shuffle(cases)  # so that a run cut short has both kinds
    seconds = 60 * options.minutes
    result = compare(llm, cases[: options.limit], reads_chatter=options.chatter, seconds=seconds)
    print(report(result))


if __name__ == "__main__":
    main()
