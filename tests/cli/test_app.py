import subprocess
import sys
from importlib.metadata import version


def test_version(run):
    result = run("--version")
    assert (result.code, result.out) == (0, f"stilltrue {version('stilltrue')}\n")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "stilltrue.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "recall" in result.stdout
    assert "typer" in loaded
    assert not loaded & {"sqlalchemy", "numpy", "fastembed", "qdrant_edge", "tiktoken"}
