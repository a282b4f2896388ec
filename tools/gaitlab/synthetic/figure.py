"""A walking figure seen from the side: how its joints move, and its outline around them.

Points are complex numbers in body heights, forward + 1j * up, so turning a bone is one multiplication.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitnode.arrays import Floats

Points = NDArray[np.complex128]

_SAMPLES = 200  # poses in a stride
_CLOTHED = 1.2  # how much deeper a dressed figure is than the bare outlines below
_SKIN, _DARK = 105, 30  # grey levels; hair and shoes are dark

# Typical adult angles in degrees, at each tenth of a stride from heel strike.
THIGH = (21, 19, 10, 0, -9, -16, -12, 5, 20, 24)  # ahead of the vertical
KNEE = (4, 16, 17, 10, 6, 12, 36, 60, 53, 20)  # bend
ANKLE = (0, -3, 6, 9, 12, 9, -12, -8, 3, 2)  # toes raised

# Outlines, as rows of (share of the bone from its upper joint, depth behind it, depth in front of it).
_TRUNK_SHAPE = (
    (-0.12, 0.022, 0.012), (0, 0.048, 0.034), (0.14, 0.062, 0.056), (0.32, 0.062, 0.068), (0.52, 0.052, 0.066),
    (0.7, 0.048, 0.066), (0.88, 0.062, 0.062), (1.02, 0.068, 0.052), (1.14, 0.05, 0.04),
)  # fmt: skip
_THIGH_SHAPE = (
    (-0.1, 0.04, 0.035),
    (0.08, 0.056, 0.05),
    (0.45, 0.044, 0.048),
    (0.95, 0.032, 0.034),
    (1.08, 0.01, 0.02),
)
_SHANK_SHAPE = ((-0.1, 0.015, 0.02), (0, 0.032, 0.033), (0.3, 0.04, 0.028), (0.7, 0.029, 0.024), (1, 0.025, 0.024))
_UPPER_ARM_SHAPE = ((-0.1, 0.012, 0.012), (0.1, 0.03, 0.03), (0.5, 0.028, 0.027), (1, 0.023, 0.022), (1.1, 0.01, 0.01))
_FOREARM_SHAPE = ((0, 0.022, 0.022), (0.3, 0.023, 0.023), (1, 0.015, 0.015))
_HAND_SHAPE = ((-0.1, 0.013, 0.013), (0.45, 0.02, 0.021), (0.85, 0.014, 0.014), (1, 0.005, 0.005))
_NECK_SHAPE = ((0, 0.022, 0.022), (1, 0.032, 0.024))

_HEEL, _BALL = -0.032 - 0.04j, 0.08 - 0.04j  # from the ankle
_SHOE = np.array(
    [-0.024 + 0.01j, -0.036 - 0.02j, _HEEL, _BALL, 0.112 - 0.03j, 0.104 - 0.016j, 0.06 - 0.008j, 0.02 + 0.014j]
)
_HAIR = np.array(
    [0.052 + 0.03j, 0.035 + 0.058j, 0.067j, -0.035 + 0.058j, -0.056 + 0.03j, -0.058 - 0.005j, -0.036 - 0.045j]
)
_FACE = np.array(
    [-0.036 - 0.045j, 0.005 - 0.055j, 0.04 - 0.066j, 0.053 - 0.045j, 0.061 - 0.018j, 0.052 + 0.03j, -0.01 + 0.02j]
)


@dataclass(frozen=True)
class Walker:
    """A person's build, gait and clothes. The defaults are an average adult; ratios are to that adult."""

    height: float = 1.0  # ratio
    legs: float = 0.52  # height of the hips, in body heights
    trunk_girth: float = 1.0  # ratio
    limb_girth: float = 1.0  # ratio
    head: float = 1.0  # ratio
    lean: float = 2.0  # degrees forward
    cadence: float = 110.0  # steps a minute
    stride: float = 1.0  # ratio of the thighs' swing
    knee_bend: float = 1.0  # ratio
    arm_swing: float = 16.0  # degrees either way
    elbow_bend: float = 18.0  # degrees
    shirt: int = 60  # grey level
    trousers: int = 40  # grey level


class Figure:
    """A walker's outline at any moment of a walk along the floor."""

    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        bone = (walker.legs + _HEEL.imag) / 2
        phase = np.linspace(0, 2 * np.pi, _SAMPLES, endpoint=False)
        thigh = stride_curve(THIGH, phase) * walker.stride
        shank = thigh - stride_curve(KNEE, phase) * walker.knee_bend
        self._knee = _hanging(bone, thigh)
        self._ankle = self._knee + _hanging(bone, shank)
        self._foot = np.exp(1j * np.radians(shank + stride_curve(ANKLE, phase)))
        self._hip, self._stride_length = _hip_path(self._ankle + _HEEL * self._foot, self._ankle + _BALL * self._foot)

    @property
    def speed(self) -> float:
        """Body heights a second."""
        return self._stride_length * self._walker.cadence / 120

    def shapes(self, time: float) -> Iterator[tuple[Points, float]]:
        """Polygons and their grey levels, farthest first. The floor is at height 0, and the walk starts above 0."""
        walker = self._walker
        strides, near = divmod(round(time * walker.cadence / 120 * _SAMPLES), _SAMPLES)
        far = (near + _SAMPLES // 2) % _SAMPLES
        hip = self._hip[near] + strides * self._stride_length
        lean = np.radians(walker.lean)
        shoulder = hip + 1j * np.exp(-1j * lean) * (0.945 - 0.125 * walker.head - walker.legs)
        head = shoulder + 1j * np.exp(-1j * (0.14 + 2 * lean)) * (0.05 + 0.058 * walker.head)

        for outline, tone in (*self._arm(shoulder, far), *self._leg(hip, far)):
            yield outline, 0.85 * tone  # the far side is in shade
        yield from self._leg(hip, near)
        yield _flesh(head, shoulder, _NECK_SHAPE, walker.limb_girth), _SKIN
        yield _flesh(shoulder, hip, _TRUNK_SHAPE, walker.trunk_girth), walker.shirt
        yield head + _HAIR * walker.head, _DARK
        yield head + _FACE * walker.head, _SKIN
        yield from self._arm(shoulder, near)

    def _leg(self, hip: complex, pose: int) -> Iterator[tuple[Points, float]]:
        walker = self._walker
        knee, ankle = hip + self._knee[pose], hip + self._ankle[pose]
        yield ankle + _SHOE * self._foot[pose], _DARK
        yield _flesh(knee, ankle, _SHANK_SHAPE, walker.limb_girth), walker.trousers
        yield _flesh(hip, knee, _THIGH_SHAPE, walker.limb_girth), walker.trousers

    def _arm(self, shoulder: complex, pose: int) -> Iterator[tuple[Points, float]]:
        walker = self._walker
        swing = -walker.arm_swing * np.cos(2 * np.pi * pose / _SAMPLES)  # against the leg on its side
        forearm = 1.6 * swing + walker.elbow_bend  # the elbow bends as the arm comes forward
        shoulder -= 0.01 + 0.02j
        elbow = shoulder + complex(_hanging(0.17, swing - 4))
        wrist = elbow + complex(_hanging(0.145, forearm))
        yield _flesh(wrist, wrist + complex(_hanging(0.08, forearm + 8)), _HAND_SHAPE, 1), _SKIN
        yield _flesh(elbow, wrist, _FOREARM_SHAPE, walker.limb_girth), 1.12 * walker.shirt
        yield _flesh(shoulder, elbow, _UPPER_ARM_SHAPE, walker.limb_girth), 1.12 * walker.shirt


def stride_curve(tenths: tuple[int, ...], phase: Floats) -> Floats:
    """The smooth periodic curve through the given angles, at each phase in radians."""
    harmonics = np.fft.rfft(tenths)[:5] * [1, 2, 2, 2, 2] / len(tenths)
    curve: Floats = (np.exp(1j * phase[:, None] * np.arange(5)) @ harmonics).real
    return curve


def _hanging(length: float, degrees: Floats) -> Points:
    """A bone swung forward from straight down."""
    return np.asarray(-1j * length * np.exp(1j * np.radians(degrees)), np.complex128)


def _hip_path(heel: Points, ball: Points) -> tuple[Points, float]:
    """Where the hip must be through a stride for the loaded foot to stay put, and the stride's length.

    `heel` and `ball` are one foot's, measured from the hip. That foot bears the body for one step, on whichever of
    the two is lower; the other foot's step is the same.
    """
    step = np.arange(_SAMPLES // 2) + round(0.02 * _SAMPLES)
    on_heel = heel.imag < ball.imag
    advance = -np.where(on_heel, np.gradient(heel.real), np.gradient(ball.real))[step]
    height = -np.minimum(heel.imag, ball.imag)[step]
    # Keeping the first harmonics blends the hand-over from one foot to the other.
    harmonics = np.fft.rfft(np.roll([advance, height], step[0], axis=1))[:, :3]
    advance, height = np.tile(np.fft.irfft(harmonics, len(step)), 2)
    return np.cumsum(advance) + 1j * height, float(advance.sum())


def _flesh(top: complex, bottom: complex, shape: tuple[tuple[float, float, float], ...], girth: float) -> Points:
    """The outline around a bone."""
    share, behind, ahead = np.transpose(shape)
    axis = top + share * (bottom - top)
    forward = 1j * _CLOTHED * girth * (bottom - top) / abs(bottom - top)
    return np.concatenate([axis + ahead * forward, (axis - behind * forward)[::-1]])
