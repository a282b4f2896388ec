"""Video files and folders of frames."""

import logging
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer

from gaitnode.arrays import Image
from gaitnode.errors import GaitError
from gaitnode.video.clocks import DEFAULT_FPS, FileClock, check_fps
from gaitnode.video.decoding import MOST_PIXELS, SIZE_LIMIT, Decoder, Picture, too_large
from gaitnode.video.frame import Frame

_VIDEOS = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg",
    ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv", ".y4m",
})  # fmt: skip
_IMAGES = frozenset({".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_HIDDEN = (".", "__MACOSX", "@eaDir")  # the last two are left by macOS archives and Synology drives
_FEWEST_FRAMES = 5  # a folder with fewer images holds photos
_MOST_NAMED = 3  # damaged images, in one message
_NUMBER = re.compile(r"\d+")
_FASTEST_CREDIBLE_FPS = 300
_END_TOLERANCE = 0.5  # seconds by which a whole file may fall short of the length in its header

log = logging.getLogger(__name__)


def read_frames(
    path: Path | str, fps: float | None = None, wanted_from: Callable[[], float] = lambda: 0
) -> Iterator[Frame]:
    """The frames of a video file or a folder of images. `fps` overrides a file's timestamps, and a folder's 25.

    Pixels may be read-only, and stay valid for as long as they are kept. A damaged clip gives what it can, with
    one warning; one that gives nothing raises GaitError. `wanted_from` is asked after each frame for the time of the
    next one needed, so that those between need not be decoded.
    """
    check_fps(fps)
    path = Path(path)
    try:
        yield from _read_folder(path, fps or DEFAULT_FPS) if path.is_dir() else _read_video(path, fps, wanted_from)
    except OSError as error:
        raise GaitError(f"cannot read {path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise GaitError(f"{path} is not a video, or is too damaged to open") from error


def find_clips(folder: Path) -> list[Path]:
    """The videos and frame folders directly inside a folder, in natural order."""
    try:
        return [path for path in entries(folder) if _is_clip(path)]
    except OSError as error:
        raise GaitError(f"cannot read {error.filename}: {error.strerror}") from error


def entries(folder: Path) -> list[Path]:
    """What is not hidden in a folder, with 2 before 10."""
    visible = (path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))
    return sorted(visible, key=lambda path: (_NUMBER.sub(lambda number: number[0].zfill(24), path.name), path.name))


def _is_clip(path: Path) -> bool:
    if path.is_dir():
        return len(_images(path)) >= _FEWEST_FRAMES
    # A broken link may have led to a folder of frames, and reading it will say so.
    return path.suffix.lower() in _VIDEOS or not (path.suffix or path.exists())


def _images(folder: Path) -> list[Path]:
    """A folder's frames. Where most images are one numbered series, the others (a cover, a background) are strays."""
    series = {path: _NUMBER.sub("0", path.stem) for path in entries(folder) if path.suffix.lower() in _IMAGES}
    main = [name for name, count in Counter(series.values()).items() if count > len(series) / 2]
    return [path for path, name in series.items() if not main or name in main]


def _read_folder(folder: Path, fps: float) -> Iterator[Frame]:
    images = _images(folder)
    first, damaged = None, []
    for index, image in enumerate(images):
        if (luma := _read_image(image)) is not None:
            first = index if first is None else first
            yield Frame((index - first) / fps, luma)
        else:
            damaged.append(image.name)
    if not images:
        raise GaitError(f"{folder} holds no frames; give a video file, or a folder with the images directly inside")
    named = ", ".join(damaged[:_MOST_NAMED]) + (" and more" if len(damaged) > _MOST_NAMED else "")
    if first is None:
        raise GaitError(f"{folder} holds only damaged images: {named}")
    if damaged:
        count = len(images) - len(damaged)
        log.warning(
            "%s has damaged images (%s); using the %d of %d that can be read", folder, named, count, len(images)
        )


def _read_image(path: Path) -> Image | None:
    """None if it is damaged."""
    try:
        with path.open("rb") as file:
            if (pixels := _claimed_pixels(file)) > MOST_PIXELS:
                raise too_large(path)
            file.seek(0)  # cv2.imread cannot open every file name
            decoded = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_GRAYSCALE) if pixels else None
    except OSError as error:
        raise GaitError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error:  # a side of over a million pixels
        return None
    if decoded is None:
        return None
    luma = np.asarray(decoded, np.uint8)
    # Labelling tools save masks as black and one other colour, often a dark one.
    is_mask = np.count_nonzero(luma) == np.count_nonzero(luma == luma.max())
    return (luma > 0) * np.uint8(255) if is_mask else luma


def _claimed_pixels(file: BinaryIO) -> float:
    """By the header, or 0 if that is damaged. OpenCV cannot tell without decoding the image."""
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of large images, and refuses the largest
            return math.prod(PIL.Image.open(file).size)
    except PIL.Image.DecompressionBombError:
        return math.inf
    except (OSError, ValueError):
        return 0


def _read_video(path: Path, fps: float | None, wanted_from: Callable[[], float]) -> Iterator[Frame]:
    with av.open(path, "r", options=SIZE_LIMIT) as container:
        decoder, count = Decoder(container, str(path)), 0
        nominal_fps = float(decoder.stream.codec_context.framerate or DEFAULT_FPS)
        clock = FileClock(nominal_fps if nominal_fps <= _FASTEST_CREDIBLE_FPS else DEFAULT_FPS)
        if not fps and (claimed := _stamped_rate(decoder.stream)) > _FASTEST_CREDIBLE_FPS:
            fps = DEFAULT_FPS
            log.warning(
                "%s claims %.0f frames a second; reading it at %g, unless --fps says otherwise", path, claimed, fps
            )
        for stamp, luma in _salvage(container, decoder):
            yield (frame := Frame(count / fps if fps else clock.time(stamp), luma))
            count += 1
            decoder.pause = 0 if fps else wanted_from() - frame.time
    if not count:
        raise GaitError(f"{path} is not a video, or is too damaged to give a single frame")
    if decoder.damaged:
        log.warning("%s is truncated or damaged; using the frames that can be read", path)


def _stamped_rate(stream: av.VideoStream) -> float:
    """Frames a second by the span of the timestamps, or 0 where the container does not say."""
    return float(stream.frames / (stream.duration * stream.time_base)) if stream.duration and stream.time_base else 0


def _salvage(container: InputContainer, decoder: Decoder) -> Iterator[Picture]:
    """Every picture up to the file's end or its first unreadable part. Marks the decoder if that comes early."""
    # The header's length covers the sound too, so every stream counts towards reaching it.
    last_packets, video = {}, decoder.stream.index
    try:
        for packet in container.demux():
            if packet.size:
                last_packets[packet.stream_index] = packet
                if packet.stream_index == video:
                    yield from decoder.decode(packet)
    except av.FFmpegError:
        decoder.damaged = True
    yield from decoder.decode(None)
    ends = [float((p.pts + (p.duration or 0)) * p.time_base) for p in last_packets.values() if p.pts is not None]
    decoder.damaged |= max(ends, default=math.inf) + _END_TOLERANCE < (container.duration or 0) / av.time_base
