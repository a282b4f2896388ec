"""Fitting what follows the embedding network: its whitening, and the adaptive weights of its strips."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.parallel import with_progress
from gaitlab.training.adaptive import fit_adaptive, joint_capability
from gaitlab.training.augment import vary
from gaitnode.arrays import Floats
from gaitnode.cues.adaptive import AdaptiveWeights
from gaitnode.cues.cue import Templates
from gaitnode.cues.embedding import Whitening, descriptor_of, raw_strips, snippets_of, strip_distances
from gaitnode.cues.models import Models
from gaitnode.gait.fitted import pack
from gaitnode.gait.metrics import unit
from gaitnode.gait.walk import Walk

NUISANCE_DIRECTIONS = 256
NUISANCE_FLOOR = 16.0  # mean variances; variation below this is left alone


def fit_strips(models: Models, training: Sequence[Recording], held_out: Sequence[Recording]) -> bytes:
    """The content of `strips.npz`. The network must not have been trained on `held_out`."""
    network = models.network("embedding")
    rng = np.random.default_rng(0)
    varied = (Walk.of(vary(r.walk().silhouettes * np.uint8(255), rng) // 255) for r in training)
    raw = np.array(
        [
            raw_strips(network, snippets_of(walk))
            for walk in with_progress(varied, "Fitting the whitening", len(training))
        ]
    )
    whitening = fit_nuisance(raw, [recording.person for recording in training])
    adaptive = _fit_weights(np.vstack([descriptor_of(r.walk(), network, whitening) for r in held_out]), held_out)
    arrays = {"centre": whitening.centre, "spread": whitening.spread, "nuisance": whitening.nuisance.astype(np.float16)}
    return pack(arrays | asdict(adaptive) | {"network": np.array(models.fingerprint("embedding"))})


def fit_nuisance(raw: Floats, people: Sequence[str]) -> Whitening:
    centre, spread = raw.mean(0), raw.std(0) + 1e-6
    within = unit((raw - centre) / spread).reshape(len(raw), -1)
    for person in set(people):
        own = np.equal(people, person)
        within[own] -= within[own].mean(0)
    variances, directions = np.linalg.eigh(within.T @ within / len(within))
    kept = np.sqrt(NUISANCE_FLOOR / (NUISANCE_FLOOR + variances.clip(0) / variances.mean()))
    return Whitening(centre, spread, (directions * np.sqrt(1 - kept)).T[-NUISANCE_DIRECTIONS:])


def _fit_weights(descriptors: Floats, recordings: Sequence[Recording]) -> AdaptiveWeights:
    names, owners = np.unique([recording.person for recording in recordings], return_inverse=True)
    probes = [i for i, recording in enumerate(recordings) if not recording.enrols]
    distances = []
    views = sorted({recording.view for recording in recordings if recording.enrols})
    for view in views:
        enrolled = [i for i, recording in enumerate(recordings) if recording.enrols and recording.view == view]
        measure = strip_distances(
            Templates.stack(list(descriptors[enrolled, None]), list(owners[enrolled]), len(names))
        )
        distances += [measure(descriptors[i]) for i in probes]
    same_person = np.tile((owners[probes, None] == np.arange(len(names))).ravel(), len(views))
    same_clothes = np.tile(np.repeat([recordings[i].clothing == "nm" for i in probes], len(names)), len(views))
    pairs = np.hstack(distances)
    adaptive = fit_adaptive(pairs, same_person, same_clothes)
    # Strangers come nearest on the enrolment's own camera, so the weights are chosen to hold them off there.
    same_view = np.repeat([recordings[i].view == view for view in views for i in probes], len(names))
    near = same_view & np.isfinite(pairs[0])
    scaled = pairs[:, near] / adaptive.scales[:, None]
    return replace(adaptive, capability=joint_capability(scaled, same_person[near], same_clothes[near]))
