"""Weighting body parts by how likely their clothes are unchanged (Hossain, Makihara, Wang, Yagi 2010)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitnode.arrays import Floats
from gaitnode.gait.fitted import Constants

SAME, DIFFERENT = 0, 1
PRIOR = -2.5  # log odds of unchanged clothes: trusting a covered part costs far more than doubting a bare one
NEAREST = 0.05  # of a stranger's distance: keeps the logarithm finite when a walk meets itself


@dataclass(frozen=True)
class AdaptiveWeights:
    """Gaussians on each part's log distance. Methods take one probe's distances (parts, people), NaN where unknown."""

    means: Floats  # (person, clothes, parts); the first two axes are SAME, DIFFERENT
    spreads: Floats  # standard deviations, likewise
    capability: Floats  # (clothes, parts): how much each part helps to tell people apart; never quite zero

    @classmethod
    def read(cls, constants: Constants) -> Self:
        return cls(constants["means"], constants["spreads"], constants["capability"])

    @property
    def scales(self) -> Floats:
        """Each part's usual distance (parts,) to a stranger in the same clothes."""
        scales: Floats = np.exp(self.means[DIFFERENT, SAME])
        return scales

    def same_clothes(self, distances: Floats) -> Floats:
        """The posterior (parts,) that the probe wears on each part what the gallery wore."""
        known = distances[:, ~np.isnan(distances[0])]
        logs = np.log(np.maximum(known, NEAREST * self.scales[:, None]))
        # At most one person is the probe: the nearest by the parts that clothes affect least, or nobody.
        leader = (self.capability[DIFFERENT] / self.scales @ known).argmin()
        likelihood = np.logaddexp.reduce(_log_density(logs[:, leader], self.means, self.spreads))
        # The rest are strangers. Their distances move together, so they count as one observation.
        others = np.delete(logs, leader, axis=1).T[:, None]
        likelihood += _log_density(others, self.means[DIFFERENT], self.spreads[DIFFERENT]).sum(0) / max(len(others), 1)
        posterior: Floats = 0.5 + 0.5 * np.tanh((likelihood[SAME] - likelihood[DIFFERENT] + PRIOR) / 2)
        return posterior

    def weights(self, same_clothes: Floats) -> Floats:
        """Posteriors (parts,) to weights (parts,) that sum to one."""
        expected = same_clothes * self.capability[SAME] + (1 - same_clothes) * self.capability[DIFFERENT]
        weights: Floats = expected / expected.sum()
        return weights

    def combine(self, distances: Floats, weights: Floats | None = None) -> Floats:
        """One distance to each person (people,), about 1 for a stranger. The weights adapt unless given."""
        if weights is None:
            weights = self.weights(self.same_clothes(distances))
        return (weights / self.scales).astype(np.float32) @ distances


def _log_density(values: Floats, means: Floats, spreads: Floats) -> Floats:
    density: Floats = -0.5 * ((values - means) / spreads) ** 2 - np.log(spreads)
    return density
