"""`gaitnode check`: trying what a node depends on. The node may be running, so nothing is published or written."""

import logging
import os
import time
import uuid
from collections.abc import Iterator

from gaitnode.config import Config
from gaitnode.errors import GaitError
from gaitnode.fleet.store import Store
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Link
from gaitnode.node.daemon import activate
from gaitnode.node.view import Finding, Passage, judge, passages
from gaitnode.node.worker import camera_of
from gaitnode.video.camera import Camera
from gaitnode.video.frame import Frame

log = logging.getLogger(__name__)

WATCH_SECONDS = 90.0  # time to climb down and walk by
_BROKER_PATIENCE = 10.0  # seconds
_POLL_SECONDS = 0.1


def findings(config: Config) -> Iterator[Finding]:
    """The whole check, each line as soon as it is known."""
    yield Finding("config", "ok", f"this is node {config.id}")
    yield try_broker(config.broker)
    yield try_state(config)
    finding, gallery = try_gallery(config)
    yield finding
    matcher = activate(gallery, config).matcher
    with camera_of(config.camera) as camera:
        yield (finding := try_camera(camera))
        if finding.level == "fail":
            return
        if passage := _best_passage(camera, matcher, config):
            yield from judge(passage)
        else:
            advice = "Walk through the picture. If you did, add light, move closer, and check `ignore`."
            yield Finding("walk", "fail", camera.problem or "nobody was seen to walk by", advice)


def try_broker(broker: Broker | None) -> Finding:
    if broker is None:
        return Finding("broker", "warn", "none is set", "Events will only be printed. Set `url` under [broker].")
    try:
        # The node's own client id would evict it, and its last will would mark it offline.
        with Link(broker, f"gaitnode-check/{uuid.uuid4().hex}") as link:
            link.await_connection(_BROKER_PATIENCE)
    except GaitError as error:
        return Finding("broker", "fail", str(error))
    return Finding("broker", "ok", f"connected to {broker.address}")


def try_state(config: Config) -> Finding:
    nearest = next(folder for folder in (config.state, *config.state.parents) if os.path.lexists(folder))
    if nearest.is_dir() and os.access(nearest, os.R_OK | os.W_OK):
        return Finding("state", "ok", f"kept in {config.state}")
    advice = "Pushed galleries and unsent events would not outlast a restart. Check as the node's user, or move it."
    return Finding("state", "warn", f"{config.state} cannot be written", advice)


def try_gallery(config: Config) -> tuple[Finding, Gallery]:
    """With the gallery that the node would use, or an empty one."""
    # `Store.restore` would tidy the folder, under the feet of a running node.
    if (store := Store.of(config)) and (stored := store.stored()):
        try:
            return _described(file.decode(store.read(stored[0]).content, "it"), "the pushed gallery")
        except GaitError as error:
            advice = "The node will fetch it again from the broker."
            return Finding("gallery", "warn", f"the pushed gallery is of no use: {error}", advice), Gallery()
    try:
        return _described(file.load(config.gallery) if config.gallery else Gallery(), str(config.gallery))
    except GaitError as error:
        return Finding("gallery", "fail", str(error)), Gallery()


def _described(gallery: Gallery, origin: str) -> tuple[Finding, Gallery]:
    if not gallery.people:
        advice = "Every walker will be unknown. Set `gallery`, or push one with `gaitlab fleet push`."
        return Finding("gallery", "warn", "nobody is enrolled", advice), gallery
    return Finding("gallery", "ok", f"{origin}: {len(gallery.people)} enrolled"), gallery


def try_camera(camera: Camera) -> Finding:
    """`camera` has just been opened, and leaves this state by itself within seconds."""
    while camera.state == "connecting":
        time.sleep(_POLL_SECONDS)
    if camera.size:
        return Finding("camera", "ok", f"{camera.name} sends pictures of {camera.size[0]}x{camera.size[1]}")
    advice = "Check the source, login and cable. A USB or Pi camera serves one program: stop a running node first."
    return Finding("camera", "fail", str(camera.problem), advice)


def _best_passage(camera: Camera, matcher: Matcher, config: Config) -> Passage | None:
    """The first that the node could judge. Someone leaving a ladder is a poor one, so there is time to try again."""
    log.warning("Now walk by as people will. Watching for up to %.0f s.", WATCH_SECONDS)
    poor = []
    for passage in passages(_frames(camera), matcher, config.camera.ignore):
        if passage.usable:
            return passage
        log.warning("Someone passed, but was not seen well enough. Still watching.")
        poor.append(passage)
    return max(poor, key=lambda passage: (passage.strides, passage.height), default=None)


def _frames(camera: Camera) -> Iterator[Frame]:
    deadline = time.monotonic() + WATCH_SECONDS
    while not camera.ended and time.monotonic() < deadline:
        if frame := camera.read(_POLL_SECONDS):
            yield frame
