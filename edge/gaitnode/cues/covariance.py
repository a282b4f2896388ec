"""Who is walking, from the covariance of the silhouette tunnel (after Guo, Ishwar, Konrad 2009)."""

import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.cues.projected import ProjectedCue
from gaitnode.gait.fitted import Constants
from gaitnode.gait.metrics import log_vectors
from gaitnode.gait.rhythm import Rhythm
from gaitnode.gait.tunnel import FEATURES, covariance, tunnel_features
from gaitnode.gait.walk import SIZE

BANDS = 8
POSES = 14  # frames kept of each stride, so that a slow walker's tunnel is no longer
MOST_CYCLES = 2


class Covariance(ProjectedCue):
    """`constants` is the content of `covariance.npz`."""

    def __init__(self, constants: bytes) -> None:
        super().__init__(Constants("covariance", constants), band_covariances)


def band_covariances(rhythm: Rhythm) -> Floats:
    """The log-Euclidean mean over strides of each horizontal band's covariance, flattened (8 * 91,)."""
    matrices = np.array([_of_stride(rhythm.frames[cycle]) for cycle in rhythm.cycles(MOST_CYCLES)])
    mean: Floats = log_vectors(matrices).mean(0)
    return mean.ravel()


def _of_stride(frames: Image) -> list[Floats]:
    features = tunnel_features(frames[np.arange(POSES) * len(frames) // POSES])
    height = SIZE // BANDS
    edges = np.searchsorted(features[FEATURES.index("y")], np.arange(height, SIZE, height))
    return [covariance(band, height) for band in np.split(features, edges, axis=1)]
