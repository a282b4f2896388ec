"""The running node: camera to recogniser to broker."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack
from typing import TYPE_CHECKING

import msgspec

from gaitnode.config import Config
from gaitnode.event import WalkEvent
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.node.active import ActiveGallery
from gaitnode.node.background import in_background
from gaitnode.node.clock import clock_synced
from gaitnode.node.heap import trim_heap
from gaitnode.node.journal import start_journal
from gaitnode.node.systemd import Watchdog, notify
from gaitnode.recognizer import Recognizer
from gaitnode.video.camera import LONGEST_LAG, Camera
from gaitnode.video.frame import Frame
from gaitnode.vision.tracker import LOST_SECONDS

if TYPE_CHECKING:
    from gaitnode.fleet.store import Store

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 1.7  # from a signal to the end of the process, tidy or not


def run(config: Config) -> None:
    """Be the process: serve until a signal, or until a file source ends."""
    start_journal(config.secrets)
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        last_resort = threading.Timer(_GRACE_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
        stop.set()

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
    serve(config, camera_of(config), stop)
    if stop.is_set():
        os._exit(0)  # a thread may still be inside a native library, which an orderly exit would crash


def camera_of(config: Config) -> Camera:
    settings = config.camera
    return Camera(settings.source, username=settings.username, password=settings.password, fps=settings.fps)


def serve(config: Config, camera: Camera, stop: threading.Event) -> None:
    """Events go to the broker, or to stdout if there is none. `camera` is opened here."""
    watchdog, store, agent = Watchdog(), None, None
    if config.fleet:  # only a node that needs them pays for cryptography and for MQTT
        from gaitnode.fleet.store import Store

        store = Store.of(config)
    if not (active := _first_gallery(config, store, watchdog, stop)):
        return
    trim_heap()
    log.info("node %s watches %s for %d people", config.id, camera.name, len(active.matcher.people))
    with ExitStack() as stack:
        stack.enter_context(camera)
        if config.broker:
            from gaitnode.node.agent import Agent

            agent = stack.enter_context(Agent(config, config.broker, camera, active, store))
        report = agent.report if agent else _print
        recognizer = Recognizer(
            active.matcher, node=config.id, source=camera.name, camera=config.id, ignore=config.camera.ignore
        )
        if agent and store:
            recognizer.subscribers.append(agent.track_ended)
        for frame in _frames(camera, watchdog, stop):
            recognizer.use(active.matcher)
            for event in recognizer.feed(frame) if frame else recognizer.finish():
                report(msgspec.structs.replace(event, clock_synced=clock_synced()))
            camera.skip_to(recognizer.wanted_from())


def _frames(camera: Camera, watchdog: Watchdog, stop: threading.Event) -> Iterator[Frame | None]:
    """With a None at the end, and again and again during a stall, so that an old gallery is let go of then too."""
    problem, misses = None, 0
    while not (stop.is_set() or camera.ended):
        watchdog.feed()
        if camera.problem != problem:
            problem = camera.problem
            log.warning("%s", problem or "the camera is back")
        frame = camera.read(_POLL_SECONDS)
        misses = 0 if frame else misses + 1
        if frame or misses * _POLL_SECONDS >= LOST_SECONDS + LONGEST_LAG:
            yield frame
    yield None


def _first_gallery(
    config: Config, store: "Store | None", watchdog: Watchdog, stop: threading.Event
) -> ActiveGallery | None:
    gallery = (store.restore() if store else None) or (file.load(config.gallery) if config.gallery else Gallery())
    notify("READY=1")
    # After an upgrade every descriptor is derived afresh, which may outlast systemd's patience.
    loading = in_background(lambda: ActiveGallery(config, gallery))
    while not wait([loading], timeout=_POLL_SECONDS).done:
        watchdog.feed()
        if stop.is_set():
            return None
    return loading.result()


def _print(event: WalkEvent) -> None:
    print(msgspec.json.encode(event).decode(), flush=True)
