"""Whether a clip shows more than one person."""

from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitnode.arrays import Floats
from gaitnode.ended import BYSTANDER_HEIGHT, EndedTrack, is_a_streak, usual_height
from gaitnode.gait.quality import LEAST_TRAVEL
from gaitnode.refusal import Refusal

DETOUR = 2.0  # the way back round the picture, out of view, is at least this much longer than the way through it
TURNS = 2.0  # seconds that it takes to turn round twice


class Company:
    """Tells from one camera's tracks, by place and time alone, when more than one person is about.

    People who look alike must be told apart here, so their looks count for nothing.
    """

    def __init__(self) -> None:
        self._passes: deque[_Pass] = deque(maxlen=8)  # enough to look past a few people far behind

    def shown_by(self, ended: EndedTrack) -> bool:
        """Whether this is a pair, or cannot be the person who passed before. Give it every track, as it ends."""
        if not ended.assessment or ended.track.travel < LEAST_TRAVEL or is_a_streak(ended.track):
            return False
        if ended.walk and ended.refusal == Refusal.OVERLAP:  # a pair in one outline
            return True
        this = _Pass.of(ended)
        comparable = (
            p for p in reversed(self._passes) if BYSTANDER_HEIGHT < p.height / this.height < 1 / BYSTANDER_HEIGHT
        )
        before = next(comparable, None)
        self._passes.append(this)
        return before is not None and (before.number in ended.track.companions or this.follows(before))


@dataclass(frozen=True)
class _Pass:
    times: Floats  # (2,) seconds, at its start and its end
    places: Floats  # (2, 3) pixels: the middle, head and feet, at its start and its end
    height: float
    number: int  # its track's

    @classmethod
    def of(cls, ended: EndedTrack) -> Self:
        track = ended.track
        if walk := ended.walk:
            times, boxes = walk.times[[0, -1]], walk.boxes[[0, -1]]
        else:
            times, boxes = np.array([track.first.time, track.last.time]), np.array([track.first.box, track.last.box])
        x, top, _, height = boxes.T
        return cls(times, np.column_stack([x, top, top + height]), usual_height(track), track.number)

    def follows(self, leader: Self) -> bool:
        """Whether it goes the leader's way, from a place to which the leader cannot yet have come back."""
        way = leader.places[1] - leader.places[0]
        length = float(np.linalg.norm(way))
        if way @ (self.places[1] - self.places[0]) <= 0:
            return False
        behind = float(way @ (leader.places[1] - self.places[0])) / length
        if behind < LEAST_TRAVEL * leader.height:  # the same walker, lost for a moment
            return False
        seconds_back = behind / length * (leader.times[1] - leader.times[0])
        return bool(self.times[0] - leader.times[1] < DETOUR * seconds_back + TURNS)
