"""The learnt cue: a network's view of sixteen horizontal strips of the body."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.cues.cue import Templates
from gaitnode.errors import GaitError
from gaitnode.gait.fitted import Constants
from gaitnode.gait.hidden import Hidden, HiddenParts, in_place
from gaitnode.gait.metrics import unit
from gaitnode.gait.walk import Walk
from gaitnode.network import Network

STRIPS = 16
SNIPPETS = 16  # spread over the walk, so that a long one costs no more than a short one
SNIPPET_OFFSETS = np.array([-0.08, 0, 0.08])  # seconds
COLUMNS = slice(12, 52)
STRIP_WEIGHTS = np.linspace(0.7, 1.3, STRIPS, dtype=np.float32) ** 2  # clothes change the legs least


def snippets_of(walk: Walk, hidden: Hidden) -> Image:
    """(16, 3, 64, 40): threes of neighbouring silhouettes."""
    inner = walk.times[np.linspace(0, len(walk.times) - 1, SNIPPETS + 2)[1:-1].round().astype(int)]
    return in_place(walk.facing_left[walk.nearest(inner[:, None] + SNIPPET_OFFSETS)], hidden)[..., COLUMNS]


def visible_strips(snippets: Image) -> Floats:
    """Snippets (..., snippets, 3, 64, 40) to (..., 16): 0 for a strip that is mostly hidden, and 1 for the rest."""
    rows = snippets.any((-4, -3, -1))
    visible: Floats = (rows.reshape(*rows.shape[:-1], STRIPS, -1).mean(-1) > 0.5).astype(np.float32)
    return visible


@dataclass(frozen=True)
class Whitening:
    """Damps the directions in which one person's walks vary most: view, clothes, camera (Hatch et al. 2006)."""

    centre: Floats  # (16, size)
    spread: Floats  # (16, size)
    nuisance: Floats  # (directions, 16 * size): orthogonal; each removes its squared length of its direction

    def __call__(self, strips: Floats, visible: Floats) -> Floats:
        """Raw strips (16, size) to unit vectors, or zeros where they are not `visible` (16,)."""
        flat = (unit((strips - self.centre) / self.spread) * visible[:, None]).ravel()
        return unit((flat - self.nuisance @ flat @ self.nuisance).reshape(strips.shape)) * visible[:, None]


class Embedding:
    """`constants` are fitted after the network, by `gaitlab.training.strips`."""

    may_abstain = False

    def __init__(self, network: Network, network_tag: str, constants: bytes, hidden_parts: HiddenParts) -> None:
        self._network, self._hidden_parts = network, hidden_parts
        saved = Constants("strips", constants)
        if str(saved["network"]) != network_tag:  # everyone would look alike
            raise GaitError("strips.npz was fitted to another embedding network; let `gaitlab train embedding` finish")
        self.tag = f"{saved.tag}+{hidden_parts.tag}"
        self.width: int = saved["centre"].size
        self._whitening = Whitening(saved["centre"], saved["spread"], saved["nuisance"])

    def describe(self, walk: Walk) -> Floats:
        snippets = snippets_of(walk, self._hidden_parts(walk.facing_left))
        return self._whitening(raw_strips(self._network, snippets), visible_strips(snippets)).reshape(1, -1)

    def fit(self, templates: Templates) -> Callable[[Floats], Floats]:
        """A template is the mean of its walks, and only the strips that the probe shows too are compared.

        The distance is the tangent of half the angle between them: 1 for no resemblance.
        """
        present, starts = np.unique(templates.owners, return_index=True)
        strips = unit(np.add.reduceat(templates.rows.reshape(len(templates.rows), STRIPS, -1), starts))
        rows, weights = (strips * STRIP_WEIGHTS[:, None]).reshape(len(strips), -1), strips.any(2) * STRIP_WEIGHTS
        count = templates.count

        def measure(descriptor: Floats) -> Floats:
            probe = descriptor[0].astype(np.float32)
            cosines = (rows @ probe / (weights @ probe.reshape(STRIPS, -1).any(1) + 1e-6)).clip(-0.99, 1)
            distances = np.full(count, np.nan, np.float32)
            distances[present] = np.sqrt((1 - cosines) / (1 + cosines))
            return distances

        return measure


def raw_strips(network: Network, snippets: Image) -> Floats:
    strips: Floats = network(snippets[None].astype(np.float32))[0]
    return strips
