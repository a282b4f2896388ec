"""Readiness and the watchdog, by systemd's notification socket. Outside systemd this does nothing."""

import contextlib
import math
import os
import socket
import time


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)


class Watchdog:
    def __init__(self) -> None:
        self._interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 2e6
        self._due = 0.0 if self._interval else math.inf

    def feed(self) -> None:
        """Cheap enough to call for every frame."""
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._interval
            notify("WATCHDOG=1")
