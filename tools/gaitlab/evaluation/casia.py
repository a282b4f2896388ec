"""CASIA-B's closed-set protocols: enrol nm-01 to nm-04, and rank everyone for each other walk."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.evaluation.published import Method
from gaitnode.arrays import Floats
from gaitnode.cues.cue import Cue, Templates
from gaitnode.cues.parts import MEASURES, PARTS, Part, Parts, amplitudes, cut, part_distances
from gaitnode.errors import GaitError
from gaitnode.gait.metrics import squared_distances_to
from gaitnode.gait.rhythm import rhythm_of

SIDE_VIEW = 90
SIDE_PAIRS = ((SIDE_VIEW, SIDE_VIEW),)
CLOTHING = ("nm", "bg", "cl")
WHOLE_BODY = Part("whole body", slice(None), ("coat", "bag"))

Descriptors = Mapping[Recording, Floats | None]
Fit = Callable[[Templates], Callable[[Floats], Floats]]
Nearest = Callable[[Recording], str | None]  # names the enrolled person nearest to a probe
Pairs = Sequence[tuple[int, int]]  # of a gallery's view and its probes'


@dataclass(frozen=True)
class RankOne:
    """The percentage of probes whose nearest person is the right one. A cue that abstains is wrong."""

    normal: float
    bag: float
    coat: float


def same_view(cue: Cue, recordings: Sequence[Recording], known: Descriptors | None = None) -> RankOne:
    """`known` holds the cue's descriptors of all the recordings, if they have been made already."""
    return _by_descriptors(cue.fit, _describe(cue, recordings, SIDE_PAIRS, known), SIDE_PAIRS)


def cross_view(cue: Cue, recordings: Sequence[Recording], known: Descriptors | None = None) -> RankOne:
    """The mean over all pairs of different gallery and probe views, each scored apart."""
    pairs = crossed_pairs(recordings)
    return _by_descriptors(cue.fit, _describe(cue, recordings, pairs, known), pairs)


def as_published(method: Method, recordings: Sequence[Recording]) -> RankOne:
    """From the side."""
    pieces = {r: method.pieces_of(r.walk()) for r in recordings if r.view == SIDE_VIEW}

    def enrol(enrolled: list[Recording]) -> Nearest:
        voted_for = method.enrol([(recording.person, pieces[recording]) for recording in enrolled])
        return lambda probe: voted_for(pieces[probe])

    return rank_one(enrol, pieces, SIDE_PAIRS)


def parts_ablations(
    parts: Parts, recordings: Sequence[Recording], known: Descriptors | None = None
) -> dict[str, RankOne]:
    """The same-view protocol without parts, without adaptation, and with each of the four measures."""
    descriptors = _describe(parts, recordings, SIDE_PAIRS, known)
    results = {"whole body": _by_descriptors(_fit_whole_body, _whole_bodies(descriptors), SIDE_PAIRS)}
    fixed = {
        "equal weights": np.full(len(PARTS), 1 / len(PARTS)),
        "fixed weights, same clothes": parts.adaptive.weights(np.ones(len(PARTS))),
        "fixed weights, different clothes": parts.adaptive.weights(np.zeros(len(PARTS))),
    }
    for name, weights in fixed.items():
        results[name] = _by_descriptors(partial(_fit_fixed, parts, weights), descriptors, SIDE_PAIRS)
    for measure in MEASURES:
        results[f"adaptive, {measure}"] = _by_descriptors(partial(parts.fit, measure=measure), descriptors, SIDE_PAIRS)
    return results


def crossed_pairs(recordings: Sequence[Recording]) -> Pairs:
    views = sorted({recording.view for recording in recordings})
    if len(views) < 2:
        raise GaitError("the cross-view protocol needs walks from at least two views")
    return list(permutations(views, 2))


def rank_one(enrol: Callable[[list[Recording]], Nearest], recordings: Collection[Recording], pairs: Pairs) -> RankOne:
    """The mean over the pairs; NaN for clothing that no probe wears."""
    rates: dict[str, list[float]] = {clothing: [] for clothing in CLOTHING}
    for view in sorted({gallery for gallery, _ in pairs}):
        if not (enrolled := [r for r in recordings if r.enrols and r.view == view]):
            raise GaitError(f"there are no walks to enrol (nm-01 to nm-04) at view {view:03}")
        nearest = enrol(enrolled)
        for probes in _probe_sets(recordings, [probe for gallery, probe in pairs if gallery == view]):
            rates[probes[0].clothing].append(100 * sum(nearest(r) == r.person for r in probes) / len(probes))
    return RankOne(*(float(np.mean(rates[clothing] or np.nan)) for clothing in CLOTHING))


def _whole_bodies(descriptors: Descriptors) -> Descriptors:
    """Amplitude images as they are, uncut and unprojected."""
    rhythms = {recording: rhythm_of(recording.walk()) for recording in descriptors}
    return {r: cut(amplitudes(rhythm), WHOLE_BODY) if rhythm else None for r, rhythm in rhythms.items()}


def _fit_whole_body(templates: Templates) -> Callable[[Floats], Floats]:
    squared_distances, nearest = squared_distances_to(templates.rows[None]), templates.nearest()
    return lambda rows: MEASURES["two smallest"](np.sqrt(nearest(squared_distances(rows[None]))))[0]


def _fit_fixed(parts: Parts, weights: Floats, templates: Templates) -> Callable[[Floats], Floats]:
    distances = part_distances(templates)
    return lambda descriptor: parts.adaptive.combine(distances(descriptor), weights)


def _describe(cue: Cue, recordings: Sequence[Recording], pairs: Pairs, known: Descriptors | None) -> Descriptors:
    views = {view for pair in pairs for view in pair}
    return {r: known[r] if known else cue.describe(r.walk()) for r in recordings if r.view in views}


def _by_descriptors(fit: Fit, descriptors: Descriptors, pairs: Pairs) -> RankOne:
    return rank_one(partial(_enrol, fit, descriptors), descriptors, pairs)


def _probe_sets(recordings: Collection[Recording], views: Sequence[int]) -> Iterator[list[Recording]]:
    for view in views:
        for clothing in CLOTHING:
            if probes := [r for r in recordings if r.view == view and r.clothing == clothing and not r.enrols]:
                yield probes


def _enrol(fit: Fit, descriptors: Descriptors, recordings: Sequence[Recording]) -> Nearest:
    enrolled = {r: rows for r in recordings if (rows := descriptors[r]) is not None}
    if not enrolled:
        return lambda probe: None
    names = sorted({recording.person for recording in enrolled})
    stored = [rows.astype(np.float16) for rows in enrolled.values()]  # as a gallery file keeps them
    distances = fit(Templates.stack(stored, [names.index(recording.person) for recording in enrolled], len(names)))
    return lambda probe: None if (rows := descriptors[probe]) is None else names[distances(rows).argmin()]
