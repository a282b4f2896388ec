"""Fitting the distributions behind adaptive part weights."""

import numpy as np
from numpy.typing import NDArray

from gaitnode.arrays import Floats
from gaitnode.cues.adaptive import DIFFERENT, SAME, AdaptiveWeights
from gaitnode.errors import GaitError

LEAST_SPREAD, LEAST_GAP = 0.02, 1e-3


def fit_adaptive(distances: Floats, same_person: NDArray[np.bool_], same_clothes: NDArray[np.bool_]) -> AdaptiveWeights:
    """Fit on probe-to-person distances (parts, pairs), best from people whom the descriptor has not seen.

    `same_person` is (pairs,). `same_clothes` is (pairs,), or (parts, pairs) where a garment covers only some parts;
    a part whose clothes never change gets the same distributions for both cases. NaN distances are left out.
    """
    logs = np.log(np.maximum(distances, 1e-6))
    unchanged = np.broadcast_to(same_clothes, logs.shape)
    means, spreads = np.empty((2, 2, 2, len(logs)))
    for part, (values, kept) in enumerate(zip(logs, unchanged, strict=True)):
        for person, chosen in ((SAME, same_person), (DIFFERENT, ~same_person)):
            usable = chosen & np.isfinite(values)
            same, changed = values[usable & kept], values[usable & ~kept]
            if not len(same):
                raise GaitError("fitting part weights needs at least two people, each with several normal walks")
            for clothes, sample in ((SAME, same), (DIFFERENT, changed if len(changed) else same)):
                means[person, clothes, part] = sample.mean()
                spreads[person, clothes, part] = max(sample.std(), LEAST_SPREAD)
    fisher_ratios = np.maximum(means[DIFFERENT] - means[SAME], LEAST_GAP) ** 2 / (spreads**2).sum(0)
    return AdaptiveWeights(means, spreads, fisher_ratios)
