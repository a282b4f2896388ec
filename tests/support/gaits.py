"""Walking stick figures, as aligned silhouettes."""

import cv2
import numpy as np

from gaitnode.gait.walk import Walk


def stick_walk(period=1.1, strides=2.0, fps=25.0, start=0.0, reach=14, girth=7, frontal=False):
    times = np.arange(round(period * strides * fps) + 1) / fps
    silhouettes = np.array([_pose(2 * np.pi * (time / period + start), reach, girth, frontal) for time in times])
    return Walk.of(silhouettes, fps)


def _pose(angle, reach, girth, frontal):
    picture = np.zeros((256, 256), np.uint8)

    def limb(start, end, width):
        cv2.line(picture, *(tuple(round(4 * value) for value in point) for point in (start, end)), 255, 4 * width)

    limb((32, 4), (32, 5), 7)
    limb((32, 13), (32, 31), girth)
    for side in (-1, 1):
        swing, lift = side * np.sin(angle), max(side * np.cos(angle), 0)
        if frontal:
            limb((32 + 3 * side, 33), (32 + 3 * side, 62 - 7 * lift), 4)
            limb((32 + 6 * side, 13), (32 + 8 * side, 33 + 3 * swing), 3)
        else:
            knee = (32 + reach * swing / 2 - 3 * lift, 47)
            limb((32, 33), knee, 5)
            limb(knee, (32 + reach * swing + 4 * lift, 62 - 3 * lift), 4)
            limb((32, 14), (32 - reach * swing / 2, 33), 3)
    return (cv2.resize(picture, (64, 64), interpolation=cv2.INTER_AREA) > 127).astype(np.uint8)
