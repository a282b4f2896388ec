import json
import select
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from tests.support.events import walk_event
from tests.support.waiting import eventually


def test_status_shows_every_node_and_treats_the_brokers_text_as_text(fleet, heard):
    fleet.add("off")
    with fleet.node("hall") as hall:
        hall.walk("Alice", seed=7)
        health = heard.first("gait/hall/health", lambda health: health["last_walk"])
        odd = {"reasons": {"rare": 1, "[red]x": 5}, "problems": ["\x1b[2Jgone"]}
        heard.publish("gait/loose/health", msgspec.json.encode(health | odd), retained=True)
        heard.publish("gait/off/health", b"\xff", retained=True)
        rows, table = fleet.status(), fleet.run("status")
    assert [(row["node"], row["online"], row["camera"], row["gallery"]) for row in rows.values()] == [
        ("hall", True, "ok", "none pushed"),
        ("loose", False, "ok", "unmanaged"),
        ("off", False, None, "none pushed"),
    ]
    assert (rows["hall"]["last_walk"], rows["loose"]["unclear_reason"]) == (health["last_walk"], "[red]x")
    assert "[red]x" in table
    assert "loose: \\u001b[2Jgone" in table


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_watch_skips_rubbish_and_believes_the_topic(fleet, heard, flags):
    command = [Path(sys.executable).with_name("gaitlab"), "fleet", "watch", "--site", fleet.site.folder, *flags]
    walk = json.loads(msgspec.json.encode(walk_event("Zoë [b]", node="hall"))) | {"time": "0001-01-01T00:00:00"}
    heard.publish("gait/door/walk", b"rubbish", retained=True)
    heard.publish("gait/gate/walk", msgspec.json.encode(walk), retained=True)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as watch:
        try:
            eventually(lambda: select.select([watch.stdout], [], [], 0)[0])
            shown = watch.stdout.readline()
        finally:
            watch.terminate()
    assert json.loads(shown) == walk | {"node": "gate"} if flags else "gate  Zoë [b] (confidence 99%)" in shown
