"""The demo: synthetic walkers are enrolled, pushed to a real node, recognised, and one is forgotten."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitlab.demo.broker import embedded_broker
from gaitlab.enrolment.enrol import enrol_folder
from gaitlab.fleet import erasure, membership, overview, rollout
from gaitlab.fleet.connection import Connection
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.mqtt.broker import Broker

NODE = "hall"
ENROLLED = ("Alice", "Bob", "Carol")
FORGOTTEN, STRANGER = "Alice", "Erin"
PASSING = (FORGOTTEN, "Bob", STRANGER, FORGOTTEN)
_PATIENCE = 60.0  # seconds


def run_demo(say: Callable[[str], None], show_results: Callable[[Iterator[rollout.Result]], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="gait-demo-") as name, embedded_broker() as url:
        folder = Path(name)
        say(f"Rendering and enrolling {', '.join(ENROLLED)}. {STRANGER} stays a stranger.")
        gallery, video = _enrol(folder), folder / "hall.mp4"
        write_video(video, render([CAST[person] for person in PASSING], seed=1))
        site = membership.found_site(folder / "site", Broker(url))
        membership.add_node(site, NODE, "default", folder / "node.toml")
        with Connection(site) as watcher, Connection(site) as operator:
            say(f"\nPushing the gallery, signed and encrypted, through a broker at {url}, and starting a node.")
            walks = overview.walks(watcher, _PATIENCE)
            pushing = rollout.push(operator, gallery)
            with _node(folder, video):
                show_results(pushing.results(_PATIENCE))
                say("\nThe node now watches a video in real time.")
                for number, person in enumerate(PASSING):
                    if not (event := next(walks, None)):
                        raise GaitError(f"the node did not report {person}'s walk")
                    say(f"{person + ' walks by:':<16} {watcher.topics(NODE).walk}  {event.summary()}")
                    if number == 0:
                        say(f"\nForgetting {FORGOTTEN}, who will come by again.")
                        erasure.forget_here(site, FORGOTTEN)
                        show_results(erasure.forget_everywhere(operator, FORGOTTEN).results(_PATIENCE))
                        say("")
    say("\nSynthetic walkers show that the parts work together. They are no evidence of accuracy.")


def _enrol(folder: Path) -> Path:
    for person in ENROLLED:
        (folder / "people" / person).mkdir(parents=True)
        for seed in (0, 2):
            write_video(folder / "people" / person / f"{seed}.mp4", render([CAST[person]], seed=seed))
    file.save(enrol_folder(folder / "people"), folder / "site.gallery")
    return folder / "site.gallery"


@contextmanager
def _node(folder: Path, video: Path) -> Iterator[None]:
    flags = ["--config", str(folder / "node.toml"), "--source", str(video), "--state-dir", str(folder / "state")]
    with (
        (folder / "node.log").open("w+") as log,
        subprocess.Popen([sys.executable, "-m", "gaitnode", "run", *flags], stderr=log) as node,
    ):
        try:
            yield
        except GaitError as error:
            raise GaitError(f"{error}\nThe node's log:\n{Path(log.name).read_text()}") from error
        finally:
            node.terminate()
