"""Part-based matching that survives a change of clothes (Hossain, Makihara, Wang, Yagi 2010)."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from gaitnode.arrays import Floats
from gaitnode.cues.adaptive import AdaptiveWeights
from gaitnode.cues.cue import Templates
from gaitnode.gait.fitted import Constants, Projection
from gaitnode.gait.metrics import squared_distances_to
from gaitnode.gait.rhythm import Rhythm, rhythm_of, shrink
from gaitnode.gait.walk import Walk


class Part(NamedTuple):
    name: str
    rows: slice  # of a shrunk silhouette's 32: the neck is at 4, the waist at 15, the pelvis at 17, the knee at 23
    changed_by: tuple[str, ...]  # the clothing categories that differ here from normal dress


PARTS = (
    Part("head", slice(0, 4), ()),
    Part("chest", slice(4, 15), ("coat", "bag")),
    Part("thighs", slice(15, 23), ("coat", "bag")),
    Part("shins", slice(23, 32), ()),
    Part("head to waist", slice(0, 15), ("coat", "bag")),
    Part("neck to pelvis", slice(4, 17), ("coat", "bag")),
    Part("neck to knees", slice(4, 23), ("coat", "bag")),
    Part("legs", slice(17, 32), ("coat", "bag")),
)
COLUMNS = slice(5, 27)
HARMONICS = 3  # the mean silhouette, what differs between left and right, and what moves each step
MOST_CYCLES = 3

Measure = Literal["mean", "median", "minimum", "two smallest"]
MEASURES: dict[Measure, Callable[[Floats], Floats]] = {
    "mean": lambda minima: minima.mean(1),
    "median": lambda minima: np.median(minima, axis=1),
    "minimum": lambda minima: minima.min(1),
    "two smallest": lambda minima: np.sort(minima, axis=1)[:, :2].mean(1),
}


class Parts:
    """`constants` is the content of `parts.npz`. A stranger is at about 1. Abstains on a walk without a rhythm."""

    may_abstain = True

    def __init__(self, constants: bytes) -> None:
        saved = Constants("parts", constants)
        self.tag = saved.tag
        self.adaptive = AdaptiveWeights.read(saved)
        self._projections = [Projection.read(saved, f"{part.name} ") for part in PARTS]
        self.width: int = sum(projection.axes.shape[1] for projection in self._projections)

    def describe(self, walk: Walk) -> Floats | None:
        rhythm = rhythm_of(walk)
        return None if rhythm is None else project(amplitudes(rhythm), self._projections)

    def fit(self, templates: Templates, measure: Measure = "two smallest") -> Callable[[Floats], Floats]:
        distances = part_distances(templates, measure)
        return lambda descriptor: self.adaptive.combine(distances(descriptor))

    def weights(self, templates: Templates, descriptor: Floats) -> dict[str, float]:
        """The weight that each part gets when this probe meets this gallery. They sum to one."""
        same_clothes = self.adaptive.same_clothes(part_distances(templates)(descriptor))
        return {part.name: float(w) for part, w in zip(PARTS, self.adaptive.weights(same_clothes), strict=True)}


def amplitudes(rhythm: Rhythm) -> Floats:
    """Each pixel's Fourier amplitudes over each of a few strides (cycles, 3, 32, 22). They need no phase."""
    cycles = np.array([shrink(rhythm.frames[cycle])[..., COLUMNS] for cycle in rhythm.cycles(MOST_CYCLES)])
    count, length, *image = cycles.shape
    waves = np.exp(2j * np.pi * np.outer(np.arange(HARMONICS), np.arange(length)) / length).astype(np.complex64)
    spectra: Floats = np.abs(waves @ cycles.reshape(count, length, -1)) / length
    return spectra.reshape(count, HARMONICS, *image)


def cut(spectra: Floats, part: Part) -> Floats:
    """One part's share of `amplitudes` (cycles, features)."""
    return spectra[:, :, part.rows].reshape(len(spectra), -1)


def project(spectra: Floats, projections: Sequence[Projection]) -> Floats:
    """`amplitudes` to a descriptor (cycles, parts * size)."""
    return np.hstack([projection(cut(spectra, part)) for part, projection in zip(PARTS, projections, strict=True)])


def part_distances(templates: Templates, measure: Measure = "two smallest") -> Callable[[Floats], Floats]:
    """A function from a descriptor to each part's distance from each person (parts, people)."""
    squared_distances, nearest = squared_distances_to(_by_part(templates.rows)), templates.nearest()
    return lambda descriptor: MEASURES[measure](np.sqrt(nearest(squared_distances(_by_part(descriptor)))))


def _by_part(rows: Floats) -> Floats:
    return rows.reshape(len(rows), len(PARTS), -1).swapaxes(0, 1)
