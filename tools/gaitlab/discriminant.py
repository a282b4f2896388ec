"""Linear discriminant analysis: the directions that tell people, or actions, apart."""

from collections.abc import Sequence

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitnode.arrays import Floats, Integers
from gaitnode.gait.fitted import Projection

VIEW_PENALTY = 0.1  # how much of the change between views counts as one person's own variation


def fit_projection(features: Floats, sources: Sequence[Recording], size: int, shrinkage: float) -> Projection:
    """Fit on features (rows, features), each row from one recording.

    The axes are the principal components of the differences between people, after whitening by how one person
    varies between takes and clothes. `shrinkage`, in mean variances, guards against the small number of people.
    """
    views = np.array([source.view for source in sources])
    _, people = np.unique([source.person for source in sources], return_inverse=True)
    mean = features.mean(0)
    view_means, own_means = _group_means(features, views), _group_means(features, people * 360 + views)
    within = _scatter(features - own_means) + VIEW_PENALTY * _scatter(view_means - mean)
    whiten = _whitening(within, shrinkage)
    _, directions = np.linalg.eigh(whiten.T @ _scatter(own_means - view_means) @ whiten)
    axes = whiten @ directions[:, ::-1][:, :size]
    # Only the direction of a projected vector is kept, so the axes may take any scale that suits float16.
    return Projection(mean, (axes / np.abs(axes).max()).astype(np.float32))


def fit_whitening(features: Floats, labels: Integers, shrinkage: float = 0.1) -> Floats:
    """A map (features, features) after which a class varies alike in all directions. Classes count equally."""
    deviations = features - _group_means(features, labels)
    within = np.mean([_scatter(deviations[labels == label]) for label in np.unique(labels)], axis=0)
    return _whitening(within, shrinkage).astype(np.float32)


def _whitening(scatter: Floats, shrinkage: float) -> Floats:
    floor = shrinkage * np.trace(scatter) / len(scatter) + 1e-9
    return np.linalg.inv(np.linalg.cholesky(scatter + floor * np.eye(len(scatter)))).T


def _group_means(features: Floats, groups: Integers) -> Floats:
    """Each row replaced by the mean of its group."""
    means = np.empty_like(features)
    for group in np.unique(groups):
        means[groups == group] = features[groups == group].mean(0)
    return means


def _scatter(deviations: Floats) -> Floats:
    return (deviations.T @ deviations).astype(np.float64) / len(deviations)
