"""Fitting the whitening that follows the embedding network."""

from collections.abc import Sequence

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.parallel import with_progress
from gaitlab.training.augment import vary
from gaitnode.cues.embedding import raw_strips, snippets_of, visible_strips
from gaitnode.cues.models import Models
from gaitnode.gait.fitted import pack
from gaitnode.gait.hidden import Hidden
from gaitnode.gait.metrics import unit
from gaitnode.gait.walk import Walk

MOST_WALKS = 4000
NUISANCE_DIRECTIONS = 256
NUISANCE_FLOOR = 16.0  # mean variances; variation below this is left alone


def fit_strips(models: Models, training: Sequence[Recording]) -> bytes:
    """The content of `strips.npz`."""
    network, rng = models.network("embedding"), np.random.default_rng(0)
    chosen = [training[number] for number in rng.permutation(len(training))[:MOST_WALKS]]
    strips, people = [], []
    for recording in with_progress(chosen, "Fitting the whitening", len(chosen)):
        varied = Walk.of(vary(recording.walk().silhouettes * np.uint8(255), rng) // 255)
        if visible_strips(snippets := snippets_of(varied, Hidden())).all():
            strips.append(raw_strips(network, snippets))
            people.append(recording.person)
    centre, spread = np.mean(strips, 0), np.std(strips, 0) + 1e-6
    within = unit((np.array(strips) - centre) / spread).reshape(len(strips), -1)
    for person in set(people):
        own = np.equal(people, person)
        within[own] -= within[own].mean(0)
    variances, directions = np.linalg.eigh(within.T @ within / len(within))
    kept = np.sqrt(NUISANCE_FLOOR / (NUISANCE_FLOOR + variances.clip(0) / variances.mean()))
    nuisance = (directions * np.sqrt(1 - kept)).T[-NUISANCE_DIRECTIONS:].astype(np.float16)
    network_tag = np.array(models.fingerprint("embedding"))
    return pack({"centre": centre, "spread": spread, "nuisance": nuisance, "network": network_tag})
