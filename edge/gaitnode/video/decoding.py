"""From FFmpeg's packets, in any codec and pixel format, to upright grey pictures."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from gaitnode.arrays import Image
from gaitnode.errors import GaitError

MOST_PIXELS = 40_000_000  # more than 8K. A small file can hold a picture that fills the memory
SIZE_LIMIT = {"max_pixels": str(MOST_PIXELS)}  # for `av.open`, which decodes a few frames itself

_LUMA_PLANE_FIRST = frozenset(
    {"gray", "nv12", "nv21"} | {f"{kind}{chroma}p" for kind in ("yuv", "yuvj") for chroma in (411, 420, 422, 440, 444)}
)
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class Picture(NamedTuple):
    """A frame before its time has been checked."""

    stamp: float | None  # seconds, as the source claims them
    luma: Image


def too_large(name: object) -> GaitError:
    return GaitError(f"{name} is too large: a picture may have at most {MOST_PIXELS // 10**6} megapixels")


class Decoder:
    """Decodes a container's video on the calling thread, and carries on past damage."""

    def __init__(self, container: InputContainer, name: str) -> None:
        stream = container.streams.best("video")
        # FFmpeg's "tty" format would play a text file as video.
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None or container.format.name == "tty":
            raise GaitError(f"{name} holds no video that can be decoded")
        if stream.codec_context.width * stream.codec_context.height > MOST_PIXELS:
            raise too_large(name)
        stream.codec_context.thread_count = 1
        stream.codec_context.options = dict(SIZE_LIMIT)
        self._name = name
        self.stream = stream
        self.damaged = False
        self.pause = 0.0  # seconds after the latest picture in which no other is wanted
        self._latest = math.inf
        self._tick = float(stream.time_base or 0)
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._converter = VideoReformatter()
        # AVI stores only the order of decoding, so the presentation times that FFmpeg guesses for it are shuffled.
        self._stamped_in_decoding_order = container.format.name == "avi"

    def decode(self, packet: "av.Packet[Any] | None") -> Iterator[Picture]:
        """The wanted pictures that a packet completes. `None` ends the stream, and gives those still held back."""
        codec = self.stream.codec_context
        if packet is not None:
            self.damaged |= packet.is_corrupt
            needless = not self._stamped_in_decoding_order and self._is_in_pause(self._seconds(packet.pts))
            codec.skip_frame = "NONREF" if needless else "DEFAULT"  # what later pictures build on is still decoded
        try:
            decoded = codec.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, av.error.ArgumentError) and not codec.width:  # FFmpeg forgets a size over the limit
                raise too_large(self._name) from None
            self.damaged = True
            return
        for frame in decoded:
            self.damaged |= frame.is_corrupt
            stamp = self._seconds(frame.dts if self._stamped_in_decoding_order else frame.pts)
            if not self._is_in_pause(stamp):
                self._latest = math.inf if stamp is None else stamp
                yield Picture(stamp, self._upright_luma(frame))

    def _seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None or not self._tick else ticks * self._tick

    def _is_in_pause(self, stamp: float | None) -> bool:
        return stamp is not None and self._latest < stamp < self._latest + self.pause

    def _upright_luma(self, frame: av.VideoFrame) -> Image:
        """The frame as a player would show it, in grey. Usually a view, which keeps the decoder's buffer alive."""
        turn = _TURNS.get(frame.rotation % 360)
        if frame.format.name not in _LUMA_PLANE_FIRST:
            frame = self._converter.reformat(frame, format="gray", threads=1)
        plane = frame.planes[0]
        luma: Image = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        luma.flags.writeable = False  # the decoder predicts later frames from these pixels
        if self._pixel_aspect != 1:
            luma = np.asarray(cv2.resize(luma, (round(plane.width * self._pixel_aspect), plane.height)), np.uint8)
        return luma if turn is None else np.asarray(cv2.rotate(luma, turn), np.uint8)
