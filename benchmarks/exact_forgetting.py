"""Exact forgetting: does forgetting one message of LoCoMo leave every other as it was?"""

import random
import uuid
from pathlib import Path

from benchmarks import datasets
from benchmarks.systems import StillTrue

_EACH_CONVERSATION = 10


def exact_forgetting(system, data: Path) -> dict[str, float]:
    if not isinstance(system, StillTrue):
        return {}
    chance, forgotten, harmed, mistold = random.Random(0), 0, 0, 0
    for conversation in datasets.locomo(data):
        system.load(name := uuid.uuid4().hex, conversation.messages)
        scope = system.memory.scope(name)
        texts = {each.id: each.text for each in scope.episodes()}
        for id in chance.sample(sorted(texts), _EACH_CONVERSATION):
            preview, result = scope.forget(id, dry_run=True), scope.forget(id)
            del texts[id]
            before, texts = texts, {each.id: each.text for each in scope.episodes()}
            forgotten += 1
            harmed += sum(before.get(key) != texts.get(key) for key in before.keys() | texts.keys())
            mistold += (preview.removed, preview.remaining) != (result.removed, result.remaining)
    return {"forgotten": forgotten, "other messages changed": harmed, "wrong previews": mistold}
