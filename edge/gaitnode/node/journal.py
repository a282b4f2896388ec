"""A log that shows no password and does not wear out an SD card."""

import logging
import time
from collections.abc import Iterable
from urllib.parse import quote, unquote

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
    logging.basicConfig(handlers=[Journal(secrets)], format="%(message)s", level=logging.INFO, force=True)
