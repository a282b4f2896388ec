"""One camera's frames, from the camera to walk events."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator

import msgspec

from gaitnode.config import CameraSettings
from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.gallery.active import ActiveGallery
from gaitnode.recognizer import Recognizer
from gaitnode.system import clock_synced
from gaitnode.video.camera import LONGEST_LAG, Camera
from gaitnode.video.frame import Frame
from gaitnode.vision.tracker import LOST_SECONDS

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


def camera_of(settings: CameraSettings) -> Camera:
    return Camera(
        settings.source,
        username=settings.username,
        password=settings.password,
        ca_file=settings.ca_file,
        fps=settings.fps,
    )


class CameraWorker:
    """Holds all that belongs to one camera. With others it would share only the gallery and where it reports to."""

    def __init__(
        self,
        camera_id: str,
        camera: Camera,
        settings: CameraSettings,
        active: ActiveGallery,
        subscribers: Iterable[Callable[[EndedTrack], None]] = (),
    ) -> None:
        self._camera, self._active = camera, active
        self._recognizer = Recognizer(
            active.matcher,
            node=camera_id,
            source=camera.name,
            camera=camera_id,
            ignore=settings.ignore,
            subscribers=subscribers,
        )

    def run(self, report: Callable[[WalkEvent], None], alive: Callable[[], None], stop: threading.Event) -> None:
        """Until `stop`, or the end of a file. `alive` is called at least twice a second, unless the worker hangs."""
        for frame in self._frames(alive, stop):
            self._recognizer.use(self._active.matcher)
            for event in self._recognizer.feed(frame) if frame else self._recognizer.finish():
                report(msgspec.structs.replace(event, clock_synced=clock_synced()))
            self._camera.skip_to(self._recognizer.wanted_from())

    def _frames(self, alive: Callable[[], None], stop: threading.Event) -> Iterator[Frame | None]:
        """With a None at the end, and again and again during a stall, so that an old gallery is let go of then too."""
        camera, problem, misses = self._camera, None, 0
        while not (stop.is_set() or camera.ended):
            alive()
            if camera.problem != problem:
                problem = camera.problem
                log.warning("%s", problem or "the camera is back")
            frame = camera.read(_POLL_SECONDS)
            misses = 0 if frame else misses + 1
            if frame or misses * _POLL_SECONDS >= LOST_SECONDS + LONGEST_LAG:
                yield frame
        yield None
