"""What a long-running process needs of the system: threads that do not delay its exit, its memory, and the clock."""

import ctypes
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_TIME_ERROR = 5  # adjtimex(2): not synchronised
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's threads, this one is abandoned at exit."""

    def run(future: Future[T]) -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
            del future  # the traceback holds this frame, and the cycle would keep all that `work` held

    future: Future[T] = Future()
    threading.Thread(target=run, args=(future,), name="background", daemon=True).start()
    return future


def trim_heap() -> None:
    """A decoded gallery is thousands of small blocks, and glibc would keep them all after they are freed."""
    if _libc:
        _libc.malloc_trim(0)


def clock_synced() -> bool | None:
    """Whether the time of day can be believed, as on a Pi once the network has set it. None if unknown."""
    if _libc is None:
        return None
    state: int = _libc.adjtimex(ctypes.create_string_buffer(512))  # a zeroed request only reads
    return None if state < 0 else state != _TIME_ERROR
