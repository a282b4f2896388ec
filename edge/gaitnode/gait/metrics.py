"""Distances between vectors, and between covariance matrices."""

from collections.abc import Callable

import numpy as np

from gaitnode.arrays import Floats


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def squared_distances_to(rows: Floats) -> Callable[[Floats], Floats]:
    """Prepare rows (..., n, size) so that probes (..., m, size) meet them all (..., m, n) in one matrix product."""
    columns = np.ascontiguousarray(rows.swapaxes(-1, -2), np.float32)
    norms = np.einsum("...ij,...ij->...j", columns, columns)[..., None, :]

    def squared_distances(probes: Floats) -> Floats:
        probes = probes.astype(np.float32)
        squares: Floats = (-2 * probes) @ columns
        squares += norms
        squares += np.square(probes).sum(-1, keepdims=True)
        return np.maximum(squares, 0, out=squares)

    return squared_distances


def riemannian(first: Floats, others: Floats) -> Floats:
    """The affine-invariant distance from one matrix (n, n) to others (..., n, n), all positive definite.

    It is the norm of the logarithms of their generalised eigenvalues (Förstner, Moonen 1999).
    """
    whiten = np.linalg.inv(np.linalg.cholesky(first))
    distances: Floats = np.linalg.norm(np.log(np.linalg.eigvalsh(whiten @ others @ whiten.T)), axis=-1)
    return distances


def log_vectors(matrices: Floats) -> Floats:
    """Positive definite matrices (..., n, n) to vectors (..., n (n + 1) / 2) of their logarithms.

    The vectors' Euclidean distance is the log-Euclidean metric, which never exceeds the Riemannian.
    """
    values, axes = np.linalg.eigh(matrices)
    logarithm = (axes * np.log(values)[..., None, :]) @ axes.swapaxes(-1, -2)
    rows, columns = np.triu_indices(matrices.shape[-1])
    vectors: Floats = logarithm[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
    return vectors


def from_log_vectors(vectors: Floats) -> Floats:
    """The inverse of `log_vectors`."""
    size = int(np.sqrt(2 * vectors.shape[-1]))
    rows, columns = np.triu_indices(size)
    logarithm = np.zeros((*vectors.shape[:-1], size, size))
    logarithm[..., rows, columns] = vectors / np.where(rows == columns, 1, np.sqrt(2))
    values, axes = np.linalg.eigh(logarithm, UPLO="U")
    matrices: Floats = (axes * np.exp(values)[..., None, :]) @ axes.swapaxes(-1, -2)
    return matrices
