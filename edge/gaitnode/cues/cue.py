"""The shape that the cues share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from gaitnode.arrays import Floats, Integers
from gaitnode.gait.walk import Walk

IDENTITY_CUES = ("eigengait", "parts", "covariance", "embedding")

Signature = dict[str, Floats]  # a walk's descriptor by each cue that did not abstain


@dataclass(frozen=True)
class Templates:
    """One cue's descriptors of all enrolled walks, stacked."""

    rows: Floats  # (rows, size), float32
    owners: Integers  # (rows,) the template of each row, in rising order
    count: int  # of templates, some of which may own no row

    @classmethod
    def stack(cls, descriptors: Sequence[Floats], owners: Sequence[int], count: int) -> Self:
        """From one descriptor and one owner for each walk; at least one."""
        order = np.argsort(owners, kind="stable").tolist()
        row_owners = np.repeat([owners[i] for i in order], [len(descriptors[i]) for i in order])
        return cls(np.concatenate([descriptors[i] for i in order], dtype=np.float32), row_owners, count)

    def nearest(self) -> Callable[[Floats], Floats]:
        """A function from distances to rows (..., rows) to each template's smallest (..., count), or NaN.

        It does not keep the rows alive: each cue has its own copy, in the order that it reads fastest.
        """
        count, (present, starts) = self.count, np.unique(self.owners, return_index=True)

        def nearest(distances: Floats) -> Floats:
            smallest = np.full((*distances.shape[:-1], count), np.nan, np.float32)
            smallest[..., present] = np.minimum.reduceat(distances, starts, axis=-1)
            return smallest

        return nearest


class Describer(Protocol):
    @property
    def tag(self) -> str:
        """Changes whenever `describe` would give other numbers, so that stale caches are re-derived."""

    @property
    def width(self) -> int: ...

    @property
    def may_abstain(self) -> bool: ...

    def describe(self, walk: Walk) -> Floats | None:
        """A few rows (rows, width) that survive storage as float16, or None to abstain."""


class Cue(Describer, Protocol):
    """One of the `IDENTITY_CUES`."""

    def fit(self, templates: Templates) -> Callable[[Floats], Floats]:
        """A function from a descriptor to its distance from each template (count,), never negative."""


def signature(walk: Walk, cues: Mapping[str, Describer]) -> Signature:
    return {name: rows for name, cue in cues.items() if (rows := cue.describe(walk)) is not None}
