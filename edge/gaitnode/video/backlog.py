"""The frames that wait between a camera's thread and the recogniser."""

import threading
from collections import deque

from gaitnode.video.frame import Frame

MAX_SECONDS = 1.0
MAX_BYTES = 32 * 2**20  # of luma: half a second of 1080p


class Backlog:
    """A queue bounded in seconds and in bytes, which drops its oldest frames and counts them."""

    def __init__(self) -> None:
        self.dropped = 0
        self._frames: deque[Frame] = deque()
        self._bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    @property
    def drained(self) -> bool:
        return self._closed and not self._frames

    def put(self, frame: Frame) -> None:
        with self._changed:
            self._frames.append(frame)
            self._bytes += frame.luma.nbytes
            while len(self._frames) > 1 and (
                self._bytes > MAX_BYTES or frame.time - self._frames[0].time > MAX_SECONDS
            ):
                self._pop()
                self.dropped += 1
            self._changed.notify()

    def get(self, timeout: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._frames or self._closed, timeout)
            return self._pop() if self._frames else None

    def close(self) -> None:
        """No more frames will come."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _pop(self) -> Frame:
        frame = self._frames.popleft()
        self._bytes -= frame.luma.nbytes
        return frame
