"""How long a push takes: `python -m benchmarks.fleet`, from the repository's root. Needs Mosquitto.

The nodes run the real broker client, store and matcher without cameras, all on this machine. The time runs from
reading the gallery file to the last verified receipt.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import msgspec

from gaitlab.fleet import membership, overview, rollout
from gaitlab.fleet.connection import Connection
from gaitnode.config import load_config
from gaitnode.fleet.store import Store
from gaitnode.gallery import file
from gaitnode.gallery.active import ActiveGallery
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.broker import Broker
from gaitnode.node.client import BrokerClient
from gaitnode.video.camera import Camera
from tests.support.broker import Mosquitto
from tests.support.nodes import cast_gallery

CASES = ((1, 1000, 10), (200, 100, 30))  # nodes, people, target seconds
NODES_IN_A_PROCESS = 25


def gallery_of(people: int) -> Gallery:
    """Four rendered walks, under each of many names."""
    walks = cast_gallery("Alice", "Bob").walks
    return Gallery(tuple(msgspec.structs.replace(w, person=f"Person {i}") for i in range(people) for w in walks))


def host(configs: list[Path], done: threading.Event) -> float:
    """Run these nodes until `done`. Returns the CPU seconds that they used once started."""
    sys.setswitchinterval(0.1)  # or the threads spend more on waking for Python's lock than on their work
    with ExitStack() as stack:
        for path in configs:
            config = load_config(path, state_dir=path.with_suffix(""))
            store, active = Store.of(config), ActiveGallery(Gallery())
            assert store
            stack.enter_context(BrokerClient(config, store.member.topics.broker, Camera("picamera"), active, store))
        start = time.process_time()
        done.wait()
        return time.process_time() - start


def measure(folder: Path, nodes: int, people: int, target: float) -> None:
    gallery, configs = folder / "site.gallery", [folder / f"node{number}.toml" for number in range(nodes)]
    file.save(gallery_of(people), gallery)
    shares = [configs[first : first + NODES_IN_A_PROCESS] for first in range(0, nodes, NODES_IN_A_PROCESS)]
    spawn = multiprocessing.get_context("spawn")
    with Mosquitto(folder) as server, spawn.Manager() as manager, spawn.Pool(len(shares)) as pool:
        site, done = membership.found_site(folder / "site", Broker(server.url)), manager.Event()
        for config in configs:
            membership.add_node(site, config.stem, "default", config)
        hosts = pool.starmap_async(host, [(share, done) for share in shares], chunksize=1)
        with Connection(site) as connection:
            while not all(node.online for node in overview.status(connection)):
                time.sleep(1)
                if hosts.ready():
                    hosts.get()
            start = time.monotonic()
            confirmed = sum(result.state == "confirmed" for result in rollout.push(connection, gallery).results(300))
            seconds = time.monotonic() - start
        done.set()
        print(
            f"{people} people ({gallery.stat().st_size / 1e6:.1f} MB): {confirmed} of {nodes} nodes confirmed in"
            f" {seconds:.1f} s (target {target} s), using {sum(hosts.get()):.1f} s of CPU between them",
            flush=True,
        )


if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), *case)
