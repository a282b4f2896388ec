"""Whether a track holds a walk that is fit to judge, or to enrol."""

from dataclasses import dataclass

import numpy as np

from gaitnode.gait.action import Actions
from gaitnode.gait.rhythm import Rhythm, rhythm_of
from gaitnode.gait.walk import Walk
from gaitnode.vision.track import Track

SHORTEST_WALK = 0.8  # seconds: the quickest stride
CLEAR_RHYTHM = 0.5  # strength
SHORTEST_VISIT = 1.0  # seconds; anything briefer and unusable is not worth an event
VAGUE, BROKEN = 0.45, 0.7  # of a track's vagueness
MOST_EMPTY_ROWS = 12  # of a silhouette's 64
SLIMMEST = 400  # pixels of a silhouette; less is a streak of noise or a pole
LEAST_TRAVEL, CLEAR_TRAVEL = 0.35, 0.75  # body heights; head-on, halving the distance is only 0.5


@dataclass(frozen=True)
class Assessment:
    walk: Walk | None  # None if there is too little to describe
    rhythm: Rhythm | None = None
    action: str | None = None
    flaw: str | None = None  # why no verdict may rest on it; one of a few fixed phrases


def assess(track: Track, actions: Actions) -> Assessment | None:
    """None for what is not worth reporting: a flicker, a thing, someone who only stands."""
    walk = track.walk()
    vague = track.vagueness > VAGUE or (walk is not None and np.median(walk.silhouettes.sum((1, 2))) < SLIMMEST)
    passed_by = track.travel >= LEAST_TRAVEL and track.last.time - track.first.time >= SHORTEST_VISIT
    if walk is None or walk.seconds < SHORTEST_WALK:
        obstacle = next((fault for fault, _ in track.left_out.most_common(1)), "too short")
        # What stays tiny or vague cannot be told from a leaf or a distant car.
        is_person = passed_by and track.travel >= CLEAR_TRAVEL and not vague and obstacle != "too small"
        return Assessment(None, flaw=obstacle) if is_person else None
    rhythm = rhythm_of(walk)
    # A crisp human outline needs travel or a stride. A vague one, as of a shadow or a car, needs both beyond doubt.
    strides_clearly = rhythm is not None and rhythm.strength >= CLEAR_RHYTHM
    if not (passed_by and strides_clearly if vague else passed_by or rhythm):
        return None
    action = actions.classify(walk)
    cropped_to_fit = not walk.boxes[:, 1].any()  # such silhouettes cannot travel
    if action == "walk" and not (passed_by or strides_clearly or cropped_to_fit):
        return None  # shuffling on the spot; a treadmill gives a clear stride
    flaws = {
        "the scene changed": track.disturbed,
        "broken silhouettes": track.vagueness > BROKEN or _is_broken(walk),
        "not walking": action not in ("walk", None),
        "no steady stride": rhythm is None,
    }
    return Assessment(walk, rhythm, action, next((flaw for flaw, present in flaws.items() if present), None))


def _is_broken(walk: Walk) -> bool:
    """Clothes that match the background leave whole rows empty; two such remnants look alike, whoever they are."""
    empty_rows = (~walk.silhouettes.any(2)).sum(1)
    return bool(np.median(empty_rows) > MOST_EMPTY_ROWS)
