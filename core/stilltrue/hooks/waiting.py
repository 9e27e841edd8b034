"""Events on their way into the store: screened, on disk, one file each, and taken in order."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from stilltrue._arguments import checked_scope
from stilltrue._messages import read_messages
from stilltrue._write.screening import screen
from stilltrue.importers.claude_code import Fixes, from_hook

Message = dict[str, Any]


def keep(folder: str, request: dict[str, Any], fixes: Fixes | None = None) -> list[Message]:
    """Returns the event's messages, once they are durable."""
    scope, said = checked_scope(request["scope"]), from_hook(request["event"], fixes)
    messages = [
        {**raw, "content": text, "at": request["at"]}
        for raw, message in zip(said, read_messages(said), strict=True)
        if (text := screen(message).text)
    ]
    if messages:
        name = f"{request['at']:020.6f}-{uuid.uuid4().hex[:8]}"
        draft = Path(folder, f"{name}.part")
        try:
            with draft.open("w") as file:
                json.dump({"scope": scope, "messages": messages}, file)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(draft.with_suffix(".json"))
        finally:
            draft.unlink(missing_ok=True)
    return messages


def files(folder: str) -> list[Path]:
    return sorted(Path(folder).glob("*.json"))


def read(path: Path) -> tuple[str, list[Message]]:
    event = json.loads(path.read_bytes())
    return event["scope"], event["messages"]
