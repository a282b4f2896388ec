"""Fitting the distributions behind adaptive part weights."""

import numpy as np
from numpy.typing import NDArray

from gaitnode.arrays import Floats
from gaitnode.cues.adaptive import DIFFERENT, SAME, AdaptiveWeights
from gaitnode.errors import GaitError

LEAST_SPREAD, LEAST_GAP = 0.02, 1e-3
RIDGE = 1.5  # mean variances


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


def joint_capability(distances: Floats, same_person: NDArray[np.bool_], same_clothes: NDArray[np.bool_]) -> Floats:
    """Fisher's discriminant over all parts (clothes, parts), where his ratio judges each alone.

    Parts that err together, as all those of a look-alike's trunk do, then share one part's weight.
    Each row sums to the ratio of all parts together.
    """
    strangers = distances[:, ~same_person]
    scatter = np.cov(strangers)
    scatter += RIDGE * np.diag(scatter).mean() * np.eye(len(scatter))
    own = [distances[:, same_person & case] for case in (same_clothes, ~same_clothes)]
    gaps = [strangers.mean(1) - (pairs if pairs.size else own[SAME]).mean(1) for pairs in own]
    weights = np.maximum(np.linalg.solve(scatter, np.transpose(gaps)).T, LEAST_GAP)
    ratios = np.maximum((weights * gaps).sum(1, keepdims=True), LEAST_GAP)
    capability: Floats = ratios * weights / weights.sum(1, keepdims=True)
    return capability
