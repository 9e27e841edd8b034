"""Speed and memory, each as a ratio in one run: python -m benchmarks.speed DATA [PART ...]"""

import argparse
import itertools
import logging
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache
from pathlib import Path
from statistics import median, quantiles

from benchmarks import datasets
from benchmarks.datasets import START
from benchmarks.systems import Mem0, opened
from stilltrue import Memory
from stilltrue._models.judge import Judge
from stilltrue._models.minilm import MiniLM
from stilltrue._models.pointer import Pointer

_ROUNDS = 100
_BATCH = 256


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - began)


def in_turn(**calls: Callable[[int], object]) -> dict[str, float]:
    """Median times, and 95th percentiles. The calls take turns, so that noise hits them alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(-3, _ROUNDS):
        for name, call in calls.items():
            times[name].append(milliseconds(call, turn + 3))
    slow = {f"slow {name}": quantiles(each[3:], n=20)[-1] for name, each in times.items()}
    return slow | {name: median(each[3:]) for name, each in times.items()}


def report(what: str, ours: float, other: float, unit: str = "ms") -> None:
    print(f"| {what} | {ours:,.1f} {unit} | {other:,.1f} {unit} | {ours / other:.3f} |", flush=True)


def corpus(data: Path) -> tuple[list[dict], list[str], list[dict]]:
    """All of LoCoMo as one scope's messages, questions spread over it, and new messages."""
    conversations = datasets.locomo(data)
    messages = [
        {**message, "id": f"{number}/{message['id']}", "thread": f"{number}/{message['thread']}"}
        for number, conversation in enumerate(conversations)
        for message in conversation.messages
    ]
    questions = [each.ask for conversation in conversations for each in conversation.questions]
    # Said again in other words by the same speaker, so each has relatives to be reconciled with.
    fresh = [
        {**message, "id": f"new/{i}", "at": START, "content": f"So, {message['content']}"}
        for i, message in enumerate(messages[::50])
    ]
    return messages, questions[::14], fresh


def load(memory: Memory, scope: str, messages: list[dict]) -> None:
    for start in range(0, len(messages), _BATCH):
        memory.scope(scope).observe(messages[start : start + _BATCH])


def beside_mem0(data: Path, folder: Path) -> None:
    messages, questions, fresh = corpus(data)
    MiniLM().embed(["load the model"])
    embedding = milliseconds(MiniLM().embed, [message["content"] for message in messages])
    with Memory(folder) as memory, opened(Mem0) as mem0:
        importing = milliseconds(load, memory, "all", messages)
        report("Bulk import, against the embedder alone", importing / 1000, embedding / 1000, "s")
        mem0.load("all", messages)
        scope = memory.scope("all")
        times = in_turn(
            observe=lambda i: scope.observe(fresh[i]),
            recall=lambda i: scope.recall(questions[i]),
            embed=lambda i: MiniLM().embed([questions[i]]),
            add=lambda i: mem0.add("all", fresh[i]),
            search=lambda i: mem0.search("all", questions[i], 20),
        )
    report("`recall`, against mem0's `search`", times["recall"], times["search"])
    report("`recall`, against embedding the query", times["recall"], times["embed"])
    report("`observe`, against mem0's `add`", times["observe"], times["add"])
    report("the same, 95th percentiles", times["slow observe"], times["slow add"])
    for part, pattern in (("ledger", "ledger*"), ("kept index", "index/**/*")):
        size = sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())
        print(f"The {part} takes {size / len(messages):,.0f} bytes a message.")


def copies(messages: list[dict], count: int) -> Iterator[dict]:
    """LoCoMo over and over. Each round has its own speakers, threads and times."""
    for position, message in zip(range(count), itertools.cycle(messages)):
        lap = position // len(messages)
        yield {
            **message,
            "id": str(position),
            "thread": f"{lap}/{message['thread']}",
            "name": message["name"] + "x" * lap,
            "at": message["at"] - timedelta(days=30 * lap),
        }


class Remembering:
    """Spares the filling of large stores from running a model twice on one input."""

    def __enter__(self) -> None:
        self._real = MiniLM.embed, Judge.verdict, Pointer.pointing
        embed, vectors = MiniLM.embed, {}

        def embed_new(model, texts):
            new = [text for text in texts if text not in vectors]
            vectors.update(zip(new, embed(model, new), strict=True))
            return [vectors[text] for text in texts]

        MiniLM.embed = embed_new
        Judge.verdict, Pointer.pointing = cache(Judge.verdict), cache(Pointer.pointing)

    def __exit__(self, *exception: object) -> None:
        MiniLM.embed, Judge.verdict, Pointer.pointing = self._real


def many_scopes(data: Path, folder: Path) -> None:
    messages, questions, _ = corpus(data)
    with Memory(folder / "alone") as alone, Memory(folder / "crowd") as crowd:
        with Remembering():
            load(alone, "0", messages[:500])
            for number in range(200):
                load(crowd, str(number), messages[:500])
                crowd.scope(str(number)).recall(questions[0])
        times = in_turn(
            crowd=lambda i: crowd.scope(str(i)).recall(questions[i % 11]),
            alone=lambda i: alone.scope("0").recall(questions[i % 11]),
        )
    report("`recall` among 200 scopes of 500, against one alone", times["crowd"], times["alone"])


def large_scope(data: Path, folder: Path) -> None:
    messages, questions, fresh = corpus(data)
    with Memory(folder / "small") as small, Memory(folder / "large") as large:
        with Remembering():
            load(small, "all", list(copies(messages, 10_000)))
            load(large, "all", list(copies(messages, 100_000)))
        times = in_turn(
            small_observe=lambda i: small.scope("all").observe(fresh[i]),
            small_recall=lambda i: small.scope("all").recall(questions[i]),
            large_observe=lambda i: large.scope("all").observe(fresh[i]),
            large_recall=lambda i: large.scope("all").recall(questions[i]),
        )
    for call in ("observe", "recall"):
        what = f"`{call}` at 100,000 messages, against 10,000"
        report(what, times[f"large_{call}"], times[f"small_{call}"])


def peak_memory(data: Path, folder: Path) -> None:
    peaks = []
    for count in (1_000, 10_000):  # the smaller first: the figure is the highest child's so far
        command = ["-m", "benchmarks.speed", str(data), "--import-only", str(count)]
        subprocess.run([sys.executable, *command], check=True)
        peaks.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
    report("Peak memory importing 10,000 messages, against 1,000", peaks[1], peaks[0], "MB")


def import_into_many_scopes(data: Path, folder: Path, count: int) -> None:
    stream = copies(corpus(data)[0], count)
    with Memory(folder) as memory:
        for number in range(count // 100):
            load(memory, str(number), list(itertools.islice(stream, 100)))


def main() -> None:
    parts = {
        "memory": peak_memory,
        "mem0": beside_mem0,
        "scopes": many_scopes,
        "large": large_scope,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--import-only", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    logging.getLogger("mem0").setLevel(logging.ERROR)
    if options.import_only:
        with tempfile.TemporaryDirectory() as folder:
            return import_into_many_scopes(options.data, Path(folder), options.import_only)
    print("| Measure | stilltrue | Other | Ratio |\n|---|---|---|---|")
    for name in (name for name in parts if name in (options.parts or parts)):
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options.data, Path(folder))
    return None


if __name__ == "__main__":
    main()
