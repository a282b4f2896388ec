"""From the timestamps that a source claims to times that start at 0 and strictly rise."""

from gaitnode.errors import GaitError

DEFAULT_FPS = 25.0

_LEAST_STEP = 1e-3  # seconds
_JITTER = 1.0  # seconds; a timestamp that is wrong by more than this belongs to a new timeline
_PACE_WINDOW = 10.0  # seconds over which a camera's timestamps are compared with their arrival
_PACE_TOLERANCE = 0.2  # as a share of that window


def check_fps(fps: float | None) -> None:
    if fps is not None and not 1 <= fps <= 1000:
        raise GaitError(f"fps must be a number of frames a second from 1 to 1000, not {fps:g}")


class FileClock:
    """Follows a recording's timestamps, and bridges those that are missing, repeat or start again."""

    def __init__(self, nominal_fps: float = DEFAULT_FPS) -> None:
        self._time: float | None = None
        self._origin: float | None = None
        self._step = 1 / nominal_fps

    def time(self, stamp: float | None) -> float:
        time = 0.0 if self._time is None else self._time + self._step
        if stamp is not None:
            if self._time is None or self._origin is None or stamp - self._origin < self._time - _JITTER:
                self._origin = stamp - time
            else:
                time = max(stamp - self._origin, self._time + _LEAST_STEP)
        self._time = time
        return time


class LiveClock:
    """Follows a camera's timestamps, which are free of network jitter, for as long as they agree with arrival times.

    Where they are missing, jump or run at the wrong pace, and across reconnections, it follows arrival instead.
    """

    def __init__(self, fps: float | None) -> None:
        self._fps = fps
        self._time = 0.0
        self._stamp: float | None = None
        self._arrival: float | None = None
        self._connected = False
        self._on_pace = True
        self._claimed = self._elapsed = 0.0

    @property
    def follows_stamps(self) -> bool:
        return self._stamp is not None and self._on_pace and not self._fps

    def disconnect(self) -> None:
        self._connected = False

    def time(self, stamp: float | None, arrival: float) -> float:
        """`arrival` is in seconds on a monotonic clock."""
        if self._arrival is not None:
            waited = arrival - self._arrival
            self._time += max(self._step(stamp, waited) if self._connected else waited, _LEAST_STEP)
        self._stamp, self._arrival, self._connected = stamp, arrival, True
        return self._time

    def _step(self, stamp: float | None, waited: float) -> float:
        if self._fps:
            return 1 / self._fps if waited < _JITTER else waited
        if stamp is None or self._stamp is None or not 0 <= (claimed := stamp - self._stamp) < waited + _JITTER:
            return waited
        self._claimed += claimed
        self._elapsed += waited
        if self._elapsed >= _PACE_WINDOW:
            self._on_pace = abs(self._claimed / self._elapsed - 1) < _PACE_TOLERANCE
            self._claimed = self._elapsed = 0.0
        return claimed if self._on_pace else waited
