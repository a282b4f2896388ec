"""The one record of a track that has ended. Events, enrolment, learning, `check` and `inspect` all read it."""

from dataclasses import dataclass

import numpy as np

from gaitnode.event import WalkEvent
from gaitnode.gait.quality import LEAST_TRAVEL, SHORTEST_VISIT, Assessment, why_no_person
from gaitnode.gait.walk import Walk
from gaitnode.gallery.verdict import Match
from gaitnode.refusal import Refusal
from gaitnode.vision.track import Track

BYSTANDER_HEIGHT = 0.5  # of the walker's: anyone smaller is far behind, and not the one who is meant
SLIMMEST = 400  # pixels of a silhouette; less is a streak of noise or a pole


@dataclass(frozen=True)
class EndedTrack:
    track: Track
    camera: str | None  # the id of the camera that saw it, if known
    assessment: Assessment | None  # of the whole track; None if it was not worth an event
    dismissal: Refusal | None  # why there is no assessment
    match: Match | None  # the one behind the event
    event: WalkEvent | None  # a name may have been given before the track ended
    walked_alone: bool  # False if another track `rivals` it, so that either might be the person meant

    @property
    def walk(self) -> Walk | None:
        return self.assessment.walk if self.assessment else None

    @property
    def refusal(self) -> Refusal | None:
        """Why `walk` may not be enrolled. None if it may."""
        if not self.assessment:
            return self.dismissal
        return self.assessment.flaw or (None if self.walked_alone else Refusal.NOT_ALONE)


def rivals(other: Track, track: Track) -> bool:
    """Whether `other` could be taken for the walker of `track`: not a shadow or noise, not standing, and not far."""
    if other.number not in track.companions or other.travel < LEAST_TRAVEL or why_no_person(other):
        return False
    flicker = other.ended and other.last.time - other.first.time < SHORTEST_VISIT
    return not flicker and not is_a_streak(other) and usual_height(other) > BYSTANDER_HEIGHT * usual_height(track)


def is_a_streak(track: Track) -> bool:
    """A ragged one has hollows enough to pass for a person, and would cost the real walker their enrolment."""
    walk = track.walk()
    return walk is not None and bool(np.median(walk.silhouettes.sum((1, 2))) < SLIMMEST)


def usual_height(track: Track) -> float:
    """The last box is a poor guide: of someone who leaves the picture, it may hold only a foot."""
    walk = track.walk()
    return float(np.median(walk.boxes[:, 3])) if walk else max(track.first.box.height, track.last.box.height)
