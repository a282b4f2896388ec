"""Whether a track holds a walk that is fit to judge, or to enrol."""

from dataclasses import dataclass

import numpy as np

from gaitnode.gait.action import WALK, Actions
from gaitnode.gait.rhythm import Rhythm, rhythm_of
from gaitnode.gait.walk import Walk
from gaitnode.refusal import Refusal
from gaitnode.vision.sighting import VAGUE
from gaitnode.vision.track import Track

SHORTEST_WALK = 0.8  # seconds: the quickest stride
SHORTEST_VISIT = 1.0  # seconds; anything briefer and unusable is not worth an event
CLEAR_RHYTHM = 0.5  # strength
LEAST_TRAVEL, CLEAR_TRAVEL = 0.35, 0.75  # body heights; head-on, halving the distance is only 0.5
LEAST_HOLLOWS = 0.03  # even a head and shoulders have more; a pole or a piece of a car has none
BROKEN_VAGUENESS = 0.7
MOST_EMPTY_ROWS = 12  # of a silhouette's 64
SHINS = slice(48, 60)  # its rows below bags and hands, and above shoes and shadows
MOST_THREE_LEGGED = 1 / 8  # of a walk's silhouettes; ragged masks stay below it


@dataclass(frozen=True)
class Assessment:
    walk: Walk | None  # None if there is too little to describe
    rhythm: Rhythm | None = None
    action: str | None = None
    flaw: Refusal | None = None  # why no verdict may rest on it


def assess(track: Track, walk: Walk | None, actions: Actions) -> Assessment | Refusal:
    """`walk` is the track's. For a flicker, a thing or someone who only stands, why it is not worth an event."""
    if walk is None or walk.seconds < SHORTEST_WALK:
        return _without_a_walk(track)
    rhythm = rhythm_of(walk)
    idle = _why_idle(track)
    strides_clearly = rhythm is not None and rhythm.strength >= CLEAR_RHYTHM

    # A doubtful outline, as of a shadow or a car, must pass by with a clear stride, kept up too long to be chance.
    walks_by = not idle and strides_clearly and walk.seconds >= SHORTEST_VISIT
    if not walks_by and (doubt := why_no_person(track)):
        return doubt

    # Someone who goes nowhere counts only if they exercise, or walk as on a treadmill. Shuffling is neither.
    if idle and not rhythm:
        return idle
    action = actions.classify(walk)
    cropped_to_fit = not walk.boxes[:, 1].any()  # as gait data sets come: such silhouettes cannot travel
    if idle and action == WALK and not (strides_clearly or cropped_to_fit):
        return idle
    return Assessment(walk, rhythm, action, _flaw(track, walk, rhythm, action))


def _without_a_walk(track: Track) -> Assessment | Refusal:
    """With no stride to go by, only a person's outline that clearly passes by is worth an event."""
    obstacle = max(track.left_out, key=track.left_out.__getitem__, default=Refusal.SHORT)
    passes_by = track.travel >= CLEAR_TRAVEL
    if passes_by and obstacle == Refusal.SMALL:  # cannot be told from a leaf or a distant car
        return obstacle
    return _why_idle(track) or why_no_person(track) or (Assessment(None, flaw=obstacle) if passes_by else obstacle)


def _why_idle(track: Track) -> Refusal | None:
    if track.last.time - track.first.time < SHORTEST_VISIT:
        return Refusal.BRIEF
    return Refusal.STAYED if track.travel < LEAST_TRAVEL else None


def why_no_person(track: Track) -> Refusal | None:
    """None for a crisp human outline."""
    if track.vagueness > VAGUE:
        return Refusal.VAGUE
    return Refusal.SHAPELESS if track.hollows < LEAST_HOLLOWS else None


def _flaw(track: Track, walk: Walk, rhythm: Rhythm | None, action: str | None) -> Refusal | None:
    """The first that applies: each may be the cause of those after it."""
    flaws = {
        Refusal.SCENE_CHANGED: track.disturbed,
        Refusal.BROKEN: track.vagueness > BROKEN_VAGUENESS or _is_broken(walk),
        Refusal.OVERLAP: _is_a_pair(walk),
        Refusal.NOT_WALKING: action not in (WALK, None),
        Refusal.NO_STRIDE: rhythm is None,
        Refusal.SHORT: action is None,  # seen only in pieces, which might be a runner's
    }
    return next((flaw for flaw, present in flaws.items() if present), None)


def _is_broken(walk: Walk) -> bool:
    """Clothes that match the background leave whole rows empty; two such remnants look alike, whoever they are."""
    empty_rows = (~walk.silhouettes.any(2)).sum(1)
    return bool(np.median(empty_rows) > MOST_EMPTY_ROWS)


def _is_a_pair(walk: Walk) -> bool:
    """Two who walk abreast share one outline, but show a third shin whenever they are out of step."""
    shins = walk.silhouettes[:, SHINS] > 0
    starts = shins[..., 1:-1] & shins[..., 2:] & ~shins[..., :-2]  # of runs that are wider than a walking stick
    three_legged = (starts.sum(2) > 2).mean(1) >= 1 / 4  # in more than a stray row or two
    return bool(three_legged.mean() > MOST_THREE_LEGGED)
