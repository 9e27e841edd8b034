"""Kills a process at random moments of its work, and checks the store after each kill.

Run it as `python -m benchmarks.crashes`. It exits with 1 if any check fails.
"""

import argparse
import logging
import multiprocessing
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks.crash_phases import PHASES, Migrating, Phase, Place
from tests.storage.postgres_server import PostgresServer, find_programs


def run(phase: Phase, delay: float | None) -> tuple[bool, float]:
    """Works in a child, kills it after `delay`, and checks. Returns whether it died, and when."""
    phase.prepare()
    context = multiprocessing.get_context("fork")
    heard, told = context.Pipe(duplex=False)

    def work() -> None:
        told.send(None)
        phase.work(told.send)

    child = context.Process(target=work)
    child.start()
    told.close()
    with heard, closing(child):
        heard.recv()
        began = time.monotonic()
        child.join(delay)
        child.kill()
        child.join()
        took, code = time.monotonic() - began, child.exitcode
        acknowledged = []
        try:
            while True:
                acknowledged.append(heard.recv())
        except EOFError:
            assert code in (0, -signal.SIGKILL), f"the work failed by itself, with {code}"
    phase.check(acknowledged)
    return code != 0, took


class Killer:
    """Each kill has a new store. The first run is left alone, to learn how long the work takes."""

    def __init__(self, kind: type[Phase], folder: Path, server: PostgresServer | None) -> None:
        self._kind, self._folder, self._server = kind, folder, server
        self._span = run(self._new(), None)[1]

    def kill(self, chance: random.Random) -> None:
        """A kill that comes after the work has ended doesn't count."""
        while True:
            died, took = run(self._new(), chance.uniform(0, self._span))
            if died:
                return
            self._span = min(self._span, took)

    def _new(self) -> Phase:
        folder = Path(tempfile.mkdtemp(dir=self._folder)) / "store"
        return self._kind(Place(folder, self._server and self._server.emptied_database()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("stilltrue").setLevel(logging.ERROR)  # the outages are staged
    chance = random.Random(options.seed)
    kills: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ledgers: dict[str, PostgresServer | None] = {"SQLite": None}
        if programs := find_programs():
            ledgers["PostgreSQL"] = stack.enter_context(closing(PostgresServer(programs)))
        else:
            print("PostgreSQL is not installed, so its phases are left out.")
        killers = {
            f"{kind.__name__.lower()} on {ledger}": Killer(kind, folder, server)
            for kind in PHASES
            for ledger, server in ledgers.items()
            if server or kind is not Migrating
        }
        for name in islice(cycle(killers), options.kills):
            kills[name] += 1
            try:
                killers[name].kill(chance)
            except Exception as error:
                failures[name] += 1
                print(f"{name}: {error!r}")
    print("| Phase | Kills | Failed checks |\n|---|---|---|")
    for name, count in kills.items():
        print(f"| {name} | {count} | {failures[name]} |")
    print(f"| all | {kills.total()} | {failures.total()} |")
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
