"""Whether the time of day can be believed. A Pi has no clock of its own until the network sets it."""

import ctypes
import sys

_TIME_ERROR = 5  # adjtimex(2): not synchronised
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def clock_synced() -> bool | None:
    """None where the system does not say."""
    if _libc is None:
        return None
    state: int = _libc.adjtimex(ctypes.create_string_buffer(512))  # a zeroed request only reads
    return None if state < 0 else state != _TIME_ERROR
