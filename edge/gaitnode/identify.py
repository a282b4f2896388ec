"""Recognising the walks in recorded clips."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames

log = logging.getLogger(__name__)


def walks_in(clip: Path, recognizer: Recognizer, fps: float | None = None) -> Iterator[WalkEvent]:
    for frame in read_frames(clip, fps):
        yield from recognizer.feed(frame)
    yield from recognizer.finish()


def print_walks(matcher: Matcher, clips: Sequence[str], *, masks: bool, fps: float | None, json: bool) -> None:
    """One line for each walk. A clip that cannot be read fails the command, but not the clips after it."""
    failures = []
    for clip in clips:
        found = 0
        try:
            for event in walks_in(Path(clip), Recognizer(matcher, source=clip, masks=masks), fps):
                found += 1
                line = f"{clip} {event.start:.1f}-{event.end:.1f} s: {event.summary()}"
                print(msgspec.json.encode(event).decode() if json else line, flush=True)
        except GaitError as error:
            failures.append(str(error))
        else:
            if not found:
                log.warning("%s: nobody walks through this clip", clip)
    if failures:
        raise GaitError("\nerror: ".join(failures))
