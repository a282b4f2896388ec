"""One person's pass through the picture, from entering, starting or turning to leaving, stopping or turning."""

from collections import Counter, deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaitnode.gait.walk import LONGEST_GAP, Walk
from gaitnode.refusal import Refusal
from gaitnode.vision.sighting import SMALLEST_HEIGHT, Sighting, Velocity
from gaitnode.vision.silhouette import Box, apart

LONGEST_WALK = 8.0  # seconds; a longer one keeps its latest part
MOST_SIGHTINGS = 500  # only silhouettes filmed at over 60 frames a second reach it
MOST_FAULTY = 200
STANDING_SECONDS = 1.5
LONGEST_OVERLAP = 1.5  # seconds; after a longer one, nobody can say who came out
COMPANY_SECONDS = 0.25
STEP_SECONDS = 0.5  # speed is averaged over a step, since it swings within one
LEAST_REFLECTIONS = 5  # sightings; a pair of legs passes for its own mirror image now and then
OFF_COURSE = 0.3  # body heights from where someone should be; twice that if the edge hides part of them
DRIFT, MOST_DRIFT = 0.5, 0.2  # more body heights for each second unseen, and in all
BODY_DEPTH = 0.2  # body heights; a jump this far to other clothes is a jump to another person
OTHER_CLOTHES = 0.12  # mean difference of `tones`
RESHAPED, SHIFTED = 0.2, 0.05  # of a silhouette's pixels, and body heights: less of both is standing still
TURN_BACK = 0.4  # body heights
SPIKE = 0.07  # a height this far off its neighbours' has lost a head or gained a shadow


class Track:
    def __init__(self, number: int, sighting: Sighting) -> None:
        self.number = number
        self.first = self.last = sighting
        self.left_out: Counter[Refusal] = Counter()  # frames, by reason
        self._beside: dict[int, float] = {}  # when each other track, by number, was first seen along with this one
        self.companions: set[int] = set()  # those that stayed long enough to be no flicker
        self.disturbed = False  # whether it ended because the whole picture changed
        self.ended = False
        self.seconds = 0.0  # of usable silhouettes so far
        self.travel = 0.0  # the farthest from its start, in body heights
        self._walk: tuple[Sighting, Walk | None] | None = None  # as of that last sighting
        self._usable: deque[Sighting] = deque(maxlen=MOST_SIGHTINGS)
        self._faulty: deque[Sighting] = deque(maxlen=MOST_FAULTY)
        self._overlapped = False  # since the last usable sighting
        self._posture = self._farthest = sighting
        self._reflections = 0
        self._set_off: float | None = None
        self._velocity = Velocity()
        self.add(sighting)

    def expected(self, time: float) -> Box:
        return self._velocity.predict(self.last, time)

    def mismatch(self, sighting: Sighting) -> float:
        """How ill a sighting fits; below 1 it may be this person."""
        box, expected = sighting.box, self.expected(sighting.time)
        elapsed = sighting.time - self.last.time
        whole = Refusal.CUT not in (sighting.fault, self.last.fault)
        return apart(box, expected) / ((OFF_COURSE if whole else 2 * OFF_COURSE) + min(DRIFT * elapsed, MOST_DRIFT))

    def continues_with(self, sighting: Sighting) -> bool:
        """False where the walk ends although someone is still there: a stop, a turn, or maybe another person."""
        if sighting.time - self._posture.time > STANDING_SECONDS:
            return False
        if sighting.fault:
            return True
        out, back = self._farthest.box.x - self.first.box.x, self._farthest.box.x - sighting.box.x
        if out * back > 0 and min(abs(out), abs(back)) > TURN_BACK * sighting.box.height:
            return False
        if not self._usable:
            return True
        before = self._usable[-1]
        elapsed = sighting.time - before.time
        box, expected = sighting.box, self._velocity.predict(before, sighting.time)
        same_clothes = float(abs(sighting.tones - before.tones).mean()) < OTHER_CLOTHES
        if not self._overlapped and elapsed <= LONGEST_GAP:
            return same_clothes or abs(box.x - expected.x) < BODY_DEPTH * box.height
        return same_clothes and elapsed <= LONGEST_OVERLAP and apart(box, expected) < OFF_COURSE

    def add(self, sighting: Sighting) -> None:
        box, start = sighting.box, self.first.box
        if abs(box.x - start.x) >= abs(self._farthest.box.x - start.x):
            self._farthest = sighting
        self.travel = max(self.travel, apart(box, start))
        if _moved(self._posture, sighting):
            self._posture = sighting
            self._set_off = self._set_off or sighting.time
        self.last = sighting
        self._reflections += sighting.reflected
        if sighting.fault:
            self.left_out[sighting.fault] += 1
            self._faulty.append(sighting)
            self._overlapped |= sighting.fault == Refusal.OVERLAP
            return
        if self._usable and (step := sighting.time - self._usable[-1].time) <= LONGEST_GAP:
            self.seconds += step
            self._velocity = self._velocity.updated(self._usable[-1], sighting, min(self.seconds, STEP_SECONDS))
        self._overlapped = False
        self._usable.append(sighting)
        while sighting.time - self._usable[0].time > LONGEST_WALK:
            self._usable.popleft()

    def meet(self, other: "Track") -> None:
        """Note that both are in view now, as two people."""
        lasting = self.last.time - self._beside.setdefault(other.number, self.last.time) >= COMPANY_SECONDS
        if lasting and other.last.box.height >= SMALLEST_HEIGHT:
            self.companions.add(other.number)

    @property
    def reflected(self) -> bool:
        """Whether a glossy floor mirrored the walker. The reflection is in none of the silhouettes."""
        return self._reflections >= LEAST_REFLECTIONS

    @property
    def vagueness(self) -> float:
        """Like `hollows` and `contrast`, the median of the usable sightings, or of the others if there is none."""
        return float(np.median([sighting.vagueness for sighting in self._usable or self._faulty]))

    @property
    def hollows(self) -> float:
        return float(np.median([sighting.hollows for sighting in self._usable or self._faulty]))

    @property
    def contrast(self) -> float:
        return float(np.median([sighting.contrast for sighting in self._usable or self._faulty]))

    def walk(self) -> Walk | None:
        """The usable silhouettes, less those of standing before and after. None if the person never moved."""
        if self._walk is None or self._walk[0] is not self.last:  # in a crowd, every other track asks for it
            self._walk = self.last, self._cut_walk()
        return self._walk[1]

    def _cut_walk(self) -> Walk | None:
        if self._set_off is None:
            return None
        kept = [s for s in self._usable if self._set_off - LONGEST_GAP <= s.time <= self._posture.time + LONGEST_GAP]
        if len(kept) < 3:
            return None
        boxes = np.array([s.box for s in kept], np.float32)
        usual = np.median(sliding_window_view(np.pad(boxes[:, 3], 3, mode="reflect"), 7), axis=1)
        steady = abs(boxes[:, 3] / usual - 1) < SPIKE
        if steady.sum() < 3:
            return None
        return Walk(
            np.array([s.silhouette for s in kept])[steady], np.array([s.time for s in kept])[steady], boxes[steady]
        )


def _moved(before: Sighting, now: Sighting) -> bool:
    reshaped = np.count_nonzero(before.silhouette != now.silhouette) > RESHAPED * np.count_nonzero(now.silhouette)
    return bool(reshaped) or apart(before.box, now.box) > SHIFTED
