"""The shape that the four identity cues share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from gaitnode.arrays import Floats, Integers
from gaitnode.gait.walk import Walk

IDENTITY_CUES = ("eigengait", "parts", "covariance", "embedding")


@dataclass(frozen=True)
class Templates:
    """One cue's descriptors of all enrolled walks, stacked."""

    rows: Floats  # (rows, size), float32
    owners: Integers  # (rows,) the person of each row, in rising order
    people: int  # some of whom may own no row

    @classmethod
    def stack(cls, descriptors: Sequence[Floats], owners: Sequence[int], people: int) -> Self:
        """From one descriptor and one owner for each walk; at least one."""
        order = np.argsort(owners, kind="stable").tolist()
        row_owners = np.repeat([owners[i] for i in order], [len(descriptors[i]) for i in order])
        return cls(np.concatenate([descriptors[i] for i in order], dtype=np.float32), row_owners, people)

    def nearest(self) -> Callable[[Floats], Floats]:
        """A function from distances to rows (..., rows) to each person's smallest (..., people), or NaN.

        It does not keep the rows alive: each cue has its own copy, in the order that it reads fastest.
        """
        people, (present, starts) = self.people, np.unique(self.owners, return_index=True)

        def nearest(distances: Floats) -> Floats:
            smallest = np.full((*distances.shape[:-1], people), np.nan, np.float32)
            smallest[..., present] = np.minimum.reduceat(distances, starts, axis=-1)
            return smallest

        return nearest


class Cue(Protocol):
    @property
    def tag(self) -> str:
        """Changes whenever `describe` would give other numbers, so that stale caches are re-derived."""

    def describe(self, walk: Walk) -> Floats | None:
        """A few rows (rows, size) that survive storage as float16, or None to abstain."""

    def fit(self, templates: Templates) -> Callable[[Floats], Floats]:
        """A function from a descriptor to its distance from each person (people,), never negative."""
