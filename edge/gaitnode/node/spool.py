"""A bounded queue that outlasts a restart, and touches the disk only for what has to wait."""

import itertools
import logging
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from gaitnode.storage import write_atomically

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = 30.0
_OWN_FILE = re.compile(r"\d{12}\.json|\..*\.part")  # the state folder may be one that holds other things


@dataclass
class _Entry(Generic[T]):
    item: T
    save_at: float | None  # None once it is on disk


class Spool(Generic[T]):
    """Oldest first, one file each. If the disk fails they wait in memory."""

    def __init__(self, folder: Path, kind: type[T], capacity: int, patience: float) -> None:
        """Beyond `capacity` the oldest is dropped, and counted. One removed within `patience` is never written."""
        self.lost = 0
        self.problem: str | None = None
        self._folder, self._capacity, self._patience = folder, capacity, patience
        self._entries: dict[int, _Entry[T]] = {}
        for file in sorted(file for file in folder.glob("*") if _OWN_FILE.fullmatch(file.name)):
            try:
                self._entries[int(file.stem)] = _Entry(msgspec.json.decode(file.read_bytes(), type=kind), None)
            except (OSError, ValueError):  # damaged, or a draft that a power cut left
                self.lost += 1
                self._delete(file)
        self._numbers = itertools.count(max(self._entries, default=0) + 1)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[tuple[int, T]]:
        return ((number, entry.item) for number, entry in self._entries.items())

    def add(self, item: T) -> None:
        self._entries[next(self._numbers)] = _Entry(item, time.monotonic() + self._patience)
        if len(self) > self._capacity:
            self.lost += 1
            self.remove(next(iter(self._entries)))

    def remove(self, number: int) -> None:
        if (entry := self._entries.pop(number, None)) and entry.save_at is None:
            self._delete(self._file(number))
        if not self._entries:
            self.problem = None

    def revise(self, revised: Callable[[T], T | None]) -> None:
        """None drops an item. What was taken out leaves the disk even if the rest cannot be written."""
        for number, entry in list(self._entries.items()):
            item = revised(entry.item)
            if item is None:
                self.remove(number)
            elif item != entry.item:
                self._delete(self._file(number))
                self._entries[number] = _Entry(item, 0.0)
        self.save()

    def save(self, *, everything: bool = False) -> None:
        """Write those that have waited a while."""
        now = time.monotonic()
        for number, entry in self._entries.items():
            if entry.save_at is None or (entry.save_at > now and not everything):
                continue
            try:
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                write_atomically(self._file(number), msgspec.json.encode(entry.item))
                entry.save_at = self.problem = None
            except OSError as error:
                entry.save_at = now + _RETRY_SECONDS
                self.problem = f"cannot keep unsent events in {self._folder}: {error.strerror}"

    def _file(self, number: int) -> Path:
        return self._folder / f"{number:012}.json"

    def _delete(self, file: Path) -> None:
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            log.warning("cannot delete events from %s: %s", self._folder, error.strerror)
