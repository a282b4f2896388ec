"""Frames in, walk events out. No I/O."""

import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from gaitnode.errors import GaitError
from gaitnode.event import Verdict, WalkEvent
from gaitnode.gait.quality import Assessment, assess
from gaitnode.gallery.fusion import LOOKS
from gaitnode.gallery.matcher import Match, Matcher, Signature
from gaitnode.text import as_utf8
from gaitnode.video.frame import Frame
from gaitnode.vision.masks import MaskSegmenter
from gaitnode.vision.scene import SceneSegmenter
from gaitnode.vision.sighting import Region, Sighting
from gaitnode.vision.track import Track
from gaitnode.vision.tracker import Tracker


@dataclass(frozen=True)
class Outcome:
    """Everything about a track that has ended, for enrolment and inspection."""

    track: Track
    assessment: Assessment | None  # of the whole track; None if it was not worth an event
    match: Match | None  # the one behind the event
    event: WalkEvent | None
    dismissal: str | None  # why there is no assessment


class Recognizer:
    def __init__(
        self,
        matcher: Matcher,
        *,
        node: str = "local",
        source: str = "",
        masks: bool = False,
        ignore: Sequence[Region] = (),
        on_sighting: Callable[[Track, Sighting], None] | None = None,
        on_outcome: Callable[[Outcome], None] | None = None,
    ) -> None:
        """`masks`: the frames are already silhouettes. `ignore`: regions in which no track starts."""
        self._matcher, self._node, self._source = matcher, node, as_utf8(source)
        self.on_outcome = on_outcome
        segmenter = MaskSegmenter() if masks else SceneSegmenter(matcher.models.refiner, ignore)
        self._tracker = Tracker(segmenter, on_sighting, ignore)
        self._looks: dict[Track, int] = {}
        self._named: dict[Track, tuple[Match | None, WalkEvent]] = {}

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

    def _events(self, tracks: Iterable[Track]) -> list[WalkEvent]:
        events = (self._conclude(track) if track.ended else self._look(track) for track in tracks)
        return [event for event in events if event]

    def _look(self, track: Track) -> WalkEvent | None:
        """Try for a name at the few moments that the verdict was calibrated on."""
        done = self._looks.get(track, 0)
        if track in self._named or done == len(LOOKS) or track.seconds < LOOKS[done]:
            return None
        self._looks[track] = done + 1
        # Most looks fail, and the leading cue alone shows that at a third of the cost.
        walk = track.walk()
        begun = self._matcher.promising(walk) if walk else None
        assessment = assess(track, walk, self._matcher.models.actions) if begun else None
        if not isinstance(assessment, Assessment) or assessment.flaw:
            return None
        match, event = self._judge(track, assessment, begun)
        if event.verdict != "known":
            return None
        self._named[track] = match, event
        return event

    def _conclude(self, track: Track) -> WalkEvent | None:
        self._looks.pop(track, None)
        announced = self._named.pop(track, None)
        if announced and not self.on_outcome:
            return None
        finding = assess(track, track.walk(), self._matcher.models.actions)
        assessment, dismissal = (None, finding) if isinstance(finding, str) else (finding, None)
        match, event = announced or (self._judge(track, assessment) if assessment else (None, None))
        if self.on_outcome:
            self.on_outcome(Outcome(track, assessment, match, event, dismissal))
        return None if announced else event

    def _judge(
        self, track: Track, assessment: Assessment, begun: Signature | None = None
    ) -> tuple[Match | None, WalkEvent]:
        walk, matcher = assessment.walk, self._matcher
        match = (
            matcher.match(matcher.describe(walk, begun), walk.seconds, final=track.ended)
            if walk and matcher.people
            else None
        )
        reason = assessment.flaw or ("too short" if matcher.people and not (match and match.candidates) else None)
        named = match if match and match.accepted and not reason else None
        verdict: Verdict = "known" if named else "unclear" if reason else "unknown"
        start, end = walk.times[[0, -1]] if walk else (track.first.time, track.last.time)
        now = datetime.now(UTC)
        return match, WalkEvent(
            id=uuid.uuid4().hex,
            node=self._node,
            source=self._source,
            time=now.replace(microsecond=now.microsecond // 1000 * 1000),
            start=round(float(start), 2),
            end=round(float(end), 2),
            verdict=verdict,
            identity=named.candidates[0].identity if named else None,
            confidence=round(named.confidence, 4) if named else None,
            reason=reason,
            action=assessment.action,
            cadence=round(assessment.rhythm.cadence) if assessment.rhythm else None,
            direction=walk.direction if walk else None,
            candidates=match.candidates if match else (),
            gallery=matcher.gallery_id,
        )
