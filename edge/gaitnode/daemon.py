"""The running node: camera to recogniser to broker."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack

import msgspec

from gaitnode.config import Config
from gaitnode.event import WalkEvent
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.agent import Agent
from gaitnode.recognizer import Recognizer
from gaitnode.service.active import ActiveGallery
from gaitnode.service.background import in_background
from gaitnode.service.clock import clock_synced
from gaitnode.service.journal import start_journal
from gaitnode.service.systemd import Watchdog, notify
from gaitnode.video.camera import Camera

log = logging.getLogger(__name__)

_STALL_SECONDS = 1.0  # without a frame, after which the walks under way are over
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
    watchdog = Watchdog()
    gallery = file.load(config.gallery) if config.gallery else Gallery()
    notify("READY=1")
    # After an upgrade every descriptor is derived afresh, which may outlast the watchdog's patience.
    loading = in_background(lambda: ActiveGallery(config, gallery))
    while not wait([loading], timeout=0.2).done:
        watchdog.feed()
        if stop.is_set():
            return
    active = loading.result()
    log.info("node %s watches %s for %d people", config.id, camera.name, len(active.matcher.people))
    recognizer = Recognizer(active.matcher, node=config.id, source=camera.name, ignore=config.camera.ignore)
    with ExitStack() as stack:
        stack.enter_context(camera)
        agent = stack.enter_context(Agent(config, config.broker, camera, active)) if config.broker else None
        report = agent.report if agent else _print
        problem = None
        while not (stop.is_set() or camera.ended):
            watchdog.feed()
            if camera.problem != problem:
                problem = camera.problem
                log.warning("%s", problem or "the camera is back")
            frame = camera.read(_STALL_SECONDS)
            recognizer.use(active.matcher)
            _report(recognizer.feed(frame) if frame else recognizer.finish(), report)
        _report(recognizer.finish(), report)


def _report(events: list[WalkEvent], report: Callable[[WalkEvent], None]) -> None:
    for event in events:
        report(msgspec.structs.replace(event, clock_synced=clock_synced()))


def _print(event: WalkEvent) -> None:
    print(msgspec.json.encode(event).decode(), flush=True)
