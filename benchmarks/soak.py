"""A day of frames through a node, with faults: `python -m benchmarks.soak`, from the repository's root.

The daemon runs in a process of its own, between an MJPEG camera and a Mosquitto on loopback. The camera sends each
frame as soon as the node has taken an earlier one. Exits non-zero on a crash, a lost event or growth. Needs Linux.
"""

import argparse
import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from multiprocessing.synchronize import Semaphore
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.arrays import Image
from gaitnode.config import Config, load_config
from gaitnode.gallery import file
from gaitnode.node import daemon
from gaitnode.node.service import start_journal
from gaitnode.video.camera import Camera
from gaitnode.video.feeds import READ_TIMEOUT
from gaitnode.video.frame import Frame
from gaitnode.video.freeze import FROZEN_AFTER
from tests.support.broker import Listener, Mosquitto
from tests.support.cameras import HttpCamera
from tests.support.nodes import cast_gallery
from tests.support.waiting import eventually

FPS, SIZE = 10, (160, 120)
ENROLLED = ("Alice", "Bob", "Carol")
WALK_EVERY = 240  # seconds of video
LAP_HOURS = 2  # of video; each lap has every fault once
LEAST_LAPS = 3
WARM_UP = 1 / 3  # of the laps
ALLOWED_MEGABYTES = 4.0  # the allocator's own drift
IN_FLIGHT = 4  # frames; fewer than the node's backlog holds
PATIENCE = 0.5  # seconds after which the camera sends the next frame anyway
SLOWEST_FPS = FPS / 2  # a node that takes frames slower than this has hung
WALKS, HEALTH = "gait/soak/walk", "gait/soak/health"


class Failure(Exception):
    """The node did not hold up."""


class Footprint(NamedTuple):
    megabytes: float
    threads: int
    handles: int

    @classmethod
    def of(cls, pid: int) -> "Footprint":
        process = Path("/proc", str(pid))
        pages = int((process / "statm").read_text().split()[1])
        threads, handles = (len(list((process / folder).iterdir())) for folder in ("task", "fd"))
        return cls(round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, 1), threads, handles)


def run_node(config: Config, taken: Semaphore) -> None:
    class PacingCamera(Camera):
        def skip_to(self, wanted: float) -> None:
            """Nothing is skipped: the sender waits for each frame to be taken."""

        def read(self, timeout: float) -> Frame | None:
            if frame := super().read(timeout):
                taken.release()
            return frame

    start_journal(config.secrets)
    daemon.serve(config, PacingCamera(config.camera.source, fps=FPS), threading.Event(), print)


def empty_room(size: tuple[int, int]) -> list[Image]:
    return [frame.luma for frame in render([], size=size, fps=FPS)]


class Rig:
    """The node, its camera and broker, and a subscriber."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.walks = 0  # shown so far
        self._room = empty_room(SIZE)
        self._broker = stack.enter_context(Mosquitto(folder))
        self._listeners = [Listener(self._broker.url).__enter__()]
        stack.callback(lambda: self._listeners[-1].__exit__())
        self._camera = stack.enter_context(HttpCamera([], fps=10**6))
        self._show([])
        gallery = folder / "site.gallery"
        file.save(cast_gallery(*ENROLLED), gallery)
        config = load_config(
            source=self._camera.url, broker=self._broker.url, node_id="soak", state_dir=folder, gallery=gallery
        )
        context = multiprocessing.get_context("spawn")
        self._taken = context.Semaphore(IN_FLIGHT)
        self._node = context.Process(target=run_node, args=(config, self._taken))
        self._node.start()
        stack.callback(self._node.kill)
        assert self._node.pid
        self.pid = self._node.pid

    def carry_on(self, seconds: float) -> None:
        """An empty room, with a walker at the end of every few minutes."""
        count = max(1, round(seconds / WALK_EVERY))
        for _ in range(count):
            name = list(CAST)[self.walks % len(CAST)]
            walk = [frame.luma for frame in render([CAST[name]], seed=self.walks + 1, size=SIZE, fps=FPS)]
            self._play(self._empty(seconds / count - len(walk) / FPS - 3) + walk + self._empty(3))
            self.walks += 1

    def camera_drops(self) -> None:
        self._camera.__exit__()
        time.sleep(1)
        self._camera.__enter__()

    def camera_stalls(self) -> None:
        time.sleep(READ_TIMEOUT + 1)

    def camera_freezes(self) -> None:
        for _ in range(round(FROZEN_AFTER) + 2):
            self._play(self._room[:1] * FPS)
            time.sleep(1)

    def camera_changes_size(self) -> None:
        self._play(empty_room((320, 240)) * 5)

    def light_goes_out(self) -> None:
        self._play([picture // 3 for picture in self._empty(5)])

    def broker_restarts(self) -> None:
        """Two people walk by meanwhile."""
        self.settle()
        self._listeners[-1].__exit__()
        self._broker.stop()
        self.carry_on(20)
        self.carry_on(20)
        time.sleep(2)  # long enough for the events to go to disk
        # The broker keeps nothing for absent subscribers, so the node must not get back before ours.
        os.kill(self.pid, signal.SIGSTOP)
        self._broker.start()
        self._listeners.append(Listener(self._broker.url).__enter__())
        os.kill(self.pid, signal.SIGCONT)

    def verdicts(self) -> list[str]:
        """One for each event received. QoS 1 may deliver an event twice."""
        events = {event["id"]: event for listener in self._listeners for event in listener.json(WALKS)}
        return [event["verdict"] for event in events.values()]

    def settle(self) -> None:
        """Wait until every event that the node has made has arrived, and there are as many as there were walks."""

        def complete() -> bool:
            self._play(self._empty(1))
            made = [sum(health["verdicts"].values()) for health in self._listeners[-1].json(HEALTH)]
            return bool(made) and made[-1] == len(self.verdicts()) >= self.walks

        try:
            eventually(complete)
        except AssertionError:
            health = self._listeners[-1].json(HEALTH)[-1:]
            raise Failure(f"{self.walks} walks gave {len(self.verdicts())} events; health: {health}") from None

    def _empty(self, seconds: float) -> list[Image]:
        return list(itertools.islice(itertools.cycle(self._room), round(seconds * FPS)))

    def _play(self, pictures: list[Image]) -> None:
        deadline, shown = time.monotonic() + 60 + len(pictures) / SLOWEST_FPS, self._show(pictures)
        while not shown.wait(1):
            if not self._node.is_alive():
                raise Failure(f"the node crashed, with exit status {self._node.exitcode}")
            if time.monotonic() > deadline:
                raise Failure("the node has stopped taking frames")

    def _show(self, pictures: Iterable[Image]) -> threading.Event:
        shown = threading.Event()

        def paced() -> Iterator[Image | None]:
            for picture in pictures:
                self._taken.acquire(timeout=PATIENCE)
                yield picture
            shown.set()
            while True:
                time.sleep(0.01)
                yield None

        self._camera.pictures = paced()
        return shown


FAULTS: tuple[Callable[[Rig], None], ...] = (
    Rig.broker_restarts,
    Rig.camera_drops,
    Rig.camera_stalls,
    Rig.camera_freezes,
    Rig.camera_changes_size,
    Rig.light_goes_out,
)


def soak(rig: Rig, hours: float) -> None:
    laps, start, footprints = max(LEAST_LAPS, round(hours / LAP_HOURS)), time.monotonic(), []
    for lap in range(1, laps + 1):
        for fault in FAULTS:
            fault(rig)
            rig.carry_on(max(30, hours * 3600 / laps / len(FAULTS)))
        rig.settle()
        footprints.append(Footprint.of(rig.pid))
        print(f"lap {lap} of {laps}: {rig.walks} walks, each delivered; {footprints[-1]}", flush=True)
    print(f"{hours:g} h of video and {laps * len(FAULTS)} faults took {time.monotonic() - start:.0f} s")
    print(f"{rig.walks} walks, {len(ENROLLED)} in {len(CAST)} by enrolled people, gave {dict(Counter(rig.verdicts()))}")
    warm, last = footprints[round(laps * WARM_UP) - 1], footprints[-1]
    if (
        last.megabytes > warm.megabytes + ALLOWED_MEGABYTES
        or last.threads > warm.threads
        or last.handles > warm.handles
    ):
        raise Failure(f"the node grew from {warm} after warm-up to {last}")
    print("No crash, no lost event, and no growth after warm-up.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="of video, at 10 frames a second")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
            soak(Rig(stack, Path(name)), options.hours)
    except Failure as failure:
        sys.exit(f"error: {failure}")
