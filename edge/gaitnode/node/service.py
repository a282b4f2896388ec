"""Running unattended: a log that shows no password and spares an SD card, and reports to systemd."""

import contextlib
import logging
import math
import os
import socket
import time
from collections.abc import Iterable
from urllib.parse import quote, unquote

from gaitnode.text import PrintableFormatter

QUIET_SECONDS = 600.0
_REMEMBERED = 100  # distinct messages


def masked(text: str, secrets: Iterable[str]) -> str:
    forms = {form for secret in secrets for form in (secret, quote(secret, safe=""), unquote(secret))}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "***")
    return text


class Journal(logging.StreamHandler):  # type: ignore[type-arg]
    """Writes to stderr. A message that was shown lately is counted instead."""

    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__()
        self.setFormatter(PrintableFormatter())
        self._secrets = list(secrets)
        self._recent: dict[str, tuple[float, int]] = {}  # when each was last shown, and its repeats since

    def emit(self, record: logging.LogRecord) -> None:
        text, now = masked(self.format(record), self._secrets), time.monotonic()
        shown, repeats = self._recent.pop(text, (now - 2 * QUIET_SECONDS, 0))
        if now - shown < QUIET_SECONDS:
            self._recent[text] = shown, repeats + 1
            return
        self._recent[text] = now, 0
        if len(self._recent) > _REMEMBERED:
            del self._recent[next(iter(self._recent))]
        super().emit(logging.makeLogRecord({"msg": f"{text} (and {repeats} times before)" if repeats else text}))


def start_journal(secrets: Iterable[str]) -> None:
    logging.basicConfig(handlers=[Journal(secrets)], level=logging.INFO, force=True)


def notify(state: str) -> None:
    """Outside systemd this does nothing."""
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
