"""The period and phase of a walk, from its self-similarity plot (BenAbdelkader, Cutler, Davis 2002)."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.gait.walk import RATE, SIZE, Walk

SMALL = SIZE // 2  # a shrunk silhouette's rows and columns
LEGS = slice(20, SMALL)  # its rows from mid-thigh down
MOST_FRAMES = 128  # two of the slowest strides; more would cost time and blur the phase
STRIDES = np.geomspace(0.55, 2.7, 64) * RATE  # candidates, in frames: from a run to a frail walk
USUAL_STRIDE = 1.1 * RATE
LEAST_SEEN = 0.85  # strides: the period is only an estimate, and one true stride must be enough
LEAST_STRENGTH = 0.2
CLEAR_STEP = 0.4  # a step's dip this deep can time a walk too short for the stride's own dip
WIDE_SWING, PURE_SWING = 0.65, 0.94  # shrunk pixels, and share of variance; oblique strides stay below one or both
FLICKER = 2.0  # the distance between shrunk silhouettes of someone standing still
DIP_FROM, DIP_TO = 0.75, 1.2  # of a rough period: where its dip is sought, well clear of half and double

# A candidate stride scores the share of each signal's variance that repeats with its step and with itself.
LEGS_PER_STEP, LEGS_PER_STRIDE = 1.0, 0.6  # the legs plus their mirror image
SWAY_PER_STRIDE = 0.9  # the body less its mirror image
CENTRES_PER_STEP, CENTRES_PER_STRIDE = 1.1, 0.6  # the middle of each row
# It loses a little for the log of its ratio to the usual stride, and to the walk if longer: any drift would fit that.
UNUSUAL_COST = 0.4
UNSEEN_COST, MOST_UNSEEN = 1.2, 0.3


@dataclass(frozen=True, eq=False)
class Rhythm:
    period: float  # seconds a stride, which is two steps
    phase: float  # seconds from the first of `frames` to a legs-apart pose
    strength: float  # how deep the plot dips when the pose returns: 0 not at all, 1 for an exact repeat
    frames: Image  # (t, 64, 64): the stretch of the walk that was measured

    @property
    def cadence(self) -> float:
        """Steps a minute."""
        return 120 / self.period

    def cycles(self, most: int) -> list[slice]:
        """Up to `most` whole strides of `frames`, evenly spread and overlapping if need be."""
        length = min(round(self.period * RATE), len(self.frames))
        spare = len(self.frames) - length
        count = min(most, 1 + 4 * spare // length)
        starts = [round((index + 0.5) * spare / count) for index in range(count)]
        return [slice(start, start + length) for start in starts]


_known: WeakKeyDictionary[Walk, Rhythm | None] = WeakKeyDictionary()


def rhythm_of(walk: Walk) -> Rhythm | None:
    """None if the walk is shorter than a stride or not periodic. Measured once, however many cues ask."""
    if walk not in _known:
        _known[walk] = _measure(walk.frames[liveliest(walk.frames, MOST_FRAMES)])
    return _known[walk]


def self_similarity(frames: Image | Floats) -> Floats:
    """Frames (t, ...) to the squared distance between each pair (t, t): for masks, the pixels that differ."""
    pixels = frames.reshape(len(frames), -1).astype(np.float32, copy=False)
    products = pixels @ pixels.T
    norms = np.diagonal(products)
    plot: Floats = np.maximum(norms[:, None] + norms - 2 * products, 0)
    return plot


def shrink(frames: Image) -> Floats:
    """Silhouettes (t, 64, 64) to the share of body in each 2 x 2 block (t, 32, 32)."""
    blocks = cv2.resize(frames.reshape(-1, SIZE) * np.uint8(4), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return blocks.reshape(-1, SMALL, SMALL) * np.float32(0.25)


def liveliest(frames: Image, count: int) -> slice:
    """The run of at most `count` frames with the most movement, so that a pause is passed over."""
    if len(frames) <= count:
        return slice(0, len(frames))
    coarse = frames[:, ::4, ::4]
    # The root keeps a few broken masks from outweighing steady walking.
    movement = np.sqrt((coarse[1:] != coarse[:-1]).sum((1, 2)))
    start = int(np.convolve(movement, np.ones(count - 1), "valid").argmax())
    return slice(start, start + count)


def _measure(frames: Image) -> Rhythm | None:
    if len(frames) < STRIDES[0]:
        return None
    small = shrink(frames)
    rough = _rough_stride(small)
    # Head-on, the slow change of the trunk's outline can drown the rhythm of the legs.
    legs = small[:, LEGS]
    strength, stride = max(_deepest_dip(small, rough), _deepest_dip(legs, rough))
    if strength < LEAST_STRENGTH:  # left against right survives more, but also flatters noise, so it is never strong
        stride, depth = _dip_near(_lag_profile(legs - legs[..., ::-1]), rough)
        strength = min(depth, LEAST_STRENGTH) if stride else 0
    if strength < LEAST_STRENGTH or len(frames) < LEAST_SEEN * stride:
        return None
    leg_area = legs.sum((1, 2))
    swing = (leg_area - leg_area.mean()) @ np.exp(4j * np.pi * np.arange(len(frames)) / stride)
    phase = float(np.angle(swing) / (4 * np.pi) % 0.5 * stride)
    return Rhythm(stride / RATE, phase / RATE, strength, frames)


def _rough_stride(small: Floats) -> float:
    """The candidate, in frames, whose step and stride together explain the most movement.

    The dips of one plot cannot tell a slow step from the side from a brisk stride from the front. Mirroring can:
    the legs plus their mirror image repeat each step from any view, while sway to one side repeats each stride.
    """
    mirrored = small[..., ::-1]
    centres = small @ (np.arange(SMALL, dtype=np.float32) - SMALL / 2) / (small.sum(2) + 0.1)
    step_waves, stride_waves = _waves(len(small), STRIDES / 2), _waves(len(small), STRIDES)
    unusual, unseen = np.log(STRIDES / USUAL_STRIDE), np.log(STRIDES / len(small)).clip(0, MOST_UNSEEN)
    score = -UNUSUAL_COST * unusual**2 - UNSEEN_COST * unseen
    for signal, per_step, per_stride in (
        ((small + mirrored)[:, LEGS], LEGS_PER_STEP, LEGS_PER_STRIDE),
        (small - mirrored, 0, SWAY_PER_STRIDE),
        (centres, CENTRES_PER_STEP, CENTRES_PER_STRIDE),
    ):
        plot = self_similarity(signal)
        score += per_step * _power(plot, step_waves) + per_stride * _power(plot, stride_waves)
    best = float(STRIDES[score.argmax()])
    return 2 * best if 2 * best <= STRIDES[-1] and _is_one_step(small, best) else best


def _is_one_step(small: Floats, period: float) -> bool:
    """Whether the legs open wide and close just once in this period, as they do in a step seen from the side.

    A gait with no difference between left and right gives no other sign of its stride.
    """
    legs = small[:, LEGS].sum(1)
    spread = legs @ np.abs(np.arange(SMALL, dtype=np.float32) - SMALL / 2) / (legs.sum(1) + 0.1)
    purity = _power(self_similarity(spread), _waves(len(small), np.array([period])))[0]
    return bool(spread.std() > WIDE_SWING and purity > PURE_SWING)


def _waves(count: int, periods: Floats) -> Floats:
    """Cosines and sines (2, periods, count), each less its mean."""
    angles = np.outer(2 * np.pi / periods, np.arange(count)).astype(np.float32)
    waves = np.stack([np.cos(angles), np.sin(angles)])
    centred: Floats = waves - waves.mean(2, keepdims=True)
    return centred


def _power(plot: Floats, waves: Floats) -> Floats:
    """The share of a signal's variance at each period (periods,), from its plot alone."""
    power: Floats = -2 * ((waves @ plot) * waves).sum((0, 2)) / (plot.sum() + 1e-3)
    return power


def _lag_profile(small: Floats) -> Floats:
    """The mean of each diagonal of the plot: how much a pose differs from the one so many frames later."""
    count = len(small)
    lags = np.abs(np.subtract.outer(np.arange(count), np.arange(count))).ravel()
    return np.bincount(lags, self_similarity(small).ravel()) / np.bincount(lags)


def _deepest_dip(small: Floats, rough: float) -> tuple[float, float]:
    """The depth of the dip in the plot's mean diagonals, and the stride in frames as refined on it."""
    profile = _lag_profile(small)
    stride, stride_depth = _dip_near(profile, rough)
    step, step_depth = _dip_near(profile, rough / 2)
    if not stride and step_depth > CLEAR_STEP:
        stride = 2 * step
    return max(stride_depth, step_depth), stride or rough


def _dip_near(profile: Floats, guess: float) -> tuple[float, float]:
    """The lag of the lowest point near a guess, or 0 if the profile does not turn there, and its depth."""
    last = min(round(DIP_TO * guess), len(profile) - 1)
    first = min(round(DIP_FROM * guess), last)
    lag = first + int(profile[first : last + 1].argmin())
    peak = profile[: lag + 1].max()
    if 3 * lag // 2 < len(profile):
        # Drift tilts the profile. The mean of the ridges on either side of the dip is free of that.
        peak = max(peak, (profile[lag // 2] + profile[3 * lag // 2]) / 2)
    depth = float((peak - profile[lag]) / (peak + FLICKER))
    if lag in (first, last):
        return 0.0, depth
    before, at, after = profile[lag - 1 : lag + 2]
    return float(lag + (before - after) / (2 * (before + after - 2 * at))), depth
