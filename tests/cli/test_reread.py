import json

from stilltrue import Memory
from tests import readers
from tests.compatibility import released


def test_doctor_says_when_it_would_help(run, store):
    released.copy_to_folder(store)
    doctor = run("doctor", "--store", store)
    assert doctor.code == 0 and "stilltrue reread" in doctor.out
    assert run("reread", "--store", store, "--dry-run").out.startswith("Dry run of")
    assert "stilltrue reread" in run("doctor", "--store", store).out
    done = json.loads(run("reread", "--store", store, "--scope", "ana", "--json").out)
    assert done["messages"] == len(released.ANSWERS["messages"])
    assert "reread" not in run("doctor", "--store", store).out.replace(str(store), "")
    assert run("reread", "--store", store).out.startswith("Nothing to do")


def test_it_replaces_an_applications_reader_only_when_told(run, store):
    with Memory(store, reader=readers.whole_messages()) as memory:
        memory.scope("ana").observe("Why is the sky blue?")
    refused = run("reread", "--store", store)
    assert refused.code == 1 and "'splitter'" in refused.err and "--switch" in refused.err
    assert "sky" in run("reread", "--store", store, "--dry-run").out
    assert run("reread", "--store", store, "--switch").out.endswith("1 removed.\n")
    assert "no scope 'anna'" in run("reread", "--store", store, "--scope", "anna").err
