"""Runs the quality benchmarks: python -m benchmarks DATA [MEASURE ...] [--no-peers]"""

import argparse
import json
import logging
from pathlib import Path

from benchmarks import consolidation, memora, retrieval, updates
from benchmarks.exact_forgetting import exact_forgetting
from benchmarks.implied_changes import implied_changes
from benchmarks.lives import lives
from benchmarks.long_chats import long_chats
from benchmarks.longmemeval import longmemeval
from benchmarks.projects import projects
from benchmarks.real_talk import locomo_beliefs, real_talk
from benchmarks.screening import screening
from benchmarks.short_talks import short_talks
from benchmarks.split import HELD_OUT, PARTS, Options
from benchmarks.systems import Mem0, PlainHybrid, StillTrue, opened

SPLIT_MEASURES = {
    "short-talks": short_talks,
    "lives": lives,
    "implied-changes": implied_changes,
    "real-talk": real_talk,
    "locomo-beliefs": locomo_beliefs,
    "longmemeval": longmemeval,
    "long-chats": long_chats,
    "projects": projects,
}
MEASURES = {
    "locomo": retrieval.locomo,
    "chats": retrieval.chats,
    "preferences": retrieval.preferences,
    "world": retrieval.world,
    "updates": updates.updates,
    "write-policy": memora.write_policy,
    "screening": screening,
    "exact-forgetting": exact_forgetting,
    "forgetting": memora.forgetting,
    **SPLIT_MEASURES,
    "idle-nights": consolidation.idle_nights,
    "nightly": consolidation.nightly,
    "year": consolidation.year,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public data sets")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    split = parser.add_argument_group(f"for {', '.join(SPLIT_MEASURES)}")
    split.add_argument("--part", choices=PARTS, help="run this part alone")
    split.add_argument(
        "--scope",
        type=int,
        action="append",
        metavar="N",
        help="run this scope of each part alone, counting from 0; may be repeated",
    )
    split.add_argument("--errors", action="store_true", help="print the tuning part's errors")
    split.add_argument(
        "--retirements",
        action="store_true",
        help="list the tuning part's superseded and struck beliefs, each with its cause",
    )
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"unknown measure: {', '.join(unknown)}")
    reads = options.errors or options.retirements
    if reads and options.part == HELD_OUT:
        parser.error("the held-out part is for reporting, so its text is never shown")
    if reads or options.part or options.scope:
        if unsplit := set(options.measures) - set(SPLIT_MEASURES):
            parser.error(f"these options don't apply to {', '.join(sorted(unsplit))}")
        options.measures = options.measures or list(SPLIT_MEASURES)
    return options


def main() -> None:
    options = parse_arguments()
    split = Options(
        parts=[options.part] if options.part else PARTS,
        scopes=options.scope or (),
        errors=options.errors,
        retirements=options.retirements,
    )
    logging.getLogger("mem0").setLevel(logging.ERROR)

    systems = [StillTrue] if options.no_peers else [StillTrue, Mem0, PlainHybrid]
    results = {}
    for name in options.measures or MEASURES:
        results[name] = {}
        arguments = (options.data, split) if name in SPLIT_MEASURES else (options.data,)
        for system in systems:
            with opened(system) as instance:
                results[name][system.name] = MEASURES[name](instance, *arguments)
        print(f"\n| {name} | {' | '.join(results[name])} |\n|{'---|' * (len(systems) + 1)}")
        for row in results[name][StillTrue.name]:
            figures = " | ".join(
                f"{scores[row]:.3f}" if row in scores else "n/a"
                for scores in results[name].values()
            )
            print(f"| {row} | {figures} |", flush=True)
        if options.json:
            options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
