"""Times the inspector's pages at two sizes: python -m benchmarks.inspector [SMALL LARGE]

The store is filled by a cheap route that skips the models and the reconciler: a few sentences
are analysed once, then copied with other names and slightly moved vectors. A memory is one
message and the belief that it states, all in one scope. Pages are fetched over HTTP.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

import httpx
import numpy as np

from stilltrue import Memory
from stilltrue._messages import Message
from stilltrue._models.vectors import unit
from stilltrue._storage.ledger.claims import claim_from_json, claim_to_json
from stilltrue._storage.records import FullClaim, Origin, StoredLink
from stilltrue._write.observe import new_episode
from stilltrue.records import Relation
from stilltrue.ui.addresses import folder_of
from stilltrue.ui.server import Inspector

_SCOPE = "bench"
_NOW = datetime(2025, 6, 2, tzinfo=UTC)
_SPAN = timedelta(days=730)
_NAME = "Torvin"
_SENTENCES = [
    f"I live in {_NAME}.",
    f"I work at {_NAME}.",
    f"{_NAME} works at Tidewater.",
    f"{_NAME} lives in Bergen.",
    f"My favourite band is {_NAME}.",
]
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_MEMORIES_A_NAME = 10
_BATCH = 1000
_REPEATS = 15


def fill(memory: Memory, size: int) -> str:
    """Supersedes a tenth of the beliefs and disputes 2%. Returns one that has two versions."""
    parts, random = memory._parts, np.random.default_rng(0)

    def episode(number: int, text: str):
        at = _NOW - _SPAN * (1 - number / size)
        message = Message(role="user", text=text, at=at, thread=f"thread {number // 50}")
        return new_episode(message, f"m{number}", text, Origin.OBSERVED, at)

    patterns = [episode(0, sentence) for sentence in _SENTENCES]
    look = partial(parts.views.reading, _SCOPE)
    proposals = [parts.interpreter.read([each], look).proposals[each.id][0] for each in patterns]
    for start in range(0, size, _BATCH):
        drafts = []
        for number in range(start, min(size, start + _BATCH)):
            pattern = proposals[number % len(proposals)]
            claim = _renamed(pattern.claim, _name(number // _MEMORIES_A_NAME))
            vector = unit(pattern.encoding + random.normal(0, 0.04, len(pattern.encoding)))
            drafts.append((episode(number, claim.text), claim, vector.astype(np.float32)))
        with parts.transactions.writing(_SCOPE) as transaction:
            added = transaction.add_episodes([(new, vector[None]) for new, _, vector in drafts])
            claims = [
                transaction.add_claim(stored, claim, vector, vector)
                for stored, (_, claim, vector) in zip(added, drafts, strict=True)
            ]
            for relation, first, step in (
                (Relation.SUPERSEDES, 0, 10),
                (Relation.CONTESTS, 1, 100),
            ):
                pairs = zip(claims[first::step], claims[first + 5 :: step], strict=False)
                transaction.link(
                    StoredLink(old.key, new.key, relation, "made up") for old, new in pairs
                )
    return claims[0].id


def _name(number: int) -> str:
    """As long as `_NAME`, so that the quoted span stays right."""
    base = len(_SYLLABLES)
    return "".join(_SYLLABLES[number // base**place % base] for place in range(3)).title()


def _renamed(claim: FullClaim, name: str) -> FullClaim:
    def swap(text: str) -> str:
        return text.replace(_NAME, name).replace(_NAME.lower(), name.lower())

    return claim_from_json(json.loads(swap(json.dumps(claim_to_json(claim)))), claim.message)


def measure(size: int) -> dict[str, float]:
    """Milliseconds by page: a median, except for the first loads."""
    with tempfile.TemporaryDirectory() as folder:
        with Memory(folder, clock=lambda: _NOW) as memory:
            belief = fill(memory, size)
        with (
            Memory(folder, clock=lambda: _NOW) as memory,
            Inspector(memory).in_background() as url,
            httpx.Client(follow_redirects=True, trust_env=False, timeout=None) as client,
        ):
            base = f"{client.get(url).url}{folder_of(_SCOPE)}/"

            def fetch(page: str) -> float:
                began = time.perf_counter()
                client.get(base + page).raise_for_status()
                return 1000 * (time.perf_counter() - began)

            return _timings(memory, fetch, belief, size)


def _timings(memory: Memory, fetch: Callable[[str], float], belief: str, size: int):
    name = _name(7)
    query = f"recall?q=Where does {name} work?"
    times = {"first page, which loads the scope": fetch("beliefs")}
    times["first query, which loads the index"] = fetch(query)
    times["first graph, which reads the names"] = fetch("graph")
    for label, page in {
        "beliefs": "beliefs",
        "beliefs, last page": f"beliefs?page={size}",
        "beliefs by status": "beliefs?status=superseded",
        "beliefs by status and attribute": "beliefs?status=current&attribute=residence",
        "beliefs, searched": f"beliefs?q={name}",
        "one belief": f"belief?id={belief}",
        "review": "review",
        "disputes": "disputes",
        "messages": "messages",
        "messages, searched": f"messages?q={name}",
        "timeline": "timeline",
        "timeline of a matter": f"timeline?q={name}'s job",
        "graph": "graph",
        "a query": query,
    }.items():
        times[label] = median(fetch(page) for _ in range(_REPEATS))

    def after_a_write(number: int) -> float:
        memory.scope(_SCOPE).set("counter", number)
        return fetch("beliefs")

    times["beliefs, after a write"] = median(map(after_a_write, range(_REPEATS)))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=int, nargs="?", default=1_000)
    parser.add_argument("large", type=int, nargs="?", default=100_000)
    options = parser.parse_args()
    if min(options.small, options.large) < 100:
        parser.error("a size is at least 100")
    measure(100)  # compiles the templates and loads the models, which neither size should pay for
    small, large = measure(options.small), measure(options.large)
    print("The stores were filled without the models or the reconciler.\n")
    print(f"| Page | {options.small:,}, ms | {options.large:,}, ms | Ratio |\n|---|---|---|---|")
    for page in small:
        print(
            f"| {page} | {small[page]:.1f} | {large[page]:.1f} | {large[page] / small[page]:.1f} |"
        )


if __name__ == "__main__":
    main()
