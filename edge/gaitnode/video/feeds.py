"""One connection to a live camera, as pictures. A feed ends when it is stopped or the camera hangs up."""

import select
import subprocess
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from io import FileIO
from pathlib import Path
from threading import Event
from typing import TypeVar, cast

import av
import numpy as np

from gaitnode.errors import GaitError
from gaitnode.video.clocks import DEFAULT_FPS
from gaitnode.video.decoding import SIZE_LIMIT, Decoder, Picture

Feed = Generator[Picture, None, None]
T = TypeVar("T")

TLS_SCHEMES = ("https://", "rtsps://")
OPEN_TIMEOUT = 8.0  # seconds
READ_TIMEOUT = 5.0  # seconds
KEYFRAME_TIMEOUT = 30.0  # seconds of packets that decode to nothing

_WIDTH, _HEIGHT = 640, 480  # asked of local cameras; rpicam-vid pads the rows of most other widths
# rpicam-vid takes the sensor mode nearest to this size. Those nearest to 640x480 see only the middle of the view.
_SENSOR_MODE = "1344:1008"
_STOP_POLL = 0.1  # seconds
# These carry no timestamps, and FFmpeg makes some up at 25 fps.
_UNTIMED_FORMATS = frozenset({"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"})
_PLAIN_WORDS: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: "it refused the username or password",
    av.error.HTTPForbiddenError: "it refused the username or password",
    av.error.HTTPNotFoundError: "it has no stream at that path",
    av.error.InvalidDataError: "what it sends is not video",
}


class Stalled(Exception):
    """The camera is connected, but sends no pictures."""


def network_feed(url: str, name: str, ca_file: Path | None, stop: Event, lag: Callable[[], float]) -> Feed:
    """`lag` is asked for the seconds that packets may wait to be decoded."""
    options = {"analyzeduration": "500000", "fpsprobesize": "0"}  # a long look would only delay the first frames
    if url.startswith("rtsp"):  # UDP loses packets and smears the picture
        options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    if url.startswith(TLS_SCHEMES):
        from gaitnode.video.certificates import tls_options

        options |= tls_options(url, name, ca_file, OPEN_TIMEOUT)
    return _ffmpeg_feed(url, None, options, name, stop, lag)


def usb_feed(device: str, fps: float | None, stop: Event) -> Feed:
    options = {"video_size": f"{_WIDTH}x{_HEIGHT}"} | ({"framerate": f"{fps:g}"} if fps else {})
    return _ffmpeg_feed(device, "v4l2", options, device, stop, lambda: 0)


def _ffmpeg_feed(
    address: str, kind: str | None, options: dict[str, str], name: str, stop: Event, lag: Callable[[], float]
) -> Feed:
    timeout, opened = (OPEN_TIMEOUT, READ_TIMEOUT), False
    deadline = time.monotonic() + OPEN_TIMEOUT
    try:
        with av.open(address, "r", kind, SIZE_LIMIT, container_options=options, timeout=timeout) as container:
            opened = True
            decoder = Decoder(container, name)
            timed = container.format.name not in _UNTIMED_FORMATS
            pictured = time.monotonic()
            for packet in _in_batches(container.demux(decoder.stream), lag):
                for picture in decoder.decode(packet):
                    yield picture if timed else Picture(None, picture.luma)
                    pictured = time.monotonic()
                if stop.is_set():
                    return
                if time.monotonic() - pictured > KEYFRAME_TIMEOUT:
                    raise Stalled
    except av.FFmpegError as error:
        # The error's full text holds the address, password and all, so it is neither quoted nor chained.
        if opened and isinstance(error, av.error.ExitError):
            raise Stalled from None
        # FFmpeg reports an RTSP server that never answers as invalid data, so only the clock can tell.
        unanswered = not opened and time.monotonic() >= deadline
        reason = "it does not answer" if unanswered else _PLAIN_WORDS.get(type(error), error.strerror)
        raise GaitError(f"cannot read {name}: {reason}") from None


def _in_batches(packets: Iterable[T], lag: Callable[[], float]) -> Iterator[T]:
    """They are read as they come, since a camera drops what does not fit into the socket."""
    held, due = [], 0.0
    for packet in packets:
        held.append(packet)
        if time.monotonic() >= due:
            yield from held
            held, due = [], time.monotonic() + lag()
    yield from held


def pi_feed(fps: float | None, stop: Event) -> Feed:
    command = ["rpicam-vid", "--nopreview", "--timeout", "0", "--verbose", "0", "--flush", "--output", "-"]
    command += ["--codec", "yuv420", "--width", str(_WIDTH), "--height", str(_HEIGHT)]
    command += ["--mode", _SENSOR_MODE, "--framerate", f"{fps or DEFAULT_FPS:g}"]
    try:
        process = subprocess.Popen(command, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        raise GaitError(f"cannot run rpicam-vid: {error.strerror}; install the rpicam-apps package") from error
    with process:
        try:
            yield from _piped_pictures(cast(FileIO, process.stdout), cast(FileIO, process.stderr), stop)
        finally:
            process.kill()


def _piped_pictures(video: FileIO, messages: FileIO, stop: Event) -> Feed:
    """Raw YUV 4:2:0 from one pipe. The other is drained so that it never blocks; its last line says why it ended."""
    planes, filled = np.empty(_WIDTH * _HEIGHT * 3 // 2, np.uint8), 0
    said, deadline = b"", time.monotonic() + OPEN_TIMEOUT
    while not stop.is_set():
        ready, _, _ = select.select([video, messages], [], [], _STOP_POLL)
        if messages in ready:
            said = (said + messages.read(2**16))[-1000:]
        if video in ready:
            if not (count := video.readinto(planes[filled:].data)):
                reason = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise GaitError(f"rpicam-vid stopped: {reason or 'it gave no reason'}")
            filled += count
        if filled == len(planes):
            yield Picture(None, planes[: _WIDTH * _HEIGHT].reshape(_HEIGHT, _WIDTH).copy())
            filled, deadline = 0, time.monotonic() + READ_TIMEOUT
        elif time.monotonic() > deadline:
            raise Stalled
