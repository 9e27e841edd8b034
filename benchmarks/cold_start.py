"""A new process's first recall, and scopes side by side: python -m benchmarks.cold_start DATA

LoCoMo is observed once. The stores are then filled with copies of its export, each with ids,
speakers, threads and times of its own, which spares them the reader.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks import datasets
from benchmarks.speed import Remembering, corpus, load, milliseconds, report
from benchmarks.systems import open_mem0
from stilltrue import Memory, Scope

_PROCESSES = 5
_IDLE_RECALLS = 300
_CHILD = """
import json, sys, time
began = time.perf_counter()
{opening}
opened = time.perf_counter()
assert {recalling}
ready = time.perf_counter()
peak = int(dict(line.split(":") for line in open("/proc/self/status"))["VmHWM"].split()[0])
print(json.dumps([1000 * (ready - opened), 1000 * (ready - began), peak / 1024]))
{closing}
"""
_OURS = _CHILD.format(
    opening="from stilltrue import Memory; memory = Memory(sys.argv[1])",
    recalling="memory.scope('all').recall(sys.argv[2]).status == 'ok'",
    closing="memory.close()",
)
_MEM0 = _CHILD.format(
    opening="from benchmarks.systems import open_mem0; memory = open_mem0(sys.argv[1])",
    recalling="memory.search(sys.argv[2], filters={'user_id': 'all'}, top_k=20)['results']",
    closing="memory.vector_store.client.close()",
)
_FIGURES = (("first recall", "ms"), ("import, open and first recall", "ms"), ("peak memory", "MB"))


def copies(records: list[dict]) -> Iterator[dict]:
    for lap in count():
        for record in records:
            at = datetime.fromisoformat(record["at"]) - timedelta(days=30 * lap)
            claims = [
                {
                    **claim,
                    **{name: f"{lap}/{claim[name]}" for name in ("id", "belief")},
                    "links": [{**e, "earlier": f"{lap}/{e['earlier']}"} for e in claim["links"]],
                }
                for claim in record["claims"]
            ]
            yield {
                **record,
                **{name: f"{lap}/{record[name]}" for name in ("id", "thread")},
                "name": record["name"] + "x" * lap,
                "at": at.isoformat(),
                "claims": claims,
                "decisions": [],
            }


def first_recalls(program: str, stores: dict[int, Path], questions: list[str]) -> dict[int, list]:
    """The medians of each store's figures. The stores take turns, so that noise hits them alike."""
    runs: dict[int, list] = {size: [] for size in stores}
    for question in questions[:_PROCESSES]:
        for size, folder in stores.items():
            command = [sys.executable, "-c", program, str(folder), question]
            ended = subprocess.run(command, stdout=subprocess.PIPE, check=True)
            runs[size].append(json.loads(ended.stdout))
    return {size: list(map(median, zip(*own, strict=True))) for size, own in runs.items()}


def compare(system: str, figures: dict[int, list]) -> None:
    least, *larger = figures
    for position, (what, unit) in enumerate(_FIGURES):
        for size in larger:
            pair = figures[size][position], figures[least][position]
            report(f"{system}: {what} at {size:,} messages, against {least:,}", *pair, unit)


def recalls_during(work: Callable[[], object], scope: Scope, questions: list[str]) -> list[float]:
    times, asked = [], cycle(questions)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            times.append(milliseconds(scope.recall, next(asked)))
        running.result()
    return times


def side_by_side(folder: Path, records: list[dict], size: int, questions: list[str]) -> None:
    """A small scope's recalls, while another thread works on another scope."""
    times: dict[str, list[float]] = {"idle": [], "first recalled from": []}
    for turn, question in enumerate(questions[:_PROCESSES], 1):
        with Memory(folder) as memory:
            small, large = memory.scope("small"), memory.scope("all")
            small.load(records[:size])
            asked = islice(cycle(questions), 20 + _IDLE_RECALLS // _PROCESSES)
            times["idle"] += [milliseconds(small.recall, each) for each in asked][20:]
            opening = partial(large.recall, question)
            times["first recalled from"] += recalls_during(opening, small, questions)
            if turn == _PROCESSES:
                loading = partial(memory.scope("new").load, records[: 4 * size])
                times["filled by `load`"] = recalls_during(loading, small, questions)
                times["erased"] = recalls_during(large.erase, small, questions)
    slowest = {
        when: quantiles(each * 2, n=100, method="inclusive")[-1] for when, each in times.items()
    }
    for when in list(times)[1:]:
        what = f"99th percentile of {len(times[when])} recalls while another scope is {when}"
        report(f"{what}, against idle", slowest[when], slowest["idle"])


def run(data: Path, folder: Path, sizes: list[int], *, with_mem0: bool) -> None:
    messages, _, _ = corpus(data)
    messages = messages[: sizes[1]]
    # About the first conversation, which every store holds.
    questions = [each.ask for each in datasets.locomo(data)[0].questions]
    stores = {size: folder / str(size) for size in sizes}
    with Remembering():
        with Memory(folder / "read") as memory:
            load(memory, "all", messages)
            records = [each for each in memory.scope("all").export() if each["type"] == "episode"]
        for size, store in stores.items():
            with Memory(store) as memory:
                memory.scope("all").load(islice(copies(records), size))
    compare("stilltrue", first_recalls(_OURS, stores, questions))
    side_by_side(stores[sizes[-1]], records, sizes[0], questions)
    if with_mem0:
        stores = {size: folder / f"mem0-{size}" for size in sizes[:2]}
        for size, store in stores.items():
            mem0 = open_mem0(str(store))
            for message in messages[:size]:
                mem0.add(f"{message['name']}: {message['content']}", user_id="all", infer=False)
            mem0.vector_store.client.close()
        compare("mem0", first_recalls(_MEM0, stores, questions[:3]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs=3, default=[500, 5_882, 100_000])
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    logging.getLogger("mem0").setLevel(logging.ERROR)
    print("| Measure | This | Against | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        run(options.data, Path(folder), options.sizes, with_mem0=not options.no_peers)


if __name__ == "__main__":
    main()
