"""Whether a track holds a walk that is fit to judge, or to enrol."""

from dataclasses import dataclass

import numpy as np

from gaitnode.gait.action import Actions
from gaitnode.gait.rhythm import Rhythm, rhythm_of
from gaitnode.gait.walk import Walk
from gaitnode.vision.track import Track

SHORTEST_WALK = 0.8  # seconds: the quickest stride
SHORTEST_VAGUE_WALK = 2.0
SHORTEST_VISIT = 1.0  # seconds; anything briefer and unusable is not worth an event
MOST_VAGUENESS = 0.45
MOST_EMPTY_ROWS = 12
LEAST_TRAVEL = 0.5  # body heights


@dataclass(frozen=True)
class Assessment:
    walk: Walk | None  # None if there is too little to describe
    rhythm: Rhythm | None = None
    action: str | None = None
    flaw: str | None = None  # why no verdict may rest on it; one of a few fixed phrases


def assess(track: Track, actions: Actions) -> Assessment | None:
    """None for what is not worth reporting: a flicker, a thing, someone who only stands."""
    walk = track.walk()
    vague = track.vagueness > MOST_VAGUENESS
    passed_by = track.travel >= LEAST_TRAVEL and track.last.time - track.first.time >= SHORTEST_VISIT
    if walk is None or walk.seconds < SHORTEST_WALK:
        obstacle = next((fault for fault, _ in track.left_out.most_common(1)), "too short")
        # What stays tiny or vague cannot be told from a leaf or a distant car.
        return Assessment(None, flaw=obstacle) if passed_by and not vague and obstacle != "too small" else None
    rhythm = rhythm_of(walk)
    # A crisp human outline needs one more sign of life. A vague one needs both, and for longer than chance allows.
    signs = (rhythm is not None, passed_by)
    if not (all(signs) and walk.seconds >= SHORTEST_VAGUE_WALK if vague else any(signs)):
        return None
    action = actions.classify(walk)
    flaws = {
        "the scene changed": track.disturbed,
        "broken silhouettes": vague or _is_broken(walk),
        "not walking": action not in ("walk", None),
        "no steady stride": rhythm is None,
    }
    return Assessment(walk, rhythm, action, next((flaw for flaw, present in flaws.items() if present), None))


def _is_broken(walk: Walk) -> bool:
    """Clothes that match the background leave whole rows empty; two such remnants look alike, whoever they are."""
    empty_rows = (~walk.silhouettes.any(2)).sum(1)
    return bool(np.median(empty_rows) > MOST_EMPTY_ROWS)
