"""A camera's health message, which names nobody."""

import time
from collections import Counter
from collections.abc import Callable, Sized
from datetime import datetime
from typing import get_args

import msgspec

from gaitnode.event import Verdict, WalkEvent
from gaitnode.gallery.active import ActiveGallery
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.node.outbox import Outbox
from gaitnode.node.service import masked
from gaitnode.system import clock_synced
from gaitnode.video.camera import Camera

_INTERVAL = 10.0
_FIRST_INTERVAL = 2.0  # after a change of camera state, so that the frame rate soon follows


class Health(msgspec.Struct, frozen=True, kw_only=True):
    """Counts run from the node's start."""

    camera: str
    gallery: str
    people: int
    verdicts: dict[str, int]
    reasons: dict[str, int]  # of the unclear verdicts
    last_walk: datetime | None
    lost_events: int
    problems: list[str]
    clock_synced: bool | None
    # These change all the time, so they are no reason to publish early.
    fps: float = 0.0
    frames: int = 0
    dropped_frames: int = 0
    queued_events: int = 0
    queued_reports: int = 0
    uptime: int = 0


class HealthPublisher(Handler):
    """At once when something changes, and now and then otherwise."""

    def __init__(
        self,
        link: Link,
        topic: str,
        camera: Camera,
        active: ActiveGallery,
        outbox: Outbox,
        reports: Sized,
        problems: Callable[[], list[str]],
        secrets: list[str],
    ) -> None:
        """`problems` gives the node's, which are published beside the camera's."""
        self._link, self._topic, self._problems, self._secrets = link, topic, problems, secrets
        self._camera, self._active, self._outbox, self._reports = camera, active, outbox, reports
        self._verdicts = Counter(dict.fromkeys(get_args(Verdict), 0))
        self._reasons: Counter[str] = Counter()
        self._last_walk: datetime | None = None
        self._started = self._due = time.monotonic()
        self._sample, self._fps = (self._started, 0), 0.0
        self._published: Health | None = None

    def connected(self) -> None:
        self._published = None

    def count(self, event: WalkEvent) -> None:
        self._verdicts[event.verdict] += 1
        self._reasons.update([event.reason] if event.reason else [])
        self._last_walk = event.time

    def tick(self) -> None:
        health, now = self._health(), time.monotonic()
        if not self._published or health.camera != self._published.camera:
            self._sample, self._due = (now, self._camera.frames), now + _FIRST_INTERVAL
        elif now >= self._due:
            self._fps = (self._camera.frames - self._sample[1]) / (now - self._sample[0])
            self._sample, self._due = (now, self._camera.frames), now + _INTERVAL
        elif health == self._published:
            return
        self._published = health
        complete = msgspec.structs.replace(
            health,
            fps=round(self._fps, 1) if health.camera == "ok" else 0.0,
            frames=self._camera.frames,
            dropped_frames=self._camera.dropped,
            queued_events=len(self._outbox),
            queued_reports=len(self._reports),
            uptime=round(now - self._started),
        )
        self._link.publish(Message(self._topic, msgspec.json.encode(complete), retained=True))

    def _health(self) -> Health:
        matcher, problems = self._active.matcher, (self._camera.problem, *self._problems())
        return Health(
            camera=self._camera.state,
            gallery=matcher.gallery_id,
            people=len(matcher.people),
            verdicts=dict(self._verdicts),
            reasons=dict(self._reasons),
            last_walk=self._last_walk,
            lost_events=self._outbox.lost,
            problems=[masked(problem, self._secrets) for problem in problems if problem],
            clock_synced=clock_synced(),
        )
