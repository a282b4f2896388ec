"""What EigenGait and the covariance cue share: one projected vector a walk, matched to its nearest neighbour."""

from collections.abc import Callable

import numpy as np

from gaitnode.arrays import Floats
from gaitnode.cues.cue import Templates
from gaitnode.gait.fitted import Constants, Projection
from gaitnode.gait.metrics import squared_distances_to
from gaitnode.gait.rhythm import Rhythm, rhythm_of
from gaitnode.gait.walk import Walk


class ProjectedCue:
    """Distances run from 0 to 2. Abstains on a walk without a rhythm."""

    may_abstain = True

    def __init__(self, constants: Constants, features: Callable[[Rhythm], Floats]) -> None:
        self.tag = constants.tag
        self._projection = Projection.read(constants)
        self.width: int = self._projection.axes.shape[1]
        self._features = features

    def describe(self, walk: Walk) -> Floats | None:
        rhythm = rhythm_of(walk)
        return None if rhythm is None else self._projection(self._features(rhythm)[None])

    def fit(self, templates: Templates) -> Callable[[Floats], Floats]:
        squared_distances, nearest = squared_distances_to(templates.rows), templates.nearest()
        return lambda descriptor: np.sqrt(nearest(squared_distances(descriptor)[0]))
