"""The running node: it loads the gallery, and joins the camera's worker to the broker's client."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from gaitnode.config import Config
from gaitnode.event import WalkEvent
from gaitnode.gallery import file
from gaitnode.gallery.active import ActiveGallery
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.node.service import Watchdog, notify, start_journal
from gaitnode.node.worker import CameraWorker, camera_of
from gaitnode.system import in_background, trim_heap
from gaitnode.video.camera import Camera

if TYPE_CHECKING:
    from gaitnode.fleet.store import Store

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 1.7  # from a signal to the end of the process, tidy or not


def run(config: Config, report: Callable[[WalkEvent], None]) -> None:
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
    serve(config, camera_of(config.camera), stop, report)
    if stop.is_set():
        os._exit(0)  # a thread may still be inside a native library, which an orderly exit would crash


def activate(gallery: Gallery, config: Config) -> ActiveGallery:
    return ActiveGallery(gallery, partial(Matcher, false_name_rate=config.false_name_rate, runtime=config.runtime))


def serve(config: Config, camera: Camera, stop: threading.Event, report: Callable[[WalkEvent], None]) -> None:
    """Events go to the broker, or to `report` if there is none. `camera` is opened here."""
    watchdog, store, subscribers = Watchdog(), None, []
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
            from gaitnode.node.client import BrokerClient

            client = stack.enter_context(BrokerClient(config, config.broker, camera, active, store))
            report, subscribers = client.report, client.subscribers
        CameraWorker(config.id, camera, config.camera, active, subscribers).run(report, watchdog.feed, stop)


def _first_gallery(
    config: Config, store: "Store | None", watchdog: Watchdog, stop: threading.Event
) -> ActiveGallery | None:
    gallery = (store.restore() if store else None) or (file.load(config.gallery) if config.gallery else Gallery())
    notify("READY=1")
    # After an upgrade every descriptor is derived afresh, which may outlast systemd's patience.
    loading = in_background(lambda: activate(gallery, config))
    while not wait([loading], timeout=_POLL_SECONDS).done:
        watchdog.feed()
        if stop.is_set():
            return None
    return loading.result()
