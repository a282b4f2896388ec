"""Rates, with intervals that respect that one person's walks are not independent."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

DRAWS = 2000
Z = 1.96  # for 95%


@dataclass(frozen=True)
class Share:
    count: int
    total: int
    percent: float
    low: float
    high: float


def share_of(trials: Iterable[tuple[str, bool]]) -> Share | None:
    """The share of (person, outcome) pairs that are true, with a 95% interval; None if there are none.

    The interval comes from redrawing whole people. That has no width when all fare alike, as when
    nobody was ever misnamed, so it is widened to Wilson's.
    """
    if not (pairs := list(trials)):
        return None
    _, owners = np.unique([person for person, _ in pairs], return_inverse=True)
    hits, totals = np.bincount(owners, [outcome for _, outcome in pairs]), np.bincount(owners)
    drawn = np.random.default_rng(0).integers(len(totals), size=(DRAWS, len(totals)))
    low, high = np.quantile(hits[drawn].sum(1) / totals[drawn].sum(1), [0.025, 0.975])
    count, total = int(hits.sum()), len(pairs)
    middle = (count + Z**2 / 2) / (total + Z**2)
    reach = Z * (count * (total - count) / total + Z**2 / 4) ** 0.5 / (total + Z**2)
    rates = count / total, max(0, min(low, middle - reach)), min(1, max(high, middle + reach))
    return Share(count, total, *(round(100 * float(rate), 2) for rate in rates))
