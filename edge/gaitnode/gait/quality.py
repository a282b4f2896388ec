"""Whether a track holds a walk that is fit to judge, or to enrol."""

from dataclasses import dataclass

import numpy as np

from gaitnode.gait.action import WALK, Actions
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


def assess(track: Track, walk: Walk | None, actions: Actions) -> Assessment | str:
    """`walk` is the track's. For a flicker, a thing or someone who only stands, why it is not worth reporting."""
    idle, vague = _why_idle(track), _why_vague(track, walk)
    if walk is None or walk.seconds < SHORTEST_WALK:
        obstacle = next((fault for fault, _ in track.left_out.most_common(1)), "too short")
        # What stays tiny or vague cannot be told from a leaf or a distant car.
        is_person = track.travel >= CLEAR_TRAVEL and obstacle != "too small"
        return idle or vague or (Assessment(None, flaw=obstacle) if is_person else obstacle)
    rhythm = rhythm_of(walk)
    # A crisp human outline needs travel or a stride. A vague one, as of a shadow or a car, needs both beyond doubt.
    strides_clearly = rhythm is not None and rhythm.strength >= CLEAR_RHYTHM
    if vague and (idle or not strides_clearly):
        return vague
    if idle and not rhythm:
        return idle
    action = actions.classify(walk)
    cropped_to_fit = not walk.boxes[:, 1].any()  # such silhouettes cannot travel
    if idle and action == WALK and not (strides_clearly or cropped_to_fit):
        return idle  # shuffling on the spot; a treadmill gives a clear stride
    flaws = {
        "the scene changed": track.disturbed,
        "broken silhouettes": track.vagueness > BROKEN or _is_broken(walk),
        "not walking": action not in (WALK, None),
        "no steady stride": rhythm is None,
        "too short": action is None,  # seen only in pieces, which might be a runner's
    }
    return Assessment(walk, rhythm, action, next((flaw for flaw, present in flaws.items() if present), None))


def _why_idle(track: Track) -> str | None:
    """None if it passed by."""
    if track.last.time - track.first.time < SHORTEST_VISIT:
        return "seen too briefly to be a walk"
    return "stayed in one place" if track.travel < LEAST_TRAVEL else None


def _why_vague(track: Track, walk: Walk | None) -> str | None:
    """None for a crisp human outline."""
    if track.vagueness > VAGUE:
        return "too vague an outline to be a person"
    return "too thin to be a person" if walk and np.median(walk.silhouettes.sum((1, 2))) < SLIMMEST else None


def _is_broken(walk: Walk) -> bool:
    """Clothes that match the background leave whole rows empty; two such remnants look alike, whoever they are."""
    empty_rows = (~walk.silhouettes.any(2)).sum(1)
    return bool(np.median(empty_rows) > MOST_EMPTY_ROWS)
