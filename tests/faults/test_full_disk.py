import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_a_full_disk_refuses_writes_and_loses_none(tmp_path):
    mount = 'mount -t tmpfs -o size=64m none "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("this system lets no user mount a small private disk")
    script = Path(__file__).with_name("full_disk.py")
    ended = subprocess.run(
        [*on_small_disk, sys.executable, script, tmp_path], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    report = json.loads(ended.stdout)
    assert "disk is full" in report["error"]
    assert "degraded" in report["statuses"]
    assert report["episodes"] == 42
    assert "under the mat" in report["recalled"]
