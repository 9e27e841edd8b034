import subprocess
import sys
from signal import SIGINT

import pytest

from tests.server.served import ANA, EVERYONE, Served


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One `stilltrue serve`, on a port of its own choosing."""
    folder = tmp_path_factory.mktemp("served")
    tokens = folder / "tokens.toml"
    tokens.write_text(
        f'[[token]]\nsecret = "{EVERYONE}"\nscopes = ["*"]\n'
        f'[[token]]\nsecret = "{ANA}"\nscopes = ["ana"]\nshared = ["team"]\n'
    )
    options = ["--store", folder / "store", "--port", "0", "--tokens", tokens]
    command = [sys.executable, "-m", "stilltrue.cli", "serve", *options, "--allow-host", "mem.test"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Served(process.stdout.readline().strip())
        finally:
            process.send_signal(SIGINT)
    assert process.returncode == 0
