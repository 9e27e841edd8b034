"""One thread of LangChain messages, written through to long-term memory."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict
from pydantic_core import to_jsonable_python

from langchain_memory.messages import spoken
from stilltrue import Scope
from stilltrue._adapters.state import Transcript
from stilltrue._adapters.turns import observe_new


class ChatTranscript:
    def __init__(self, scope: Scope, thread: str) -> None:
        # Another framework may use the same thread, with messages of another shape.
        self._transcript = Transcript(scope, f"langchain:{thread}")
        self._scope = scope
        self._thread = thread

    def read(self, last: int | None = None) -> list[BaseMessage]:
        return messages_from_dict(self._transcript.read(last))

    def append(self, messages: Sequence[BaseMessage]) -> None:
        # An artifact or a parsed reply may be any object.
        records = to_jsonable_python(
            [message_to_dict(message) for message in messages], bytes_mode="base64", fallback=repr
        )
        observe_new(self._scope, spoken(messages), self._thread)
        self._transcript.append(records)

    def clear(self) -> None:
        self._transcript.clear()
