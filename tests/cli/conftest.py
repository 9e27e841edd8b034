from dataclasses import dataclass

import pytest

from stilltrue.cli import main


@dataclass
class Result:
    code: object
    out: str
    err: str


@pytest.fixture
def run(capsys):
    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        return Result(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def import_text(run, store, tmp_path):
    def import_text(text, *options):
        path = tmp_path / "chat.csv"
        path.write_text(text, encoding="utf-8")
        return run("import", path, "--scope", "ana", "--store", store, *options)

    return import_text


@pytest.fixture
def recall(run, store):
    return lambda query, *options: run(
        "recall", query, "--scope", "ana", "--store", store, *options
    )
