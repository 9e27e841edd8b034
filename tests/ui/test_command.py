import signal
import socket
import subprocess
import sys

import httpx
import pytest

from stilltrue.cli import main


def refusal(capsys, *args):
    with pytest.raises(SystemExit) as ended:
        main(["ui", *map(str, args)])
    assert ended.value.code == 1
    return capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_it_prints_a_working_link_and_stops_on_an_interrupt(ana, folder):
    ana.set("seats", 12)
    command = [sys.executable, "-m", "stilltrue.cli", "ui", "--store", str(folder)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background has interrupts ignored, and a child would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = process.stdout.readline().strip()
            page = httpx.get(url, follow_redirects=True, trust_env=False, timeout=60)
            process.send_signal(signal.SIGINT)
            rest, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert ">ana</a>" in page.text
    assert process.returncode == 0
    assert "Traceback" not in errors
    assert url.partition("token=")[2] not in rest + errors


def test_a_missing_store_is_not_made(capsys, folder):
    assert "there is no store" in refusal(capsys, "--store", folder)
    assert not folder.exists()


def test_a_port_in_use_is_named(capsys, memory, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} can't be used" in refusal(capsys, "--store", folder, "--port", port)


def test_a_missing_extra_is_named(capsys, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "needs the 'ui' extra (uvicorn not found)" in refusal(capsys, "--store", folder)
