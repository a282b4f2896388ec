import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.gait.metrics import riemannian
from gaitnode.gait.tunnel import FEATURES, covariance, tunnel_features
from tests.support.gaits import stick_walk

COMPASS = {"E": (0, 0, 1), "W": (0, 0, -1), "S": (0, 1, 0), "N": (0, -1, 0), "later": (1, 0, 0), "earlier": (-1, 0, 0)}
COMPASS |= {name: np.add(COMPASS[name[0]], COMPASS[name[1]]) for name in ("SE", "NW", "SW", "NE")}


@given(seed=st.integers(0, 2**32), shape=st.tuples(*[st.integers(1, 5)] * 3), fill=st.floats(0.5, 1))
def test_each_distance_is_the_way_to_the_wall(seed, shape, fill):
    masks = (np.random.default_rng(seed).random(shape) < fill).astype(np.uint8)
    inside = {tuple(voxel) for voxel in np.argwhere(masks)}
    features = tunnel_features(masks)
    assert features.shape == (13, len(inside))
    for x, y, t, *distances in features.T:
        voxel = np.array([t, y, x])
        for name, distance in zip(FEATURES[3:], distances, strict=True):
            steps = next(n for n in range(6) if tuple(voxel + np.multiply(COMPASS[name], n + 1)) not in inside)
            assert np.isclose(distance, steps * np.linalg.norm(COMPASS[name]))


def test_covariance_ignores_place_and_size_but_not_shape():
    frames = stick_walk().frames[:12]
    matrix = covariance(tunnel_features(frames), 8)
    assert riemannian(matrix, covariance(tunnel_features(np.roll(frames, 5, axis=2)), 8)) < 1e-2
    doubled = covariance(tunnel_features(frames.repeat(2, 1).repeat(2, 2)), 16)
    other = covariance(tunnel_features(stick_walk(frontal=True).frames[:12]), 8)
    assert riemannian(matrix, doubled) < riemannian(matrix, other) / 3


def test_an_empty_tunnel_has_an_invertible_covariance():
    assert np.linalg.eigvalsh(covariance(tunnel_features(np.zeros((4, 8, 8), np.uint8)), 1)).min() > 0
