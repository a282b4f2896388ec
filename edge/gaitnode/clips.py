"""Recognising the walks in recorded clips."""

import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.clocks import check_fps
from gaitnode.video.files import read_frames

MASKS_HINT = "--masks is only for white silhouettes on black"

log = logging.getLogger(__name__)


def walks_in(clip: Path, recognizer: Recognizer, fps: float | None = None) -> Iterator[WalkEvent]:
    for frame in read_frames(clip, fps, recognizer.wanted_from):
        yield from recognizer.feed(frame)
    yield from recognizer.finish()


def print_walks(
    matcher: Matcher, clips: Sequence[str], *, camera: str | None, masks: bool, fps: float | None, json: bool
) -> None:
    """One line for each walk. A clip that cannot be read fails the command, but not the clips after it."""
    check_fps(fps)
    if not matcher.people:
        log.warning("the gallery is empty, so nobody can be named")
    failures = []
    for clip in clips:
        found = 0
        try:
            recognizer = Recognizer(matcher, node=camera or "local", source=clip, camera=camera, masks=masks)
            for event in walks_in(Path(clip), recognizer, fps):
                found += 1
                if json:  # UTF-8, whatever the terminal's encoding
                    sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
                else:
                    print(f"{clip} {event.start:.1f}-{event.end:.1f} s: {event.summary()}")
                sys.stdout.flush()
        except GaitError as error:
            failures.append(str(error))
        else:
            if not found:
                log.warning("%s: nobody walks through this clip%s", clip, f"; {MASKS_HINT}" if masks else "")
    if failures:
        raise GaitError("\nerror: ".join(failures))
