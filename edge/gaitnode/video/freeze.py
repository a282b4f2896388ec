"""Notices a camera that repeats one picture."""

import numpy as np

from gaitnode.arrays import Image

FROZEN_AFTER = 10.0  # seconds

_PATIENCE_GROWTH = 6
_ROW_STRIDE = 8  # noise, a clock or a walker shows in every eighth row too


class FreezeWatch:
    """Says when a picture is frozen, and when reconnecting is worth a try.

    A still scene through a strong encoder looks just like a frozen camera, and each reconnection loses frames. So
    every try that brings the same picture back makes the wait for the next one much longer.
    """

    def __init__(self) -> None:
        self._rows: Image = np.empty(0, np.uint8)
        self._changed = self._still_for = 0.0
        self._patience = FROZEN_AFTER
        self._just_reconnected = False

    @property
    def frozen(self) -> bool:
        return self._still_for > FROZEN_AFTER

    def see(self, luma: Image, now: float) -> None:
        rows = luma[::_ROW_STRIDE]
        if not np.array_equal(rows, self._rows):
            self._rows, self._changed = rows, now
            if self._just_reconnected:
                self._patience = FROZEN_AFTER
        self._still_for, self._just_reconnected = now - self._changed, False

    def try_reconnecting(self) -> bool:
        """Whether to reconnect now. A yes counts as a try."""
        if self._still_for > self._patience:
            self._patience = self._still_for * _PATIENCE_GROWTH
            self._just_reconnected = True
        return self._just_reconnected
