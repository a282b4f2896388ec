"""Video of synthetic people crossing a room. It exercises the pipeline, and is no evidence of accuracy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from gaitlab.synthetic.figure import Figure, Points, Walker
from gaitnode.arrays import Image
from gaitnode.video.frame import Frame

__all__ = ["CAST", "Walker", "render", "write_video"]

CAST = {
    "Alice": Walker(
        height=0.95, legs=0.55, trunk_girth=0.85, limb_girth=0.85, lean=-1, cadence=120, arm_swing=20, shirt=75,
    ),
    "Bob": Walker(
        height=1.02, legs=0.48, trunk_girth=1.4, limb_girth=1.25, lean=0, cadence=100, arm_swing=9, elbow_bend=10,
        shirt=45, trousers=65,
    ),
    "Carol": Walker(
        height=0.94, legs=0.5, trunk_girth=1.1, head=1.15, lean=10, cadence=114, stride=0.88, knee_bend=0.85,
        arm_swing=4, elbow_bend=25, shirt=55, trousers=75,
    ),
    "Dave": Walker(
        height=1.07, legs=0.53, limb_girth=1.05, head=0.92, lean=5, cadence=104, stride=1.18, knee_bend=1.1,
        arm_swing=26, shirt=35, trousers=55,
    ),
    "Erin": Walker(
        legs=0.51, trunk_girth=1.15, limb_girth=0.9, head=1.08, lean=-4, cadence=128, stride=0.92, arm_swing=12,
        elbow_bend=60, shirt=80, trousers=30,
    ),
}  # fmt: skip

_PAUSE = 1.0  # seconds of empty room around each pass
_STATURE, _FLOOR = 0.6, 0.86  # an average walker's height and the row they walk on, in picture heights
_REACH = 0.35  # body heights from the hip to the farthest toe or hand
_NOISE = 2.0  # grey levels
_SUBPIXEL_BITS = 4


def render(
    passes: Sequence[Walker],
    *,
    seed: int = 0,
    size: tuple[int, int] = (320, 240),
    fps: float = 25.0,
    heading: Literal["left", "right"] = "right",
    masks: bool = False,
) -> Iterator[Frame]:
    """Each walker in turn crosses a picture of `size` (width, height), with the room empty before and after.

    The room is always the same. The seed varies the noise and, a little, each walk. `masks` gives the same walks
    as white on black.
    """
    width, height = size
    walk_rng, noise_rng = np.random.default_rng(seed).spawn(2)
    room = np.zeros((height, width), np.uint8) if masks else _room(size)
    # Each frame takes a different window of one field of noise, which is far cheaper than drawing afresh.
    noise = np.rint(_NOISE * noise_rng.standard_normal(2 * room.size, np.float32)).astype(np.int8)
    pause: list[list[tuple[Points, float]]] = [[]] * round(_PAUSE * fps)
    crossings = (chain(_crossing(walker, size, fps, walk_rng), pause) for walker in passes)
    for index, shapes in enumerate(chain(pause, chain.from_iterable(crossings))):
        luma = room.copy()
        for outline, tone in shapes:
            columns = outline.real if heading == "right" else width - 1 - outline.real
            corners = np.rint(np.column_stack([columns, outline.imag]) * 2**_SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(
                luma, [corners], (255 if masks else tone,), cv2.LINE_8 if masks else cv2.LINE_AA, _SUBPIXEL_BITS
            )
        if not masks:
            grain = noise[noise_rng.integers(room.size) :][: room.size].reshape(room.shape)
            cv2.add(luma, grain, luma, dtype=cv2.CV_8U)
        yield Frame(index / fps, luma)


def write_video(path: Path, frames: Iterable[Frame]) -> None:
    """Save as H.264, in the container that the suffix names, at the rate of the first two frames."""
    rest = iter(frames)
    first, second = islice(rest, 2)
    rate = Fraction(1 / (second.time - first.time)).limit_denominator(1001)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "23", "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = first.luma.shape
        stream.codec_context.color_range = ColorRange.JPEG  # grey levels are stored as they are, 0 to 255
        no_colour = np.full((stream.codec_context.height // 2, stream.codec_context.width), 128, np.uint8)
        for frame in chain((first, second), rest):
            picture = av.VideoFrame.from_ndarray(np.vstack([frame.luma, no_colour]), "yuv420p")
            picture.pts = round((frame.time - first.time) * rate)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _crossing(
    walker: Walker, size: tuple[int, int], fps: float, rng: np.random.Generator
) -> Iterator[list[tuple[Points, float]]]:
    """For each frame of one pass to the right, its polygons as column + 1j * row, with their grey levels."""
    width, height = size
    pace, stride, swing, nearness = 1 + rng.uniform(-1, 1, 4) * (0.02, 0.02, 0.08, 0.02)
    figure = Figure(
        replace(
            walker, cadence=walker.cadence * pace, stride=walker.stride * stride, arm_swing=walker.arm_swing * swing
        )
    )
    scale = _STATURE * height * walker.height * nearness
    start = rng.uniform(0, 120 / walker.cadence)  # any phase of the stride
    origin = -(_REACH + start * figure.speed) * scale + 1j * _FLOOR * height
    for time in np.arange(0, (width / scale + 2 * _REACH) / figure.speed, 1 / fps):
        yield [(origin + scale * outline.conj(), tone) for outline, tone in figure.shapes(start + time)]


def _room(size: tuple[int, int]) -> Image:
    """A mottled wall with a door, a picture and a skirting board, above a tiled floor."""
    room = np.full((240, 320), 175, np.uint8)
    room[55:186, 40:92] = 150
    room[60:105, 190:255] = 140
    room[65:100, 195:250] = 205
    room[180:186] = 200
    room[186:] = 155
    room[[196, 212, 232]] = 138
    for column in range(-160, 500, 45):
        cv2.line(room, (column, 186), (round(160 + 1.6 * (column - 160)), 240), (138,), lineType=cv2.LINE_AA)
    mottle = cv2.resize(np.random.default_rng(0).normal(0, 4, (45, 60)), (320, 240), interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.resize((room + mottle).astype(np.uint8), size), np.uint8)
