"""A live source that looks after itself: it reads on its own thread, reconnects, and says how it is doing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Literal, Self

from gaitnode.errors import GaitError
from gaitnode.video import feeds
from gaitnode.video.address import is_url, with_login, without_password
from gaitnode.video.backlog import Backlog
from gaitnode.video.clocks import LiveClock, check_fps
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame
from gaitnode.video.freeze import FreezeWatch

State = Literal["connecting", "ok", "absent", "stalled", "frozen"]

SILENT_AFTER = 10.0  # seconds without a frame, for a reader that is stuck where no timeout reaches
FIRST_RETRY, LONGEST_RETRY = 0.5, 5.0  # seconds
SHORTEST_LAG, LONGEST_LAG = 0.2, 0.75  # seconds that frames pile up, while someone walks and while nothing moves

_EXIT_WAIT = 0.3  # seconds
_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")


class Camera:
    """An RTSP or HTTP URL, a V4L2 device, `picamera`, or a file or folder played in real time.

    `fps` is the rate to ask of a local camera; for any other source it overrides the timestamps. `ca_file` holds the
    certificate of an https:// or rtsps:// camera, or of its authority.

        with Camera("rtsp://hall.local/stream", username="viewer", password=secret) as camera:
            while not camera.ended:
                frame = camera.read(timeout=0.5)
    """

    def __init__(
        self,
        source: str,
        *,
        username: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
        fps: float | None = None,
    ) -> None:
        check_fps(fps)
        if ca_file and not source.startswith(feeds.TLS_SCHEMES):
            raise GaitError("the camera's `ca_file` needs a `source` that starts with https:// or rtsps://")
        self.name = without_password(source) if is_url(source) else source
        self.frames = 0  # received, including those dropped since
        self.size: tuple[int, int] | None = None  # (width, height) of the latest frame
        self._ca_file = ca_file
        self._backlog = Backlog()
        self._stop = threading.Event()
        self._fault: tuple[State, str] | None = None
        self._crash: Exception | None = None
        self._heard = time.monotonic()
        self._last_read = self._wanted_from = self._lag = 0.0
        frames = self._open(source, username, password, fps)
        # As a daemon thread, a reader that is stuck inside a driver can be abandoned.
        self._reader = threading.Thread(target=self._pump, args=(frames,), name="camera", daemon=True)

    def __enter__(self) -> Self:
        self._heard = time.monotonic()
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._reader.join(_EXIT_WAIT)

    def read(self, timeout: float) -> Frame | None:
        """The oldest waiting frame, or None if none comes within `timeout` seconds."""
        if self._crash:  # a node that dies is restarted; one whose reader died would look stalled for ever
            raise self._crash
        if frame := self._backlog.get(timeout):
            self._last_read = frame.time
        return frame

    def skip_to(self, wanted: float) -> None:
        """Hand over no frame before that time. The fewer are wanted, the longer frames may pile up.

        A processor that wakes for each frame has cold caches, and needs far longer. A walker who comes during a long
        wait is caught up with before a name is due.
        """
        self._wanted_from = wanted
        self._lag = min(max(3 * (wanted - self._last_read), SHORTEST_LAG), LONGEST_LAG)

    @property
    def ended(self) -> bool:
        """Whether a file or folder has played out and its last frame has been read."""
        return self._backlog.drained

    @property
    def dropped(self) -> int:
        """Frames that were not read in time."""
        return self._backlog.dropped

    @property
    def state(self) -> State:
        return self._health()[0]

    @property
    def problem(self) -> str | None:
        return self._health()[1]

    def _health(self) -> tuple[State, str | None]:
        if fault := self._fault:
            return fault
        if time.monotonic() - self._heard > SILENT_AFTER:
            return self._stall() if self.frames else ("absent", f"{self.name} has not sent a picture yet.")
        return "ok" if self.frames else "connecting", None

    def _stall(self) -> tuple[State, str]:
        return "stalled", f"{self.name} is connected but sends no pictures."

    def _open(self, source: str, username: str | None, password: str | None, fps: float | None) -> Iterator[Frame]:
        if source == "picamera":
            return self._follow(lambda: feeds.pi_feed(fps, self._stop), LiveClock(None))
        if Path(source).parent == Path("/dev") or source.startswith("/dev/v4l/"):
            return self._follow(lambda: feeds.usb_feed(source, fps, self._stop), LiveClock(None))
        if source.startswith(_SCHEMES):
            url, clock = with_login(source, username, password), LiveClock(fps)

            def lag() -> float:
                return self._lag if clock.follows_stamps else 0  # or frames that piled up would get wrong times

            return self._follow(lambda: feeds.network_feed(url, self.name, self._ca_file, self._stop, lag), clock)
        if is_url(source):
            raise GaitError(f"cannot read {self.name}: a camera's URL starts with one of {', '.join(_SCHEMES)}")
        frames = read_frames(Path(source), fps)
        return self._play(chain([next(frames)], frames))  # a bad file fails here, on the caller's thread

    def _pump(self, frames: Iterator[Frame]) -> None:
        try:
            for frame in frames:
                self._heard = time.monotonic()
                self.size = frame.luma.shape[1], frame.luma.shape[0]
                self.frames += 1
                if frame.time >= self._wanted_from:
                    self._backlog.put(frame)
        except Exception as error:
            self._crash = error
        else:
            self._backlog.close()

    def _play(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        start = time.monotonic()
        try:
            for frame in frames:
                early = start + frame.time - time.monotonic()
                if self._stop.wait(early + self._lag if early > 0 else 0):
                    return
                yield frame
        except GaitError as error:
            self._fault = "absent", str(error)

    def _follow(self, connect: Callable[[], feeds.Feed], clock: LiveClock) -> Iterator[Frame]:
        """Frames from one connection after another."""
        retry, freeze = FIRST_RETRY, FreezeWatch()
        while not self._stop.is_set():
            clock.disconnect()
            try:
                with closing(connect()) as feed:
                    for stamp, luma in feed:
                        now = time.monotonic()
                        freeze.see(luma, now)
                        self._fault = (
                            ("frozen", f"{self.name} keeps sending the same picture.") if freeze.frozen else None
                        )
                        retry = FIRST_RETRY
                        yield Frame(clock.time(stamp, now), luma)
                        if freeze.try_reconnecting():
                            break
                    else:
                        raise GaitError(f"{self.name} closed the connection")
                continue
            except feeds.Stalled:
                self._fault = self._stall()
            except GaitError as error:
                self._fault = "absent", str(error)
            freeze = FreezeWatch()
            self._stop.wait(retry)
            retry = min(2 * retry, LONGEST_RETRY)
