"""Recognising the walks in a recorded clip."""

from collections.abc import Iterator
from pathlib import Path

from gaitnode.event import WalkEvent
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames

MASKS_HINT = "--masks is only for white silhouettes on black"


def walks_in(clip: Path, recognizer: Recognizer, fps: float | None = None) -> Iterator[WalkEvent]:
    for frame in read_frames(clip, fps, recognizer.wanted_from):
        yield from recognizer.feed(frame)
    yield from recognizer.finish()
