"""Pictures of one walk, ready for a page."""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitlab.pages.render import data_uri
from gaitnode.arrays import Floats, Image
from gaitnode.gait.rhythm import MOST_FRAMES, rhythm_of, self_similarity, shrink
from gaitnode.gait.walk import RATE, Walk

POSES = 12
COLUMNS = slice(8, 56)


@dataclass(frozen=True)
class Pictures:
    silhouettes: list[str]  # over one stride, or over the whole walk if it has no rhythm
    energy: str
    similarity: str
    seconds: float  # along a side of the self-similarity plot
    period: float | None


def pictures_of(walk: Walk) -> Pictures:
    rhythm = rhythm_of(walk)
    frames = rhythm.frames if rhythm else walk.frames[:MOST_FRAMES]
    stride = frames[rhythm.cycles(1)[0]] if rhythm else frames
    poses = stride[np.arange(POSES) * len(stride) // POSES, :, COLUMNS]
    return Pictures(
        [data_uri(pose * np.uint8(255)) for pose in poses],
        data_uri(_stretched(frames.mean(0))),
        data_uri(np.asarray(cv2.applyColorMap(~_stretched(self_similarity(shrink(frames))), cv2.COLORMAP_CIVIDIS))),
        len(frames) / RATE,
        rhythm.period if rhythm else None,
    )


def _stretched(values: Floats) -> Image:
    return (255 * values / max(values.max(), 1e-6)).astype(np.uint8)
