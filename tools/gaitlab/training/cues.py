"""Fitting the three published cues, and the conditions. Each `fit_` function returns a file's content."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.discriminant import fit_projection, fit_whitening
from gaitlab.training.adaptive import fit_adaptive
from gaitlab.training.augment import vary
from gaitnode.arrays import Floats
from gaitnode.cues.adaptive import AdaptiveWeights
from gaitnode.cues.conditions import coarse_shape
from gaitnode.cues.covariance import band_covariances
from gaitnode.cues.cue import Templates
from gaitnode.cues.eigengait import similarity_units
from gaitnode.cues.parts import PARTS, Part, amplitudes, cut, part_distances, project
from gaitnode.errors import GaitError
from gaitnode.gait.fitted import Projection, pack
from gaitnode.gait.rhythm import Rhythm, rhythm_of

FEWEST_PEOPLE = 6  # a third of them are held out, and those must include a stranger
PART_SIZE, CONDITIONS_SIZE = 40, 48
CATEGORIES = {"nm": "normal", "bg": "bag", "cl": "coat"}

Measured = dict[Recording, Floats]


def fit_eigengait(recordings: Sequence[Recording]) -> bytes:
    units = measure_all(recordings, similarity_units)
    return pack(fit_projection(np.array(list(units.values())), list(units), size=64, shrinkage=0.5).arrays())


def fit_covariance(recordings: Sequence[Recording]) -> bytes:
    vectors = measure_all(recordings, band_covariances)
    return pack(fit_projection(np.array(list(vectors.values())), list(vectors), size=128, shrinkage=0.1).arrays())


def fit_parts(recordings: Sequence[Recording]) -> bytes:
    spectra = measure_all(recordings, amplitudes)
    # A projection flatters the people it was fitted on, so the distributions come from a trial fit without them.
    held_out = sorted({recording.person for recording in spectra})[::3]
    rest = {recording: rows for recording, rows in spectra.items() if recording.person not in held_out}
    trial = [fit_part(rest, part) for part in PARTS]
    adaptive = _fit_weights({r: project(rows, trial) for r, rows in spectra.items() if r.person in held_out})
    arrays = asdict(adaptive)
    for part in PARTS:
        arrays |= fit_part(spectra, part).arrays(f"{part.name} ")
    return pack(arrays)


def fit_conditions(recordings: Sequence[Recording]) -> bytes:
    """Axes along which conditions differ much and people little, and the mean shape of each view and dress."""
    rng = np.random.default_rng(0)
    shapes, varied = [], []
    for recording in recordings:
        frames = np.unpackbits(recording.packed[::3], axis=2)
        shapes.append(coarse_shape(frames))
        varied.append(coarse_shape(vary(frames * np.uint8(255), rng) // 255).ravel())
    _, labels = np.unique([f"{recording.view} {recording.clothing}" for recording in recordings], return_inverse=True)
    ordinary = np.array([np.mean(np.array(shapes)[labels == label], 0) for label in np.unique(labels)])
    flat = np.reshape(shapes, (len(shapes), -1))
    whiten = fit_whitening(flat, labels, shrinkage=3)
    axes = whiten @ np.linalg.eigh(np.cov((varied @ whiten).T))[1][:, -CONDITIONS_SIZE:]
    between_people = np.sqrt(2 * np.square((flat - ordinary[labels].reshape(flat.shape)) @ axes).sum(1).mean())
    # Head-on, a node cannot tell which way to face a walker.
    either_way = np.concatenate([ordinary, ordinary[..., ::-1]])
    return pack({"axes": (axes / between_people).astype(np.float32), "ordinary": either_way.astype(np.float16)})


def measure_all(recordings: Sequence[Recording], features: Callable[[Rhythm], Floats]) -> Measured:
    """The features of each recording that has a rhythm."""
    rhythms = ((recording, rhythm_of(recording.walk())) for recording in recordings)
    measured = {recording: features(rhythm).astype(np.float32) for recording, rhythm in rhythms if rhythm}
    people = len({recording.person for recording in measured})
    if people < FEWEST_PEOPLE:
        raise GaitError(f"fitting a cue needs whole strides of at least {FEWEST_PEOPLE} people, but found {people}")
    return measured


def fit_part(spectra: Measured, part: Part, size: int = PART_SIZE) -> Projection:
    sources = [recording for recording, cycles in spectra.items() for _ in cycles]
    return fit_projection(np.vstack([cut(cycles, part) for cycles in spectra.values()]), sources, size, shrinkage=0.3)


def _fit_weights(descriptors: Measured) -> AdaptiveWeights:
    """Play the standard protocol within each view."""
    names = sorted({recording.person for recording in descriptors})
    distances, same_person, same_clothes = [], [], []
    for view in sorted({recording.view for recording in descriptors if recording.enrols}):
        enrolled = [r for r in descriptors if r.view == view and r.enrols]
        owners = [names.index(recording.person) for recording in enrolled]
        measure = part_distances(Templates.stack([descriptors[r] for r in enrolled], owners, len(names)))
        for probe in (r for r in descriptors if r.view == view and not r.enrols):
            distances.append(measure(descriptors[probe]))
            same_person += [name == probe.person for name in names]
            same_clothes += [[CATEGORIES[probe.clothing] not in part.changed_by for part in PARTS]] * len(names)
    if not distances:
        raise GaitError("fitting the parts needs walks to enrol (nm-01 to nm-04) and others from the same view")
    return fit_adaptive(np.hstack(distances), np.array(same_person), np.array(same_clothes).T)
