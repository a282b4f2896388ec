"""What someone is doing: the nearest dictionary segment, then a vote (Guo, Ishwar, Konrad 2009)."""

from typing import Literal

import numpy as np

from gaitnode.arrays import Floats, Integers
from gaitnode.gait.fitted import Constants
from gaitnode.gait.metrics import from_log_vectors, riemannian, squared_distances_to
from gaitnode.gait.segments import segment_vectors
from gaitnode.gait.walk import Walk

WALK = "walk"
MOST_SEGMENTS = 5

# "whitened" is log-Euclidean, after damping the directions in which examples of one action differ.
Metric = Literal["whitened", "log-euclidean", "riemannian"]


class Actions:
    """`constants` is the content of `actions.npz`."""

    def __init__(self, constants: bytes, metric: Metric = "whitened") -> None:
        saved = Constants("actions", constants)
        self.names = [str(name) for name in saved["names"]]
        self._dictionary = Dictionary(saved["vectors"], saved["labels"], saved["whitening"], metric)

    def classify(self, walk: Walk) -> str | None:
        """The action's name, or None if the walk is shorter than one segment."""
        vectors = segment_vectors(walk, MOST_SEGMENTS)
        return self.names[vote(*self._dictionary.nearest(vectors))] if len(vectors) else None


class Dictionary:
    """Log-Euclidean vectors (entries, 91) with their labels (entries,)."""

    def __init__(self, vectors: Floats, labels: Integers, whitening: Floats, metric: Metric) -> None:
        self._labels = labels
        self._map = whitening if metric == "whitened" else np.eye(len(whitening), dtype=np.float32)
        self._squared_distances = squared_distances_to(vectors @ self._map)
        self._matrices = from_log_vectors(vectors) if metric == "riemannian" else None

    def nearest(self, vectors: Floats) -> tuple[Integers, Floats]:
        """The label of each segment's nearest entry, and its distance."""
        distances = np.sqrt(self._squared_distances(vectors @ self._map))
        if self._matrices is not None:
            queries = zip(from_log_vectors(vectors), distances, strict=True)
            distances = np.array([_riemannian_search(query, self._matrices, bounds) for query, bounds in queries])
        return self._labels[distances.argmin(1)], distances.min(1)


def vote(labels: Integers, distances: Floats) -> int:
    """The commonest label; among equals, the one with the least summed distance."""
    return int(np.lexsort((np.bincount(labels, distances), -np.bincount(labels)))[0])


def _riemannian_search(query: Floats, entries: Floats, lower_bounds: Floats) -> Floats:
    """Exact distances to the entries that could be the nearest, and infinity to the rest."""
    likeliest = lower_bounds.argmin()
    possible = lower_bounds <= max(float(riemannian(query, entries[likeliest])), lower_bounds[likeliest])
    distances = np.full(len(entries), np.inf)
    distances[possible] = riemannian(query, entries[possible])
    return distances
