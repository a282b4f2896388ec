"""A track cut into short overlapping tunnels, each summed up by its covariance (Guo, Ishwar, Konrad 2009)."""

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.gait.metrics import log_vectors
from gaitnode.gait.rhythm import MOST_FRAMES, liveliest
from gaitnode.gait.tunnel import FEATURES, covariance, tunnel_features
from gaitnode.gait.walk import SIZE, Walk

KEPT = np.arange(0, 20, 2)  # a segment is 0.8 s of every other frame, which a 10 fps camera nearly matches
HOP = 4  # frames from one segment to the next
TALLEST = 32  # pixels, for the tallest silhouette of a segment
CANVAS = (32, 44)  # columns, rows
CENTROID = (16, 22)


def segment_vectors(walk: Walk, most: int | None = None) -> Floats:
    """Each segment's covariance as a log-Euclidean vector (segments, 91); none if the walk is too short.

    With `most`, no more than that many, spread over the liveliest few seconds.
    """
    frames, boxes = walk.frames, walk.boxes[walk.resampled]
    span = liveliest(frames, MOST_FRAMES if most else len(frames))
    starts = np.arange(span.start, span.stop - KEPT[-1], HOP)
    if most and len(starts) > most:
        starts = starts[np.linspace(0, len(starts) - 1, most).round().astype(int)]
    matrices = []
    for start in starts:
        features = tunnel_features(_tunnel(frames[start + KEPT], boxes[start + KEPT]))
        area = max(features.shape[1] / len(KEPT), 1)
        matrices.append(covariance(features, np.sqrt(area)))
    return log_vectors(np.reshape(matrices, (-1, len(FEATURES), len(FEATURES))))


def _tunnel(frames: Image, boxes: Floats) -> Image:
    """Give aligned silhouettes one scale again, or someone who bends would seem to swell, and stack them.

    Travel is taken out, but not bounce: without it, jumping on the spot looks like walking towards the camera.
    """
    tops, heights = boxes[:, 1], boxes[:, 3]
    widths = frames.sum(2, dtype=np.float32)
    centres = tops + heights / SIZE * (widths @ np.arange(SIZE)) / np.maximum(widths.sum(1), 1)
    time = KEPT - KEPT.mean()
    path = centres.mean() + time * (centres @ time) / (time @ time)
    zoom = TALLEST / heights.max()
    tunnel = []
    for frame, scale, top in zip(frames * np.uint8(255), zoom * heights / SIZE, zoom * (tops - path), strict=True):
        move = np.array([[scale, 0, CENTROID[0] - scale * SIZE / 2], [0, scale, CENTROID[1] + top]])
        tunnel.append(cv2.warpAffine(frame, move, CANVAS))
    return (np.array(tunnel) > 127).view(np.uint8)
