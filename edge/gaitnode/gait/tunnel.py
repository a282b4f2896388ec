"""The 13 features of a silhouette tunnel and their covariance (Guo, Ishwar, Konrad 2009)."""

import numpy as np

from gaitnode.arrays import Floats, Image

FEATURES = ("x", "y", "t", "E", "W", "S", "N", "SE", "NW", "SW", "NE", "later", "earlier")
SPATIAL = np.array([name not in ("t", "later", "earlier") for name in FEATURES])
RIDGE = 1e-4  # keeps the covariance of a still or empty tunnel invertible


def tunnel_features(masks: Image) -> Floats:
    """Masks (t, rows, columns), 0 or 1 and no side over 255, to `FEATURES` (13, voxels), sorted by y.

    After its place come a voxel's distances to the tunnel's wall in ten directions, in pixels and frames.
    The first and last frames are walls too.
    """
    count, rows, columns = masks.shape
    # With an empty margin, any direction is a constant stride through the flattened volume.
    volume = np.zeros((rows, count + 1, columns + 1), np.uint8)
    volume[:, :count, :columns] = masks.transpose(1, 0, 2)
    flat = volume.ravel()
    frame, row = columns + 1, (count + 1) * (columns + 1)
    voxels = np.flatnonzero(flat.view(np.bool_))
    features = np.empty((len(FEATURES), len(voxels)), np.float32)
    y, within = np.divmod(voxels.astype(np.int32), row)
    t, x = np.divmod(within, frame)
    features[:3] = x, y, t
    for axis, stride in enumerate((1, row, row + 1, row - 1, frame)):
        for side, signed in enumerate((stride, -stride)):
            features[3 + 2 * axis + side] = _run_lengths(flat, signed).take(voxels)
    features[3:] -= 1
    features[7:11] *= np.sqrt(np.float32(2))
    return features


def covariance(features: Floats, scale: float) -> Floats:
    """Features (13, voxels) to a positive definite matrix (13, 13), with lengths in units of `scale` pixels."""
    count = max(features.shape[1], 1)
    centred = features - features.sum(1, keepdims=True) / count
    units = np.where(SPATIAL, scale, 1.0)
    matrix: Floats = (centred @ centred.T) / np.outer(units, units) / count + RIDGE * np.eye(len(FEATURES))
    return matrix


def _run_lengths(flat: Image, stride: int) -> Image:
    """How many set voxels follow in a row from each, itself included. Each pass doubles the reach."""
    runs, reach = flat.copy(), 1
    while True:
        shift = reach * abs(stride)
        here, ahead = (runs[:-shift], runs[shift:]) if stride > 0 else (runs[shift:], runs[:-shift])
        unfinished = here == reach
        if not unfinished.any():
            return runs
        here += ahead * unfinished.view(np.uint8)
        reach *= 2
