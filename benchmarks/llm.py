"""The lives with an LLM: python -m benchmarks.llm DATA [--url BASE_URL --model MODEL]

The LLM reads each day's talk when it is said. The chatter in between is stored without it. With no
model, the recorded replies are scored. A key is read from LLM_API_KEY.
"""

import argparse
import hashlib
import json
import os
import tempfile
from contextlib import closing
from datetime import timedelta
from itertools import groupby
from pathlib import Path

from benchmarks import datasets
from benchmarks.lives import lives
from benchmarks.split import PARTS, Options
from benchmarks.systems import StillTrue
from stilltrue import Memory
from stilltrue.llm import LLM, OpenAICompatible


class WithLLM(StillTrue):
    """A second `Memory` on the same folder writes what the LLM is to read."""

    def __init__(self, folder: str, llm: LLM) -> None:
        super().__init__(folder)
        self._reading = Memory(folder, llm=llm, clock=lambda: self.now)

    def load(self, scope: str, messages: list[dict]) -> None:
        in_days = sorted(messages, key=lambda m: (m["at"].date(), not m["id"].isdigit(), m["at"]))
        for thread, run in groupby(in_days, lambda message: message["thread"]):
            said = list(run)
            self.now = said[-1]["at"]
            (self._reading if thread.isdigit() else self.memory).scope(scope).observe(said)
            self._reading.flush()
        self.now = max(message["at"] for message in messages) + timedelta(hours=1)

    def close(self) -> None:
        self._reading.close()
        super().close()


class NotRecordedError(LookupError):
    """The prompt has changed since the recording, which then has to be made again."""


class Recorded:
    """Keeps the replies by their prompts' hashes, so that a run can be resumed or scored again."""

    def __init__(self, llm: LLM | None, path: Path) -> None:
        self._llm, self._path = llm, path
        lines = datasets.json_lines(path) if path.exists() else []
        self._replies = {line["prompt"]: line["reply"] for line in lines}

    def __call__(self, prompt: str, schema: dict) -> str:
        key = hashlib.sha256(prompt.encode()).hexdigest()[:16]
        if key not in self._replies:
            if self._llm is None:
                raise NotRecordedError
            self._replies[key] = reply = self._llm(prompt, schema)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"prompt": key, "reply": reply}, ensure_ascii=False) + "\n")
        return self._replies[key]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public data sets")
    parser.add_argument("--url", help="an OpenAI-compatible server")
    parser.add_argument("--model")
    parser.add_argument("--replies", type=Path, help="keep the replies here, and reuse them")
    parser.add_argument("--part", choices=PARTS)
    parser.add_argument("--errors", action="store_true", help="print the tuning part's errors")
    options = parser.parse_args()
    if bool(options.url) != bool(options.model) or (options.url and not options.replies):
        parser.error("give --url, --model and --replies together")

    key = os.environ.get("LLM_API_KEY")
    model = options.url and OpenAICompatible(options.model, base_url=options.url, api_key=key)
    llm = Recorded(model, options.replies or datasets.CASES / "lives_replies.jsonl")
    chosen = Options([options.part] if options.part else PARTS, errors=options.errors)
    with tempfile.TemporaryDirectory() as folder, closing(WithLLM(folder, llm)) as system:
        figures = {name: f"{n:.3f}" for name, n in lives(system, options.data, chosen).items()}
        for name, figure in (figures | dict(system.memory.stats().counters)).items():
            print(f"| {name} | {figure} |")


if __name__ == "__main__":
    main()
