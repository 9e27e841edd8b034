from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue import InputError, Memory
from stilltrue._adapters.state import Transcript, link_thread, thread_scopes


def numbered(*numbers):
    return [{"n": number} for number in numbers]


def test_messages_come_back_exactly_after_reopening(folder):
    messages = [
        {"role": "system", "content": "nul \0, half \ud83d, 日本語, password: hunter2"},
        {"content": [{"type": "image", "size": 2**70}], "tool_calls": None},
    ]
    with Memory(folder) as memory:
        Transcript(memory.scope("ana"), "t").append(messages)
    with Memory(folder) as memory:
        assert Transcript(memory.scope("ana"), "t").read() == messages
        assert memory.scopes() == []


def test_last_replace_and_clear(ana):
    transcript = Transcript(ana, "t")
    transcript.append(numbered(1, 2))
    transcript.append(numbered(3))
    assert transcript.read(last=2) == numbered(2, 3)
    assert transcript.read(last=0) == []
    transcript.replace(numbered(9))
    assert transcript.read() == numbered(9)
    transcript.clear()
    assert transcript.read() == []


def test_scopes_and_threads_are_kept_apart(memory, ana):
    Transcript(ana, "t").append(numbered(1))
    Transcript(memory.scope("bo"), "t").clear()
    assert Transcript(memory.scope("bo"), "t").read() == Transcript(ana, "u").read() == []
    assert Transcript(ana, "t").read() == numbered(1)


@pytest.mark.parametrize("bad", [{"content": object()}, "text"])
def test_a_bad_message_changes_nothing(ana, bad):
    transcript = Transcript(ana, "t")
    transcript.append(numbered(1))
    with pytest.raises(InputError):
        transcript.replace([{"n": 2}, bad])
    assert transcript.read() == numbered(1)


def test_concurrent_batches_stay_whole(ana):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Transcript(ana, "t").append(numbered(n, n)), range(12)))
    read = Transcript(ana, "t").read()
    assert len(read) == 24
    assert read[::2] == read[1::2]


def test_a_thread_links_to_several_scopes(memory):
    for name in ("bo", "ana", "bo"):
        link_thread(memory.scope(name), "t")
    assert thread_scopes(memory, "t") == ["ana", "bo"]
    assert thread_scopes(memory, "other") == []
