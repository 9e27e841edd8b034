"""Fills the small disk that is mounted at the given folder, and prints what the store does."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from stilltrue import Memory, StoreError

disk = Path(sys.argv[1])
report = {"statuses": []}


def fill(spare=0):
    (disk / "ballast").unlink(missing_ok=True)
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):  # the disk is full, as intended
            while True:
                ballast.write(bytes(65_536))
        os.truncate(ballast.fileno(), ballast.tell() - spare)


with Memory(disk / "store") as memory:
    ana = memory.scope("ana")
    ana.observe("The spare key is under the mat.")
    ana.recall("spare key")
    ana.observe([f"Is parcel {n} at the depot?" for n in range(40)])
    fill()
    report["statuses"].append(ana.recall("spare key").status)  # the shard has to grow
    fill()
    try:
        ana.observe("Is the gate code 4471? " * 100)
    except StoreError as error:
        report["error"] = str(error)
    for spare in (0, 20_000, 60_000, 100_000, 200_000, 400_000):  # the shard has to be made
        memory._parts.index.close()
        fill(spare)
        report["statuses"].append(ana.recall("spare key").status)
    (disk / "ballast").unlink()
    ana.observe("The bins go out on Tuesday.")
    report["episodes"] = len(list(ana.episodes()))
    report["recalled"] = ana.recall("spare key").text
print(json.dumps(report))
