"""The node's half of `learn`: for a while, it hands over the silhouettes of each walk."""

import time
from collections import deque
from collections.abc import Iterator

import msgspec
from nacl.signing import VerifyKey

from gaitnode.ended import EndedTrack
from gaitnode.fleet.messages import Lesson, Observation, Reply
from gaitnode.fleet.signing import sealed
from gaitnode.gallery.gallery import Enrolment
from gaitnode.node.active import ActiveGallery

_LARGEST_WALK = 85_000  # bytes; in base64 it still fits one message
_MOST_WAITING = 20  # walks; beyond this the oldest is dropped


class Learner:
    def __init__(self, node: str, transaction: str, lesson: Lesson, active: ActiveGallery) -> None:
        self._node, self._transaction, self._active = node, transaction, active
        self._reader = VerifyKey(lesson.reader)
        self._end = time.monotonic() + lesson.seconds
        self._waiting: deque[Observation] = deque(maxlen=_MOST_WAITING)

    @property
    def over(self) -> bool:
        return time.monotonic() > self._end

    def observe(self, ended: EndedTrack) -> None:
        """Called on the frame loop."""
        if not ended.assessment:
            return
        if ended.refusal or not ended.walk:
            self._waiting.append(Observation(refusal=ended.refusal))
        else:
            segmenter = self._active.matcher.models.fingerprint("refiner")
            walk = Enrolment.of("unnamed", self._node, segmenter, ended.walk)
            fits = len(walk.silhouettes) + len(walk.track) <= _LARGEST_WALK
            self._waiting.append(Observation(walk) if fits else Observation(refusal="too long to send"))

    def replies(self) -> Iterator[Reply]:
        while self._waiting:
            walk = sealed(self._reader, msgspec.msgpack.encode(self._waiting.popleft()))
            yield Reply(self._transaction, data={"walk": walk})
