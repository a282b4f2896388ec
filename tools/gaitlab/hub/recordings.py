"""Playing recordings into the site, as if one of its cameras had seen them."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from gaitlab.enrolment.enrol import Reading
from gaitlab.hub.hub import Hub
from gaitnode.config import DEFAULT_GROUP
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.gallery.gallery import Enrolment
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import find_clips, read_frames
from gaitnode.video.frame import Frame


class Player:
    """Plays clips one after another from `start`, or else each from its file's own time."""

    def __init__(self, hub: Hub, reading: Reading, start: datetime | None = None, group: str | None = None) -> None:
        """The `group` is that of the camera's node, if it has one."""
        self._hub, self._reading, self._camera, self._next = hub, reading, reading.camera or "", start
        node = hub.site.records.nodes.get(self._camera)
        if node and group not in (None, node.group):
            raise GaitError(f"the camera {self._camera} is in the group {node.group}, not {group}")
        self._group = node.group if node else group or DEFAULT_GROUP
        self._gallery = hub.gallery(self._group)
        self._matcher = Matcher(self._gallery)

    def play(self, clip: str) -> Iterator[WalkEvent]:
        """Each event once it is recorded. Playing a clip again with the same time records nothing new."""
        reading, models = self._reading, self._matcher.models
        began = self._next or _time_of(Path(clip))
        camera = self._camera
        recognizer = Recognizer(
            self._current(), node=camera, source=clip, camera=camera, began=began, masks=reading.masks
        )
        segmenter = "masks" if reading.masks else models.fingerprint("refiner")
        for ended in recognizer.ended_tracks(
            self._timed(read_frames(clip, reading.fps, recognizer.wanted_from), began)
        ):
            if ended.event:
                entrance = float(ended.track.first.time), *map(float, ended.track.first.box)
                same_walk = repr((self._camera, began.timestamp(), Path(clip).name, entrance)).encode(errors="replace")
                event = msgspec.structs.replace(ended.event, id=hashlib.sha256(same_walk).hexdigest()[:32])
                walk = Enrolment.of("?", clip, segmenter, ended.walk) if ended.walk and not ended.refusal else None
                self._hub.record(event, walk, camera=self._camera, group=self._group)
                if self._matcher is not self._current():
                    recognizer.use(self._matcher)
                yield event

    def _timed(self, frames: Iterator[Frame], began: datetime) -> Iterator[Frame]:
        for frame in frames:
            if self._next:
                self._next = began + timedelta(seconds=frame.time)
            yield frame

    def _current(self) -> Matcher:
        if (gallery := self._hub.gallery(self._group)) is not self._gallery:
            self._gallery, self._matcher = gallery, Matcher(gallery, loaded=self._matcher.models)
        return self._matcher


def _time_of(clip: Path) -> datetime:
    try:
        return datetime.fromtimestamp(clip.stat().st_mtime, UTC)
    except OSError as error:
        raise GaitError(f"cannot read {clip}: {error.strerror}") from error


def clips_in(paths: Sequence[str]) -> list[str]:
    """A folder stands for the clips in it, if it holds any; or else it is one clip of frames."""
    if missing := [path for path in paths if not Path(path).exists()]:
        raise GaitError(f"there is no clip {missing[0]}")
    clips: list[str] = []
    for path in paths:
        inside = find_clips(Path(path)) if Path(path).is_dir() else []
        clips += map(str, inside) if inside else [path]
    return clips
