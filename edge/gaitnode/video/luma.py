"""From a decoded picture, in any pixel format, to upright grey levels."""

from fractions import Fraction

import av
import cv2
import numpy as np

from gaitnode.arrays import Image

_LUMA_PLANE_FIRST = frozenset(
    {"gray", "nv12", "nv21"} | {f"{kind}{chroma}p" for kind in ("yuv", "yuvj") for chroma in (411, 420, 422, 440, 444)}
)
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def upright_luma(picture: av.VideoFrame, pixel_aspect: Fraction | None) -> Image:
    """The picture as a player would show it, in grey. Usually a view that keeps the decoder's buffer alive."""
    turn = _TURNS.get(picture.rotation % 360)
    if picture.format.name not in _LUMA_PLANE_FIRST:
        picture = picture.reformat(format="gray", threads=1)
    plane = picture.planes[0]
    luma: Image = np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))
    if pixel_aspect and pixel_aspect != 1:
        luma = np.asarray(cv2.resize(luma, (round(plane.width * pixel_aspect), plane.height)), np.uint8)
    return luma if turn is None else np.asarray(cv2.rotate(luma, turn), np.uint8)
