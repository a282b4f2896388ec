import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_logeuclid, distance_riemann

from gaitnode.gait.metrics import from_log_vectors, log_vectors, riemannian, squared_distances_to

seeds = st.integers(0, 2**32)


def covariances(seed):
    samples = np.random.default_rng(seed).normal(size=(3, 13, 20))
    return samples @ samples.swapaxes(1, 2)


@given(seeds)
def test_both_metrics_agree_with_pyriemann(seed):
    a, b, _ = covariances(seed)
    assert riemannian(a, b) == pytest.approx(distance_riemann(a, b))
    assert np.linalg.norm(log_vectors(a) - log_vectors(b)) == pytest.approx(distance_logeuclid(a, b))


@given(seeds)
def test_the_riemannian_distance_is_an_affine_invariant_metric(seed):
    a, b, c = covariances(seed)
    assert riemannian(a, a) == pytest.approx(0, abs=1e-9)
    assert riemannian(a, b) == pytest.approx(riemannian(b, a))
    assert riemannian(a, c) <= riemannian(a, b) + riemannian(b, c)
    assert riemannian(c @ a @ c, c @ b @ c) == pytest.approx(riemannian(a, b))


@given(seeds)
def test_log_vectors_lose_nothing_and_bound_the_riemannian_distance(seed):
    matrices = covariances(seed)
    vectors = log_vectors(matrices)
    assert np.allclose(from_log_vectors(vectors), matrices)
    assert (np.linalg.norm(vectors[1:] - vectors[0], axis=1) <= riemannian(matrices[0], matrices[1:])).all()


@given(seeds)
def test_squared_distances_are_euclidean_and_never_negative(seed):
    rows = np.random.default_rng(seed).normal(size=(2, 5, 8))
    squares = squared_distances_to(rows)(rows[:, :3])
    assert np.allclose(squares, np.square(rows[:, :3, None] - rows[:, None]).sum(-1), atol=1e-4)
    assert squares.min() >= 0
