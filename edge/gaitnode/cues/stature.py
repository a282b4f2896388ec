"""How tall a walker is, against those who were enrolled on the same fixed camera. It needs no calibration step."""

from collections.abc import Sequence

import numpy as np

from gaitnode.arrays import Floats, Integers
from gaitnode.gait.hidden import HiddenParts
from gaitnode.gait.walk import Walk

STATURE = "stature"
STEP = 0.55  # seconds; over a step, the bobbing of the head evens out
MOST_POINTS = 8

# Spreads are shares of a height. They are round figures for people and cameras at large, fitted to no data.
BETWEEN_PEOPLE = 0.06
BETWEEN_DAYS = 0.015  # shoes, hair and hurry
ALONG_A_WALK = 0.02
MISMEASURED = 0.02  # the chance that a height is far off for the right person: a hat, or feet lost in shadow
MOST_FOR = 0.5  # of score. People of one height tend to have one build, which the other cues have counted already.
# How height grows with the feet's column and row. The second is the person's height over the camera's.
USUAL_SLOPES, SLOPE_SPREADS = np.array([0, 0.7]), np.array([0.05, 0.5])
# A camera that has moved shows feet where nobody's were. The doubt that this adds, by column and row, soon outgrows
# the spread between people, and then stature says nothing.
OFF_THE_PATH = np.array([0.02, 1.5])


class StatureCue:
    width, may_abstain = 3, True

    def __init__(self, hidden_parts: HiddenParts) -> None:
        self._hidden_parts = hidden_parts
        self.tag = f"{STATURE}:1+{hidden_parts.tag}"

    def describe(self, walk: Walk) -> Floats | None:
        """The feet's column and row, and the height, in pixels, at a few points of the walk (points, 3).

        None if the head or legs are hidden, or if the silhouettes came cropped, with no picture around them.
        """
        columns, tops, _, heights = walk.boxes.T
        if not tops.any() or any(self._hidden_parts(walk.facing_left)):
            return None
        count = int(np.clip(np.ptp(walk.times) / STEP, 1, min(MOST_POINTS, len(tops))))
        steps = np.array_split(np.column_stack([columns, tops + heights, heights]), count)
        return np.array([np.median(step, axis=0) for step in steps])


class CameraHeights:
    """The enrolled walks of one camera: their descriptors, and the number of the person who walked each, rising.

    On a flat floor, someone's height in pixels is a plane over the place of their feet. Its slopes are learnt from
    how each person's height changes from place to place. Stature is the log of a height over that plane's.
    """

    def __init__(self, walks: Sequence[Floats], people: Sequence[int]) -> None:
        self.people, owners = np.unique(np.repeat(people, [len(walk) for walk in walks]), return_inverse=True)
        points = np.vstack(walks).astype(np.float64)
        self._middle = points.mean(0)
        self._places, heights = self._scaled(points)
        self._own_places = _means(self._places, owners)
        moves, growth = self._places - self._own_places[owners], heights - _means(heights, owners)[owners]
        self._slope_doubt = np.linalg.inv(moves.T @ moves / ALONG_A_WALK**2 + np.diag(SLOPE_SPREADS**-2))
        self._slopes = self._slope_doubt @ (moves.T @ growth / ALONG_A_WALK**2 + USUAL_SLOPES / SLOPE_SPREADS**2)
        statures = self._statures(self._places, heights)
        self._own_statures = np.array(
            [np.median(own) for own in np.split(statures, np.flatnonzero(np.diff(owners)) + 1)]
        )
        # Stairs, or walks from before and after a move, disagree with the plane, and then it is trusted less.
        spread = np.quantile(abs(statures - self._own_statures[owners]), 0.68)  # a few broken masks leave it alone
        self._misfit = max(float(spread) ** 2 - ALONG_A_WALK**2, 0)

    def evidence(self, points: Floats) -> Floats:
        """For each of `people`, the log of how much likelier this walk's height is for them than for a stranger."""
        places, heights = self._scaled(points)
        difference = np.median(self._statures(places, heights)) - self._own_statures
        apart = places.mean(0) - self._own_places
        off_the_path = np.median(np.square((places[:, None] - self._places) * OFF_THE_PATH).sum(2).min(1))
        own = BETWEEN_DAYS**2 + self._misfit + off_the_path + (apart @ self._slope_doubt * apart).sum(1)
        others = own + BETWEEN_PEOPLE**2
        ratio = np.sqrt(others / own) * np.exp(difference**2 / 2 * (1 / others - 1 / own))
        evidence: Floats = np.minimum(np.log((1 - MISMEASURED) * ratio + MISMEASURED), MOST_FOR)
        return evidence

    def _scaled(self, points: Floats) -> tuple[Floats, Floats]:
        """Places from the middle of all walks, and heights, both in mean heights."""
        return (points[:, :2] - self._middle[:2]) / self._middle[2], points[:, 2] / self._middle[2]

    def _statures(self, places: Floats, heights: Floats) -> Floats:
        statures: Floats = np.log(heights / np.maximum(1 + places @ self._slopes, 0.1))  # beyond the horizon
        return statures


def _means(values: Floats, owners: Integers) -> Floats:
    sums = np.zeros((owners.max() + 1, *values.shape[1:]))
    np.add.at(sums, owners, values)
    means: Floats = (sums.T / np.bincount(owners)).T
    return means
