"""An invented walker's body and clothes, as convex pieces around the bones."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from gaitlab.synthetic.mannequins.skeleton import ANKLE_HEIGHT, FOREARM, UPPER_ARM, Bone, Skeleton
from gaitlab.synthetic.mannequins.traits import Traits
from gaitnode.arrays import Floats

Ring = tuple[float, float, float, float]  # height on its bone, offset forward, half depth, half width

_ANGLES = np.linspace(0, 2 * np.pi, 10, endpoint=False)


@dataclass(frozen=True)
class Outfit:
    """Lengths are in body heights."""

    bulk: float  # of the top
    hem: float  # how far below the hips it hangs
    flare: float
    hood: float
    slack: float  # of the trousers
    bag: int  # 0 for none, then on the back, at the hip, in the hand
    bag_size: float
    busy: tuple[bool, bool]  # arms that do not swing

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        coat, long, hood, pockets = rng.random(4) < (0.5, 0.2, 0.3, 0.07)
        bag = int(rng.choice(4, p=(0.76, 0.1, 0.1, 0.04)))
        return cls(
            bulk=rng.uniform(0.006, 0.03) if coat else rng.uniform(-0.002, 0.006),
            hem=rng.uniform(0.1, 0.36) if long else rng.uniform(-0.02, 0.08),
            flare=rng.uniform(0, 0.02) * (coat or long),
            hood=rng.uniform(0.02, 0.045) * (coat and hood),
            slack=rng.uniform(-0.004, 0.01),
            bag=bag,
            bag_size=rng.uniform(0.7, 1.25),
            busy=(bool(pockets or bag == 3), bool(pockets)),
        )


def pieces(traits: Traits, outfit: Outfit, strides: Floats) -> Iterator[Floats]:
    """Points (moments, points, 3) whose convex hulls make up the walker, so many `strides` into a walk."""
    skeleton = Skeleton(traits, strides, outfit.busy)
    yield from _trunk(skeleton, traits, outfit)
    yield from _head(skeleton, traits, outfit)
    yield from _legs(skeleton, traits, outfit)
    yield from _arms(skeleton, traits, outfit)
    if outfit.bag:
        bone = (
            skeleton.trunk.moved(-0.11, 0, 0.17),
            skeleton.pelvis.moved(-0.04 * outfit.bag_size**3, 0.12, 0.02),
            skeleton.arms[0][1].moved(0, 0, -0.29),
        )[outfit.bag - 1]
        tall, deep, wide = outfit.bag_size * np.array((0.11, 0.05, 0.08) if outfit.bag == 1 else (0.075, 0.09, 0.035))
        yield _around(bone, (-tall, 0, deep, wide), (0, 0, deep, wide), (tall, 0, 0.7 * deep, 0.7 * wide))


def _trunk(skeleton: Skeleton, t: Traits, outfit: Outfit) -> Iterator[Floats]:
    top, girth, bulk = skeleton.trunk_length, t["girth"], outfit.bulk
    broad, belly = girth**0.6, t["belly"] * girth**1.4
    seat = (0.0, -0.06 * (t["seat"] - 0.9), 0.066 * t["seat"] * girth, 0.098 * t["hips"] * broad)
    waist = (0.3 * top, t["hollow back"] + 0.03 * (belly - 0.8), 0.061 * belly, 0.085 * belly**0.6)
    chest = (0.64 * top, 0.06 * (t["chest"] - 1) - t["stoop"] / 2, 0.067 * t["chest"] * girth, 0.09 * broad)
    shoulders = (top - t["shoulder slope"] - 0.012, t["stoop"] / 2 - 0.012, 0.048 * girth, t["shoulders"] + 0.012)
    collar = (top, t["stoop"] - 0.008, 0.03, 0.035)
    body = [(z, x, deep + bulk, wide + bulk) for z, x, deep, wide in (seat, waist, chest)]
    body += [(z + bulk / 3, x, deep + bulk / 2, wide + bulk / 2) for z, x, deep, wide in (shoulders, collar)]
    rings = [_around(skeleton.trunk, ring) for ring in body]
    yield from map(np.hstack, pairwise(rings))
    if bulk > 0.008:  # a coat hangs from the chest, and hides the waist
        yield np.hstack([rings[0], rings[2]])
    reach = 0.047 * girth + bulk + outfit.flare
    hem = [_around(thigh, (-outfit.hem - 0.02, 0, reach, reach)) for thigh, _, _ in skeleton.legs]
    yield np.hstack([rings[0], *hem])


def _head(skeleton: Skeleton, t: Traits, outfit: Outfit) -> Iterator[Floats]:
    size, hair, neck = t["head"], abs(t["hair"]), 0.031 * t["girth"] ** 0.5
    deep, wide = 0.057 * size * t["head depth"], 0.047 * size / t["head depth"] ** 0.5
    yield _around(skeleton.neck, (0, 0, neck, neck), (0.08, 0, neck, neck))
    crown = (0.075 * size, -hair / 2, deep + hair, wide + hair / 2)
    yield _around(
        skeleton.head,
        (-0.012, 0.024, 0.5 * deep, 0.55 * wide),
        (0.035 * size, 0.008, 0.95 * deep, 0.95 * wide),
        crown,
        (0.104 * size, 0, 0.72 * deep + hair, 0.72 * wide + hair / 2),
        (0.118 * size, 0, 0.3 * deep, 0.3 * wide),
    )
    if t["hair length"] > 0.02:
        yield _around(skeleton.head, crown, (0.06 - 1.4 * t["hair length"], -0.03 - hair, 0.6 * deep, wide))
    if hood := outfit.hood:
        back = skeleton.trunk.moved(t["stoop"] - 0.02 - hood, 0, skeleton.trunk_length)
        yield _around(back, (-0.07, -0.01, 0.02, 0.04), (-0.01, 0, 1.2 * hood, 0.06), (hood / 2, 0.01, hood, 0.05))


def _legs(skeleton: Skeleton, t: Traits, outfit: Outfit) -> Iterator[Floats]:
    slack, upper, lower = outfit.slack, skeleton.thigh_length, skeleton.shank_length
    hip = 0.052 * t["thighs"] * t["girth"] + slack / 2
    knee, calf = 0.034 * t["girth"] ** 0.6 + slack, 0.035 * t["calves"] * t["girth"] ** 0.6 + 0.7 * slack
    cuff = 0.025 + 1.3 * slack
    toe = 0.112 * t["feet"]
    outline = ((-0.034, -ANKLE_HEIGHT), (-0.03, 0.01), (0.02, 0.012), (toe, -0.018), (toe - 0.012, -ANKLE_HEIGHT))
    shoe = np.array([(forward, left, up) for forward, up in outline for left in (-0.023, 0.023)])
    for thigh, shank, foot in skeleton.legs:
        joint, bulge = _around(shank, (0, 0, knee, knee)), _around(shank, (-0.33 * lower, -0.005, calf, calf))
        yield np.hstack([_around(thigh, (0, 0, hip, 0.9 * hip), (-0.4 * upper, 0, 0.92 * hip, 0.85 * hip)), joint])
        yield np.hstack([joint, bulge, _around(shank, (-lower, 0, cuff, cuff))])
        yield foot.carry(shoe)


def _arms(skeleton: Skeleton, t: Traits, outfit: Outfit) -> Iterator[Floats]:
    top = 0.027 * t["girth"] * t["arm girth"] + 0.6 * outfit.bulk
    middle, cuff, wrist = 0.85 * top, 0.62 * top, -FOREARM * t["arms"]
    for upper, forearm in skeleton.arms:
        elbow = _around(forearm, (0, 0, middle, middle))
        yield np.hstack([_around(upper, (0.7 * top, 0, top / 2, top / 2), (-0.1 * UPPER_ARM, 0, top, top)), elbow])
        yield np.hstack([elbow, _around(forearm, (wrist, 0, cuff, cuff))])
        yield _around(forearm, (wrist, 0, 0.014, 0.012), (wrist - 0.04, 0, 0.022, 0.015), (wrist - 0.08, 0, 0.01, 0.01))


def _around(bone: Bone, *rings: Ring) -> Floats:
    up, forward, deep, wide = np.array(rings).T[..., None]
    points = np.empty((len(rings), len(_ANGLES), 3))
    points[..., 0], points[..., 1], points[..., 2] = forward + deep * np.cos(_ANGLES), wide * np.sin(_ANGLES), up
    return bone.carry(points.reshape(-1, 3))
