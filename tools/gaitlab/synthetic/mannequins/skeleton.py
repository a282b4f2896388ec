"""Where an invented walker's bones are. Axes are forward, left and up, in body heights, from between the hips."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitlab.synthetic.figure import ANKLE, KNEE, THIGH, stride_curve
from gaitlab.synthetic.mannequins.traits import Traits
from gaitnode.arrays import Floats

ROLL, PITCH, YAW = range(3)
ANKLE_HEIGHT = 0.04
HEAD_HEIGHT = 0.13
UPPER_ARM, FOREARM = 0.17, 0.145


@dataclass(frozen=True)
class Bone:
    """A frame of reference at each of several moments."""

    origin: Floats  # (moments, 1, 3)
    axes: Floats  # (moments, 3, 3), as rows

    @classmethod
    def upright(cls, moments: int) -> Self:
        return cls(np.zeros((moments, 1, 3)), np.tile(np.eye(3), (moments, 1, 1)))

    def carry(self, points: Floats) -> Floats:
        """Its own points (points, 3) to the walker's (moments, points, 3)."""
        return self.origin + points @ self.axes

    def moved(self, forward: float, left: float, up: float) -> "Bone":
        return Bone(self.carry(np.array([[forward, left, up]])), self.axes)

    def turned(self, axis: int, degrees: Floats | float) -> "Bone":
        """Right-handed, so a positive pitch tips a trunk forward and swings a limb back."""
        angle = np.radians(degrees).reshape(-1, 1)
        cosine, sine, first, second = np.cos(angle), np.sin(angle), (axis + 1) % 3, (axis + 2) % 3
        axes = self.axes.copy()
        axes[:, first] = cosine * self.axes[:, first] + sine * self.axes[:, second]
        axes[:, second] = cosine * self.axes[:, second] - sine * self.axes[:, first]
        return Bone(self.origin, axes)


class Skeleton:
    """Limbs are pairs, left and right, and hang from their origin. `busy` arms hold something, or rest in a pocket."""

    def __init__(self, traits: Traits, strides: Floats, busy: tuple[bool, bool]) -> None:
        self._traits = t = traits
        self.thigh_length = (t["legs"] - ANKLE_HEIGHT) * t["thigh share"]
        self.shank_length = t["legs"] - ANKLE_HEIGHT - self.thigh_length
        self.trunk_length = 1 - t["legs"] - HEAD_HEIGHT * t["head"] - t["neck"] / 2
        phase, self.root = 2 * np.pi * strides, Bone.upright(len(strides))
        self.pelvis = self.root.turned(YAW, -t["hip turn"] * np.cos(phase)).turned(
            ROLL, t["hip drop"] * np.sin(phase + 0.5)
        )
        self.trunk = (
            self.root.turned(ROLL, t["tilt"] - t["sway"] * np.sin(phase))
            .turned(PITCH, t["lean"] + t["bob"] * np.sin(2 * phase))
            .turned(YAW, t["twist"] * np.cos(phase))
        )
        self.neck = self.trunk.moved(t["stoop"] - 0.008, 0, self.trunk_length - 0.02).turned(PITCH, t["neck lean"])
        nape = self.neck.moved(0, 0, 0.02 + t["neck"]).origin
        self.head = Bone(nape, self.root.axes).turned(ROLL, t["head tilt"]).turned(PITCH, t["nod"])
        self.legs = self._leg(1, phase), self._leg(-1, phase + np.pi)
        self.arms = self._arm(1, phase, busy=busy[0]), self._arm(-1, phase + np.pi, busy=busy[1])

    def _leg(self, side: int, phase: Floats) -> tuple[Bone, Bone, Bone]:
        """Thigh, shank and foot. The phase is 0 at its heel strike."""
        t = self._traits
        swing = _around(phase, 0.75)
        knee = (
            stride_curve(KNEE, phase + np.radians(t["knee lag"]))
            + t["crouch"]
            + t["knee give"] * _around(phase, 0.15)
            + t["knee lift"] * swing
            + t["knee reach"] * _around(phase, 0.97)
        )
        ankle = stride_curve(ANKLE, phase) + t["toe lift"] * _around(phase, 0.97) - t["push off"] * _around(phase, 0.63)
        reach = t["stride"] * (1 + side * t["limp"]) * stride_curve(THIGH, phase) + t["thigh snap"] * np.sin(2 * phase)
        thigh = (
            Bone(self.pelvis.moved(0, side * t["pelvis"], 0).origin, self.root.axes)
            .turned(ROLL, side * (t["stance"] - t["knock knees"] / 2 + 2 * t["leg circle"] * swing))
            .turned(PITCH, -reach - t["thigh offset"] - t["crouch"] / 2)
            .turned(YAW, side * (t["toes out"] / 3 + t["foot flick"] * swing))
        )
        shank = thigh.moved(0, 0, -self.thigh_length).turned(PITCH, knee).turned(ROLL, side * t["knock knees"])
        foot = shank.moved(0, 0, -self.shank_length).turned(YAW, side * t["toes out"] * 2 / 3).turned(PITCH, -ankle)
        return thigh, shank, foot

    def _arm(self, side: int, phase: Floats, *, busy: bool) -> tuple[Bone, Bone]:
        """Upper arm and forearm, which swing against the leg on their side."""
        t = self._traits
        reach = 2 if busy else abs(t["arm swing"]) * t["stride"] * (1 + side * t["arm imbalance"])
        forward = -np.cos(phase - np.radians(t["arm lag"]))
        height = self.trunk_length - t["shoulder slope"] - 0.02
        upper = (
            self.trunk.moved(t["stoop"] + t["round shoulders"], side * t["shoulders"], height)
            .turned(ROLL, side * t["arm spread"])
            .turned(PITCH, -t["arm hang"] - reach * forward)
            .turned(YAW, -side * t["forearm turn"])
        )
        bend = np.maximum(t["elbow"] + side * t["elbow imbalance"] + t["elbow swing"] * reach * forward, 2)
        return upper, upper.moved(0, 0, -UPPER_ARM * t["arms"]).turned(PITCH, -bend)


def _around(phase: Floats, share: float) -> Floats:
    """A bump of height 1 at that share of the stride."""
    bump: Floats = np.exp(3 * (np.cos(phase - 2 * np.pi * share) - 1))
    return bump
