"""Screening: what it takes from ordinary talk, and how its time grows on hostile text."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import datasets
from benchmarks.systems import Peer
from stilltrue import Memory, Policy

# Each is repeated to fill a message. They start what some pattern looks for, and never finish it.
_HOSTILE = (
    *("password ", "password=", "password for a ", 'password:"', "passphrase is the ", "密码是"),
    *("pin=aB1aB1aB1aB1aB1aB1aB1aB1", "a is my password. ", "://a:", "curl -u ", "Cookie: a=b;"),
    *("-----BEGIN PRIVATE KEY-----", "eyJaaaaaaaa.", "sk-", "Bearer ", "4111 ", "a", " a", "`"),
    *("<think>", "<system-reminder>x", "Sender (untrusted):\n{", "<memory>\n- a"),
    *(". don't remember ", "please don't save that I ", "，不要记了"),
)


def screening(system, data: Path, longest: int = 1_000_000) -> dict[str, float]:
    if isinstance(system, Peer):
        return {}
    seen: list[str] = []
    # The veto is shown what screening leaves. It drops that, so no model runs.
    policy = Policy(veto=lambda message: seen.append(message.text) or True)
    chats = {
        "LoCoMo": [chat.messages for chat in datasets.locomo(data)],
        "MSC": [chat["messages"] for chat in datasets.json_lines(data / "msc" / "chats.jsonl")],
    }
    figures = {}
    with TemporaryDirectory() as folder, Memory(folder, policy=policy) as memory:
        scope = memory.scope("screening")
        for name, messages in chats.items():
            texts = [message["content"] for chat in messages for message in chat]
            seen.clear()
            reasons = [decision.reason for decision in scope.observe(texts).decisions]
            passed = [text for text, why in zip(texts, reasons, strict=True) if why == "vetoed"]
            figures |= {
                f"{name}: messages": len(texts),
                f"{name}: redacted or cut": sum(map(str.__ne__, passed, seen)),
                f"{name}: dropped as filler": reasons.count("filler"),
                f"{name}: dropped otherwise": len(texts) - len(passed) - reasons.count("filler"),
            }
        prose = _seconds(scope, " ".join(texts[:1000]), longest)
        times = [[_seconds(scope, unit, longest // n) for n in (10, 1)] for unit in _HOSTILE]
    return figures | {
        "hostile: worst time at ten times the length": max(long / short for short, long in times),
        "hostile: worst time over that of prose": max(long for _, long in times) / prose,
    }


def _seconds(scope, unit: str, length: int) -> float:
    text = (unit * (length // len(unit) + 1))[:length]
    started = time.process_time()
    scope.observe(text)
    return time.process_time() - started
