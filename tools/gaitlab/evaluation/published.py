"""Two of the papers' methods as they were published, to rank people by beside our versions of them.

Each is fitted on the enrolled walks, lets every piece of a walk find its nearest enrolled piece, and takes the vote.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitnode.arrays import Floats, Integers
from gaitnode.gait.action import Dictionary, vote
from gaitnode.gait.metrics import squared_distances_to, unit
from gaitnode.gait.rhythm import rhythm_of, self_similarity
from gaitnode.gait.segments import segment_vectors
from gaitnode.gait.walk import RATE, Walk

UNIT_SIZE = 32
KEPT_VARIANCE = 0.95
MOST_SEGMENTS = 6  # of a walk; the Riemannian metric is slow

Search = Callable[[Floats], tuple[Integers, Floats]]  # pieces to the label of each one's nearest, and its distance


class Method(NamedTuple):
    pieces_of: Callable[[Walk], Floats]  # (pieces, size); none if the walk is too short
    search_in: Callable[[Floats, Integers], Search]

    def enrol(self, walks: Sequence[tuple[str, Floats]]) -> Callable[[Floats], str | None]:
        """From each enrolled walk's person and pieces, a function from a walk's pieces to the person voted for."""
        names, labels = np.unique([person for person, pieces in walks for _ in pieces], return_inverse=True)
        if not len(labels):
            return lambda _: None
        search = self.search_in(np.vstack([pieces for _, pieces in walks]), labels)
        return lambda pieces: str(names[vote(*search(pieces))]) if len(pieces) else None


def similarity_units(walk: Walk) -> Floats:
    """Stride-by-stride tiles of the whole body's self-similarity plot, from each legs-apart pose."""
    units = []
    if rhythm := rhythm_of(walk):
        plot, stride = self_similarity(rhythm.frames), rhythm.period * RATE
        starts = np.arange(rhythm.phase * RATE, len(plot) - stride, stride / 2)
        for start in starts if len(starts) else [0]:
            span = slice(round(start), round(start + stride) + 1)
            tile = cv2.resize(plot[span, span], (UNIT_SIZE, UNIT_SIZE))
            units.append(unit(np.ravel(tile - tile.mean())))
    return np.reshape(units, (-1, UNIT_SIZE**2))


def _by_principal_components(units: Floats, labels: Integers) -> Search:
    _, spreads, axes = np.linalg.svd(units - units.mean(0), full_matrices=False)
    variance = np.cumsum(spreads**2)
    kept = axes[: 1 + np.searchsorted(variance, KEPT_VARIANCE * variance[-1])].T
    squared_distances = squared_distances_to(units @ kept)

    def search(pieces: Floats) -> tuple[Integers, Floats]:
        squares = squared_distances(pieces @ kept)
        return labels[squares.argmin(1)], np.sqrt(squares.min(1))

    return search


PUBLISHED = {
    "eigengait, as published": Method(similarity_units, _by_principal_components),
    "covariance, as published": Method(
        lambda walk: segment_vectors(walk, MOST_SEGMENTS),
        lambda vectors, labels: Dictionary(vectors, labels, np.eye(vectors.shape[1]), "riemannian").nearest,
    ),
}
