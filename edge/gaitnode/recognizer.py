"""Frames in, walk events out. No I/O."""

import math
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from gaitnode.ended import EndedTrack, rivals
from gaitnode.errors import GaitError
from gaitnode.event import Verdict, WalkEvent
from gaitnode.gait.quality import Assessment, assess
from gaitnode.gait.walk import Walk
from gaitnode.gallery.matcher import Matcher
from gaitnode.gallery.verdict import EARLY_SECONDS, CameraMoves, Match, early_part
from gaitnode.refusal import Refusal
from gaitnode.text import as_utf8
from gaitnode.video.frame import Frame
from gaitnode.vision.masks import MaskSegmenter
from gaitnode.vision.scene import SceneSegmenter
from gaitnode.vision.sighting import Region, Sighting
from gaitnode.vision.track import Track
from gaitnode.vision.tracker import Tracker

SHORTEST_WAIT = 0.2  # seconds, so that someone who stops just short of an attempt costs little


@dataclass
class _Progress:
    """Of a track that is under way."""

    attempts: int = 0  # at an early name
    next_due: float = EARLY_SECONDS[0]  # of the track's seconds in view
    named: tuple[Match | None, WalkEvent] | None = None
    rivalled: bool = False


class Recognizer:
    def __init__(
        self,
        matcher: Matcher,
        *,
        node: str = "local",
        source: str = "",
        camera: str | None = None,
        began: datetime | None = None,
        masks: bool = False,
        ignore: Sequence[Region] = (),
        on_sighting: Callable[[Track, Sighting], None] | None = None,
        subscribers: Iterable[Callable[[EndedTrack], None]] = (),
    ) -> None:
        """`node` and `source` label the events. `camera` is the id of the camera that films, if known.

        `began`: when a recording's time was 0. Without it, walks are dated by the clock.
        `masks`: the frames are already silhouettes. `ignore`: regions in which no track starts.
        Each of the `subscribers` is called with every track that ends.
        """
        self._matcher, self._node, self._source = matcher, node, as_utf8(source)
        self._camera, self._camera_moves = camera, CameraMoves()
        self._began, self.subscribers = began, list(subscribers)
        segmenter = MaskSegmenter() if masks else SceneSegmenter(matcher.models.refiner, ignore)
        self._tracker = Tracker(segmenter, on_sighting, ignore)
        self._under_way: dict[Track, _Progress] = {}

    def use(self, matcher: Matcher) -> None:
        """Switch galleries between two frames; walks under way carry on."""
        self._matcher = matcher
        if isinstance(self._tracker.segmenter, SceneSegmenter):
            self._tracker.segmenter.refiner = matcher.models.refiner

    def feed(self, frame: Frame) -> list[WalkEvent]:
        """The frame's pixels may be kept, so they must not be written to afterwards."""
        if frame.luma.ndim != 2 or frame.luma.dtype != "uint8" or not frame.luma.size:
            raise GaitError(f"a frame must be grey uint8 (rows, columns), not {frame.luma.dtype} {frame.luma.shape}")
        if not math.isfinite(frame.time):
            raise GaitError(f"a frame's time must be a number of seconds, not {frame.time}")
        return self._events(self._tracker.feed(frame))

    def wanted_from(self) -> float:
        """The time before which further frames would be skipped, so that a source need not decode them."""
        return self._tracker.segmenter.wanted_from

    def finish(self) -> list[WalkEvent]:
        """End the walks under way, as when the source ends or stalls. Feeding may go on afterwards."""
        return self._events(self._tracker.finish())

    def ended_tracks(self, frames: Iterable[Frame]) -> Iterator[EndedTrack]:
        """Feed all the frames and finish, giving each track as it ends."""
        ended: deque[EndedTrack] = deque()
        self.subscribers.append(ended.append)
        try:
            for frame in frames:
                self.feed(frame)
                while ended:
                    yield ended.popleft()
            self.finish()
            yield from ended
        finally:
            self.subscribers.remove(ended.append)

    def _events(self, tracks: Iterable[Track]) -> list[WalkEvent]:
        events = (self._conclude(track) if track.ended else self._name_early(track) for track in tracks)
        return [event for event in events if event]

    def _name_early(self, track: Track) -> WalkEvent | None:
        """Try for a name at the few moments that the verdict was calibrated on."""
        progress = self._under_way.setdefault(track, _Progress())
        if progress.named or track.seconds < progress.next_due:
            return None
        walk, seconds = track.walk(), EARLY_SECONDS[progress.attempts]
        walked = walk.seconds if walk else 0  # less than the track's, if its person stood for a while
        if walk is None or walked < seconds:
            progress.next_due = track.seconds + max(seconds - walked, SHORTEST_WAIT)
            return None
        progress.attempts += 1
        progress.next_due = track.seconds + (*EARLY_SECONDS, math.inf)[progress.attempts] - walked
        part = early_part(walk, seconds)
        if not (match := self._match(part, final=False)) or not match.accepted:
            return None
        assessment = assess(track, part, self._matcher.models.actions)
        if not isinstance(assessment, Assessment) or assessment.flaw:
            return None
        progress.named = match, (event := self._event(track, assessment, match))
        return event

    def _conclude(self, track: Track) -> WalkEvent | None:
        progress = self._under_way.pop(track)
        for other, theirs in self._under_way.items():
            progress.rivalled |= rivals(other, track)
            theirs.rivalled |= rivals(track, other)
        if progress.named and not self.subscribers:  # nobody would read the record, and assessing takes time
            return None
        finding = assess(track, track.walk(), self._matcher.models.actions)
        assessment, dismissal = (finding, None) if isinstance(finding, Assessment) else (None, finding)
        match, event = progress.named or (None, None)
        if assessment and not event:
            match = self._match(assessment.walk, final=True)
            event = self._event(track, assessment, match)
        ended = EndedTrack(track, self._camera, assessment, dismissal, match, event, not progress.rivalled)
        for subscriber in self.subscribers:
            subscriber(ended)
        return None if progress.named else ended.event

    def _match(self, walk: Walk | None, *, final: bool) -> Match | None:
        if walk is None or not self._matcher.people:
            return None
        match = self._matcher.match(self._matcher.describe(walk), walk.seconds, camera=self._camera, final=final)
        return self._camera_moves.allowed_for(match)

    def _event(self, track: Track, assessment: Assessment, match: Match | None) -> WalkEvent:
        walk, matcher = assessment.walk, self._matcher
        reason = assessment.flaw or (Refusal.SHORT if matcher.people and not (match and match.candidates) else None)
        named = match if match and match.accepted and not reason else None
        verdict: Verdict = "known" if named else "unclear" if reason else "unknown"
        start, end = walk.times[[0, -1]] if walk else (track.first.time, track.last.time)
        now = self._began + timedelta(seconds=float(end)) if self._began else datetime.now(UTC)
        return WalkEvent(
            id=uuid.uuid4().hex,
            node=self._node,
            source=self._source,
            time=now.replace(microsecond=now.microsecond // 1000 * 1000),
            start=round(float(start), 2),
            end=round(float(end), 2),
            verdict=verdict,
            identity=named.candidates[0].identity if named else None,
            confidence=round(named.confidence, 4) if named else None,
            likely=match.likely if match and not reason else None,
            stranger=bool(match and not reason and match.stranger),
            reason=reason,
            action=assessment.action,
            cadence=round(assessment.rhythm.cadence) if assessment.rhythm else None,
            direction=walk.direction if walk else None,
            candidates=match.candidates if match else (),
            gallery=matcher.gallery_id,
        )
