"""Video files and folders of frames."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from gaitnode.errors import GaitError
from gaitnode.video.frame import Frame
from gaitnode.video.luma import upright_luma

FOLDER_FPS = 25.0
_VIDEOS = frozenset(
    ".264 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts "
    ".webm .wmv .y4m".split()
)
_PICTURES = frozenset(".bmp .jpeg .jpg .pbm .pgm .png .ppm .tif .tiff .webp".split())

log = logging.getLogger(__name__)


def read_frames(path: Path, fps: float | None = None) -> Iterator[Frame]:
    return _read_folder(path, fps or FOLDER_FPS) if path.is_dir() else _read_video(path, fps)


def find_clips(folder: Path) -> list[Path]:
    return [p for p in _entries(folder) if (_pictures(p) if p.is_dir() else p.suffix.lower() in _VIDEOS)]


def _entries(folder: Path) -> list[Path]:
    try:
        visible = [p for p in folder.iterdir() if not p.name.startswith(".")]
    except OSError as error:
        raise GaitError(f"Cannot read {folder}: {error.strerror}.") from error
    return sorted(visible, key=lambda p: re.sub(r"\d+", lambda number: number[0].zfill(24), p.name))


def _pictures(folder: Path) -> list[Path]:
    return [p for p in _entries(folder) if p.suffix.lower() in _PICTURES]


def _read_folder(folder: Path, fps: float) -> Iterator[Frame]:
    pictures = _pictures(folder)
    if not pictures:
        raise GaitError(f"{folder} holds no frames.")
    for index, picture in enumerate(pictures):
        luma = cv2.imdecode(np.fromfile(picture, np.uint8), cv2.IMREAD_GRAYSCALE)
        if luma is not None:
            yield Frame(index / fps, np.asarray(luma, np.uint8))


def _read_video(path: Path, fps: float | None) -> Iterator[Frame]:
    try:
        with av.open(str(path.absolute())) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            aspect, first = stream.sample_aspect_ratio, None
            for index, picture in enumerate(container.decode(stream)):
                time = index / (fps or FOLDER_FPS) if fps or picture.time is None else picture.time
                first = time if first is None else first
                yield Frame(time - first, upright_luma(picture, aspect))
    except av.FFmpegError as error:
        raise GaitError(f"Cannot read {path}: {error.strerror}.") from error
