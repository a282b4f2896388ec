"""CASIA-B's closed-set protocols: enrol nm-01 to nm-04, and rank everyone for each other walk."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitnode.arrays import Floats
from gaitnode.errors import GaitError
from gaitnode.gait.cue import Cue, Templates
from gaitnode.gait.metrics import squared_distances_to
from gaitnode.gait.parts import MEASURES, PARTS, Part, Parts, amplitudes, cut, part_distances
from gaitnode.gait.rhythm import rhythm_of

SIDE_VIEW = 90
CLOTHING = ("nm", "bg", "cl")
WHOLE_BODY = Part("whole body", slice(None), ("coat", "bag"))

Descriptors = Mapping[Recording, Floats | None]
Fit = Callable[[Templates], Callable[[Floats], Floats]]


@dataclass(frozen=True)
class RankOne:
    """The percentage of probes whose nearest person is the right one. A cue that abstains is wrong."""

    normal: float
    bag: float
    coat: float


def same_view(cue: Cue, recordings: Sequence[Recording], view: int = SIDE_VIEW) -> RankOne:
    return _rank_one(cue.fit, _describe(cue, recordings, view), [(view, view)])


def cross_view(cue: Cue, recordings: Sequence[Recording]) -> RankOne:
    """The mean over all pairs of different gallery and probe views, each scored apart."""
    views = sorted({recording.view for recording in recordings})
    if len(views) < 2:
        raise GaitError("the cross-view protocol needs walks from at least two views")
    descriptors = {recording: cue.describe(recording.walk()) for recording in recordings}
    return _rank_one(cue.fit, descriptors, [(first, second) for first in views for second in views if first != second])


def parts_ablations(parts: Parts, recordings: Sequence[Recording], view: int = SIDE_VIEW) -> dict[str, RankOne]:
    """The same-view protocol without parts, without adaptation, and with each of the four measures."""
    descriptors = _describe(parts, recordings, view)
    results = {"whole body": _rank_one(_fit_whole_body, _whole_bodies(descriptors), [(view, view)])}
    fixed = {
        "equal weights": np.full(len(PARTS), 1 / len(PARTS)),
        "fixed weights, same clothes": parts.adaptive.weights(np.ones(len(PARTS))),
        "fixed weights, different clothes": parts.adaptive.weights(np.zeros(len(PARTS))),
    }
    for name, weights in fixed.items():
        results[name] = _rank_one(partial(_fit_fixed, parts, weights), descriptors, [(view, view)])
    for measure in MEASURES:
        results[f"adaptive, {measure}"] = _rank_one(partial(parts.fit, measure=measure), descriptors, [(view, view)])
    return results


def _whole_bodies(descriptors: Descriptors) -> Descriptors:
    """Amplitude images as they are, uncut and unprojected."""
    rhythms = {recording: rhythm_of(recording.walk()) for recording in descriptors}
    return {r: cut(amplitudes(rhythm), WHOLE_BODY) if rhythm else None for r, rhythm in rhythms.items()}


def _fit_whole_body(templates: Templates) -> Callable[[Floats], Floats]:
    squared_distances = squared_distances_to(templates.rows[None])
    return lambda rows: MEASURES["two smallest"](np.sqrt(templates.nearest(squared_distances(rows[None]))))[0]


def _fit_fixed(parts: Parts, weights: Floats, templates: Templates) -> Callable[[Floats], Floats]:
    distances = part_distances(templates)
    return lambda descriptor: parts.adaptive.combine(distances(descriptor), weights)


def _describe(cue: Cue, recordings: Sequence[Recording], view: int) -> Descriptors:
    return {recording: cue.describe(recording.walk()) for recording in recordings if recording.view == view}


def _rank_one(fit: Fit, descriptors: Descriptors, pairs: Sequence[tuple[int, int]]) -> RankOne:
    """The mean over (gallery view, probe view) pairs; NaN for clothing that no probe wears."""
    rates: dict[str, list[float]] = {clothing: [] for clothing in CLOTHING}
    for gallery_view in sorted({gallery for gallery, _ in pairs}):
        nearest = _enrol(fit, descriptors, gallery_view)
        for probes in _probe_sets(descriptors, [probe for gallery, probe in pairs if gallery == gallery_view]):
            rates[probes[0].clothing].append(100 * sum(nearest(r) == r.person for r in probes) / len(probes))
    return RankOne(*(float(np.mean(rates[clothing] or np.nan)) for clothing in CLOTHING))


def _probe_sets(descriptors: Descriptors, views: Sequence[int]) -> Iterator[list[Recording]]:
    for view in views:
        for clothing in CLOTHING:
            if probes := [r for r in descriptors if r.view == view and r.clothing == clothing and not r.enrols]:
                yield probes


def _enrol(fit: Fit, descriptors: Descriptors, view: int) -> Callable[[Recording], str | None]:
    """A function that names the enrolled person nearest to a recording."""
    enrolled = {r: rows for r, rows in descriptors.items() if r.enrols and r.view == view and rows is not None}
    if not enrolled:
        raise GaitError(f"there are no usable walks to enrol (nm-01 to nm-04) at view {view:03}")
    names = sorted({recording.person for recording in enrolled})
    stored = [rows.astype(np.float16) for rows in enrolled.values()]  # as a gallery file keeps them
    distances = fit(Templates.stack(stored, [names.index(recording.person) for recording in enrolled], len(names)))
    return lambda probe: None if (rows := descriptors[probe]) is None else names[distances(rows).argmin()]
