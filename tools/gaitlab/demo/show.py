"""The demo: synthetic walkers, enrolled and then recognised by a real node, over a real broker."""

import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from gaitlab.demo.broker import embedded_broker
from gaitlab.demo.walkers import CAST, render, write_video
from gaitlab.enrol import enrol_folder
from gaitnode.event import WalkEvent
from gaitnode.gallery import file
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Connected, Link
from gaitnode.mqtt.topics import NodeTopics

ENROLLED = ("Alice", "Bob", "Carol")
PASSING = ("Alice", "Bob", "Erin")


def run_demo() -> None:
    with tempfile.TemporaryDirectory() as name, embedded_broker() as url, Link(Broker(url), "demo") as link:
        folder = Path(name)
        for person in ENROLLED:
            (folder / "people" / person).mkdir(parents=True)
            write_video(folder / "people" / person / "walks.mp4", render([CAST[person]] * 2))
        file.save(enrol_folder(folder / "people"), folder / "site.gallery")
        write_video(folder / "hall.mp4", render([CAST[person] for person in PASSING], seed=1))
        flags = ["--source", "hall.mp4", "--gallery", "site.gallery", "--id", "hall", "--state-dir", "."]
        with subprocess.Popen([sys.executable, "-m", "gaitnode", "run", "--broker", url, *flags], cwd=folder) as node:
            while (news := link.receive(0.5)) or node.poll() is None:
                if isinstance(news, Connected):
                    link.subscribe([NodeTopics(Broker(url), "hall").walk])
                elif news:
                    print(news.topic, msgspec.json.decode(news.payload, type=WalkEvent).summary(), flush=True)
    print("Synthetic walkers show that the parts work together. They are no evidence of accuracy.")
