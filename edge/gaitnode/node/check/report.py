"""The whole check, printed as it goes."""

import sys
import time
from collections.abc import Iterator

from gaitnode.config import Config
from gaitnode.errors import GaitError
from gaitnode.gallery.matcher import Matcher
from gaitnode.node.active import ActiveGallery
from gaitnode.node.check.finding import Finding
from gaitnode.node.check.passage import Passage, passages
from gaitnode.node.check.probes import try_broker, try_camera, try_gallery, try_state
from gaitnode.node.check.view import judge
from gaitnode.node.daemon import camera_of
from gaitnode.node.journal import masked
from gaitnode.video.camera import Camera
from gaitnode.video.frame import Frame

WATCH_SECONDS = 90.0  # time to climb down and walk by
_POLL_SECONDS = 0.25


def check(config: Config) -> None:
    """Raises GaitError at the end if anything will not work."""
    findings = []
    for finding in _findings(config):
        print(masked(str(finding), config.secrets), flush=True)
        findings.append(finding)
    if failed := [finding.topic for finding in findings if finding.level == "fail"]:
        raise GaitError(f"this will not work yet: see {', '.join(failed)} above")
    flawless = all(finding.level == "ok" for finding in findings)
    print("This will work." if flawless else "This will work, and better if you follow the advice above.")


def _findings(config: Config) -> Iterator[Finding]:
    yield Finding("config", "ok", f"this is node {config.id}")
    yield try_broker(config.broker)
    yield try_state(config)
    finding, gallery = try_gallery(config)
    yield finding
    matcher = ActiveGallery(config, gallery).matcher
    with camera_of(config) as camera:
        yield (finding := try_camera(camera))
        if finding.level == "fail":
            return
        if passage := _best_passage(camera, matcher, config):
            yield from judge(passage)
        else:
            advice = "Walk through the picture. If you did, add light, move closer, and check `ignore`."
            yield Finding("walk", "fail", camera.problem or "nobody was seen to walk by", advice)


def _best_passage(camera: Camera, matcher: Matcher, config: Config) -> Passage | None:
    """The first that the node could judge. Someone leaving a ladder is a poor one, so there is time to try again."""
    print(f"Now walk by as people will. Watching for up to {WATCH_SECONDS:.0f} s.", file=sys.stderr)
    poor = []
    for passage in passages(_frames(camera), matcher, config.camera.ignore):
        if passage.usable:
            return passage
        print("Someone passed, but was not seen well enough. Still watching.", file=sys.stderr)
        poor.append(passage)
    return max(poor, key=lambda passage: (passage.strides, passage.height), default=None)


def _frames(camera: Camera) -> Iterator[Frame]:
    deadline = time.monotonic() + WATCH_SECONDS
    while not camera.ended and time.monotonic() < deadline:
        if frame := camera.read(_POLL_SECONDS):
            yield frame
