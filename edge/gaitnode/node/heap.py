"""Giving freed memory back to the system."""

import ctypes
import sys


def trim_heap() -> None:
    """A decoded gallery is thousands of small blocks, and glibc would keep them all after they are freed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
