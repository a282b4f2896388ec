"""How long a push takes: `python -m benchmarks.fleet`, from the repository's root. Needs Mosquitto.

The nodes run the real agent, store and matcher on threads of this process, without cameras. The time runs from
reading the gallery file to the last verified receipt.
"""

import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import msgspec

from gaitlab.fleet import membership, overview, rollout
from gaitlab.fleet.console import Console
from gaitnode.agent.agent import Agent
from gaitnode.config import load_config
from gaitnode.fleet.member import Member
from gaitnode.fleet.store import Store
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.broker import Broker
from gaitnode.service.active import ActiveGallery
from gaitnode.video.camera import Camera
from tests.support.broker import Mosquitto, eventually
from tests.support.nodes import cast_gallery

CASES = ((1, 1000, 10), (200, 100, 30))  # nodes, people, target seconds


def gallery_of(people: int) -> Gallery:
    """Four rendered walks, under each of many names."""
    walks = cast_gallery("Alice", "Bob").walks
    return Gallery(tuple(msgspec.structs.replace(w, person=f"Person {i}") for i in range(people) for w in walks))


def measure(folder: Path, nodes: int, people: int, target: float) -> None:
    gallery = folder / "site.gallery"
    file.save(gallery_of(people), gallery)
    with Mosquitto(folder) as server, ExitStack() as stack:
        site = membership.found_site(folder / "site", Broker(server.url))
        for name in (f"node{number}" for number in range(nodes)):
            membership.add_node(site, name, "default", folder / f"{name}.toml")
            config = load_config(folder / f"{name}.toml", state_dir=folder / name)
            member = Member.of(config)
            assert member
            store, active = Store(config.state / "galleries", member), ActiveGallery(config, Gallery())
            stack.enter_context(Agent(config, member.topics.broker, Camera("picamera"), active, store))
        console = stack.enter_context(Console(site))
        eventually(lambda: all(node.online for node in overview.status(console)))
        start, cpu = time.monotonic(), time.process_time()
        confirmed = sum(result.state == "confirmed" for result in rollout.push(console, gallery).results(300))
        print(
            f"{people} people ({gallery.stat().st_size / 1e6:.1f} MB): {confirmed} of {nodes} nodes confirmed in"
            f" {time.monotonic() - start:.1f} s (target {target} s), using {time.process_time() - cpu:.1f} s of CPU;"
            f" load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores",
            flush=True,
        )


if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), *case)
