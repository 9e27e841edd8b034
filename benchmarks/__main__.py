"""Runs the quality benchmarks: python -m benchmarks DATA [MEASURE ...] [--no-peers]"""

import argparse
import json
import logging
from pathlib import Path

from benchmarks import consolidation, memora, retrieval, updates
from benchmarks.systems import Mem0, PlainHybrid, StillTrue, opened

MEASURES = {
    "locomo": retrieval.locomo,
    "chats": retrieval.chats,
    "preferences": retrieval.preferences,
    "world": retrieval.world,
    "updates": updates.updates,
    "write-policy": memora.write_policy,
    "forgetting": memora.forgetting,
    "idle-nights": consolidation.idle_nights,
    "nightly": consolidation.nightly,
    "year": consolidation.year,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public data sets")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"unknown measure: {', '.join(unknown)}")
    logging.getLogger("mem0").setLevel(logging.ERROR)

    systems = [StillTrue] if options.no_peers else [StillTrue, Mem0, PlainHybrid]
    results = {}
    for name in options.measures or MEASURES:
        results[name] = {}
        for system in systems:
            with opened(system) as instance:
                results[name][system.name] = MEASURES[name](instance, options.data)
        print(f"\n| {name} | {' | '.join(results[name])} |\n|{'---|' * (len(systems) + 1)}")
        for row in results[name][StillTrue.name]:
            figures = " | ".join(f"{scores[row]:.3f}" for scores in results[name].values())
            print(f"| {row} | {figures} |", flush=True)
        if options.json:
            options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
