import random

import pytest

from benchmarks.crash_phases import PHASES, Migrating
from benchmarks.crashes import Killer


@pytest.mark.parametrize("phase", PHASES)
def test_the_store_is_whole_after_a_kill(phase, tmp_path, request):
    """The checks are each phase's own, and `Killer` runs them after every kill."""
    server = request.getfixturevalue("postgres") if phase is Migrating else None
    Killer(phase, tmp_path, server).kill(random.Random(1 + PHASES.index(phase)))
