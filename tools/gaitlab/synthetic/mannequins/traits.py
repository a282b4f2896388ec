"""What makes one invented person differ from another, and one of their walks from the next."""

import numpy as np

from gaitnode.arrays import Floats

Traits = dict[str, float]

# Each is (mean, spread between people, spread between one person's walks as a share of that).
# Lengths are in body heights, angles in degrees, and the rest are ratios. All are rough guesses at adults.
_BUILD = {
    "legs": (0.515, 0.016, 0.1),
    "thigh share": (0.5, 0.015, 0),
    "arms": (1, 0.04, 0.1),
    "feet": (1, 0.06, 0.5),
    "head": (1, 0.05, 0.1),
    "head depth": (1, 0.05, 0.3),
    "hair": (0, 0.01, 0.3),
    "hair length": (0, 0.05, 0.3),
    "neck": (0.035, 0.008, 0.2),
    "shoulders": (0.1, 0.007, 0.15),
    "shoulder slope": (0.035, 0.007, 0.2),
    "pelvis": (0.048, 0.004, 0),
    "girth": (1, 0.09, 0.15),
    "chest": (1, 0.07, 0.3),
    "belly": (1, 0.08, 0.3),
    "seat": (1, 0.06, 0.2),
    "hips": (1, 0.05, 0.2),
    "thighs": (1, 0.06, 0.2),
    "calves": (1, 0.07, 0.3),
    "arm girth": (1, 0.07, 0.4),
}
_POSTURE = {
    "lean": (1.5, 2.5, 0.3),
    "stoop": (0, 0.008, 0.25),
    "hollow back": (0, 0.007, 0.25),
    "neck lean": (18, 8, 0.35),
    "nod": (3, 6, 0.8),
    "tilt": (0, 1, 0.4),
    "head tilt": (0, 2.5, 0.5),
    "stance": (-2.2, 1.1, 0.3),
    "knock knees": (0, 2.2, 0.1),
    "toes out": (8, 6, 0.2),
    "arm hang": (-4, 4, 0.3),
    "arm spread": (8, 2.5, 0.3),
    "elbow": (22, 7, 0.35),
    "elbow imbalance": (0, 3, 0.5),
    "round shoulders": (-0.008, 0.007, 0.25),
    "forearm turn": (12, 12, 0.3),
}
_MOTION = {
    "cadence": (110, 7, 0.8),
    "stride": (1.1, 0.1, 0.55),
    "limp": (0, 0.025, 0.4),
    "thigh snap": (0, 1.5, 0.3),
    "thigh offset": (0, 2.5, 0.2),
    "crouch": (0, 3, 0.25),
    "knee give": (0, 3.5, 0.3),
    "knee lift": (0, 4, 0.35),
    "knee reach": (0, 3, 0.3),
    "knee lag": (0, 5, 0.2),
    "toe lift": (0, 4, 0.3),
    "push off": (0, 5, 0.3),
    "leg circle": (0.8, 1, 0.3),
    "foot flick": (0, 6, 0.3),
    "hip turn": (5, 2.5, 0.3),
    "hip drop": (3, 1.5, 0.3),
    "sway": (1, 1, 0.3),
    "bob": (0.7, 0.6, 0.3),
    "twist": (4, 2.5, 0.3),
    "arm swing": (13, 5, 0.4),
    "arm imbalance": (0, 0.25, 0.4),
    "arm lag": (0, 14, 0.35),
    "elbow swing": (0.8, 0.35, 0.35),
}
_TRAITS = _BUILD | _POSTURE | _MOTION
_MEANS, _SPREADS, _FICKLENESS = np.transpose(list(_TRAITS.values()))
TRAIT_COUNT = len(_TRAITS)


def invent_people(count: int, rng: np.random.Generator) -> Floats:
    """(count, traits), in standard deviations."""
    return rng.standard_normal((count, TRAIT_COUNT), np.float32).clip(-2.5, 2.5)


def on_the_day(person: Floats, rng: np.random.Generator) -> Traits:
    values = _MEANS + _SPREADS * (person + _FICKLENESS * rng.standard_normal(TRAIT_COUNT))
    return dict(zip(_TRAITS, values.tolist(), strict=True))
