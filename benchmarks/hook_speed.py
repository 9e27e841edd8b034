"""Times the prompt hook against a bare Python: python -m benchmarks.hook_speed [--runs N]

The store holds the tuning projects' conversations, all in one scope.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks import projects
from benchmarks.split import TUNING
from stilltrue import Memory

_AT_ONCE = 20
_TYPING_SECONDS = 0.5
_COMMAND = [sys.executable, "-P", "-m", "stilltrue.cli"]  # as `setup` writes it


def timed(command: list[str], given: str = "") -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def prompt(store: str, text: str, session: str) -> float:
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}
    seconds, answer = timed(
        [*_COMMAND, "hook", "--store", store, "--scope", "p"], json.dumps(event)
    )
    assert "additionalContext" in answer and "systemMessage" not in answer, answer
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    runs = parser.parse_args().runs
    cases = projects.cases(Path(), TUNING)
    asked = [question[0] for case in cases for question in case.questions]
    with tempfile.TemporaryDirectory() as store:
        with Memory(store) as memory:
            said = [m for case in cases for each in case.conversations for m in each.messages()]
            memory.scope("p").observe(said)
            stored = memory.stats().episodes
        try:
            cold, bare, warm = prompt(store, asked[0], "cold"), [], []
            for run in range(runs):
                time.sleep(_TYPING_SECONDS)
                bare.append(timed([sys.executable, "-c", "pass"])[0])
                warm.append(prompt(store, asked[run % len(asked)], f"warm{run}"))
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                burst = pool.map(lambda n: prompt(store, asked[n], f"burst{n}"), range(_AT_ONCE))
                slowest = max(burst)
        finally:
            timed([*_COMMAND, "stop", "--store", store])
        with Memory(store) as memory:
            kept = sum((e.thread or "").startswith("burst") for e in memory.scope("p").episodes())
    print(f"messages stored: {stored}")
    print(f"bare Python, median: {median(bare) * 1000:.1f} ms")
    print(f"warm prompt hook, median: {median(warm) * 1000:.1f} ms")
    print(f"ratio: {median(warm) / median(bare):.1f}")
    print(f"cold prompt hook: {cold:.2f} s")
    print(f"{_AT_ONCE} at once: {kept} kept, and the slowest took {slowest:.2f} s")


if __name__ == "__main__":
    main()
