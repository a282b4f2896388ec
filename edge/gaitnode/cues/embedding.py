"""The learnt cue: a network's view of sixteen horizontal strips of the body."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.cues.adaptive import AdaptiveWeights
from gaitnode.cues.cue import Templates
from gaitnode.errors import GaitError
from gaitnode.gait.fitted import Constants
from gaitnode.gait.metrics import unit
from gaitnode.gait.walk import Walk
from gaitnode.network import Network

STRIPS = 16
SNIPPETS = 16  # spread over the walk, so that a long one costs no more than a short one
SNIPPET_OFFSETS = np.array([-0.08, 0, 0.08])  # seconds
COLUMNS = slice(12, 52)
SINGLE_WALK_HANDICAP = 0.07  # of cosine: one walk is noisier than the mean, so it must be clearly nearer to count
CRACK = 7  # rows: a gap in a body that is less tall than this is the segmenter's fault
WHOLE, RAGGED, LEAST_TRUST = 0.035, 0.12, 0.4  # shares of a strip that lie in cracks, and what the latter counts for
_ROWS = np.arange(STRIPS)
_NEARBY = np.exp(-0.5 * ((_ROWS[:, None] - _ROWS) / 1.5) ** 2)  # a strip also sees its neighbours


def snippets_of(walk: Walk) -> Image:
    """(16, 3, 64, 40): threes of neighbouring silhouettes."""
    inner = walk.times[np.linspace(0, len(walk.times) - 1, SNIPPETS + 2)[1:-1].round().astype(int)]
    return walk.facing_left[walk.nearest(inner[:, None] + SNIPPET_OFFSETS), :, COLUMNS]


def trust_in(snippets: Image) -> Floats:
    """A factor (16, 1) for each strip. People whose clothes match the background are full of holes, and so alike."""
    poses = np.pad(snippets[:, 1], ((0, 0), (CRACK, CRACK), (0, 0)))
    mended = cv2.morphologyEx(poses.reshape(-1, poses.shape[2]), cv2.MORPH_CLOSE, np.ones((CRACK, 1), np.uint8))
    seen, whole = (np.reshape(frames, poses.shape)[:, CRACK:-CRACK].sum((0, 2)) for frames in (poses, mended))
    cracked = (whole - seen).reshape(STRIPS, -1).sum(1) / np.maximum(whole.reshape(STRIPS, -1).sum(1), 1)
    trust: Floats = np.interp(_NEARBY @ cracked / _NEARBY.sum(1), (WHOLE, RAGGED), (1, LEAST_TRUST))
    return trust[:, None]


class Embedding:
    """`constants` are fitted after the network, by `gaitlab.training.strips`."""

    def __init__(self, network: Network, network_tag: str, constants: bytes) -> None:
        self._network = network
        saved = Constants("strips", constants)
        if str(saved["network"]) != network_tag:  # everyone would look alike
            raise GaitError("strips.npz was fitted to another embedding network; let `gaitlab train embedding` finish")
        self.tag = saved.tag
        self.adaptive = AdaptiveWeights.read(saved)
        self._whitening = Whitening(saved["centre"], saved["spread"], saved["nuisance"])

    def describe(self, walk: Walk) -> Floats:
        return descriptor_of(walk, self._network, self._whitening)

    def fit(self, templates: Templates) -> Callable[[Floats], Floats]:
        measure = strip_distances(templates)
        return lambda descriptor: self.adaptive.combine(measure(descriptor))


@dataclass(frozen=True)
class Whitening:
    """Damps the directions in which one person's walks vary most: view, clothes, camera (Hatch et al. 2006)."""

    centre: Floats  # (16, size)
    spread: Floats  # (16, size)
    nuisance: Floats  # (directions, 16 * size): orthogonal; each removes its squared length of its direction

    def __call__(self, strips: Floats) -> Floats:
        """Raw strips (..., 16, size) to unit vectors of the same shape."""
        flat = unit((strips - self.centre) / self.spread).reshape(*strips.shape[:-2], -1)
        return unit((flat - flat @ self.nuisance.T @ self.nuisance).reshape(strips.shape))


def raw_strips(network: Network, snippets: Image) -> Floats:
    strips: Floats = network(snippets[None].astype(np.float32))[0]
    return strips


def descriptor_of(walk: Walk, network: Network, whitening: Whitening) -> Floats:
    """(1, 16 * size). A strip that is trusted less is shorter, and so resembles everyone less."""
    snippets = snippets_of(walk)
    return (whitening(raw_strips(network, snippets)) * trust_in(snippets)).reshape(1, -1)


def strip_distances(templates: Templates) -> Callable[[Floats], Floats]:
    """A function from a descriptor to its distances (16, people) from each person's best template.

    That is usually the mean of their walks, and a single walk where they were enrolled from several directions.
    """
    present, starts = np.unique(templates.owners, return_index=True)
    walks = templates.rows.reshape(len(templates.rows), STRIPS, -1)
    strips = np.concatenate([unit(np.add.reduceat(walks, starts)), walks])
    owners, people = np.concatenate([present, templates.owners]), templates.people
    handicaps = np.where(np.arange(len(owners)) < len(present), 0, SINGLE_WALK_HANDICAP)
    firsts = np.searchsorted(np.sort(owners), present)

    def measure(descriptor: Floats) -> Floats:
        cosines = (strips.swapaxes(0, 1) @ descriptor.astype(np.float32).reshape(STRIPS, -1, 1))[..., 0]
        best = np.lexsort((handicaps - cosines.mean(0), owners))[firsts]
        distances = np.full((STRIPS, people), np.nan, np.float32)
        distances[:, present] = np.sqrt(np.maximum(2 - 2 * cosines[:, best], 0))
        return distances

    return measure
