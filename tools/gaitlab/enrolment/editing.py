"""Changing a file without losing what it holds."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gaitnode.errors import GaitError
from gaitnode.gallery.file import MAGIC, load, target_of

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold this from loading a file to saving it, or another command's change may be lost. Readers need none."""
    target = target_of(path)
    # SQLite's lock is the standard library's only one that works on every system and dies with its process.
    try:
        with closing(sqlite3.connect(target.with_name(f".{target.name}.lock"), timeout=1)) as lock:
            if not _take(lock):
                log.warning("waiting for another command that is changing %s", path)
                while not _take(lock):  # a second at a time, since SQLite's own wait is deaf to Ctrl-C
                    pass
            yield
    except sqlite3.Error as error:
        raise GaitError(f"cannot change {path}: its folder must be writable ({error})") from error


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("begin exclusive")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def people_at_stake(path: Path) -> list[str]:
    """Who is in the gallery that saving there would replace. Fails if saving could not work, or hits another file."""
    folder = target_of(path).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)) or (path.exists() and not path.is_file()):
        raise GaitError(f"cannot write the gallery {path}: give a file name in a folder that exists and is writable")
    if not path.exists():
        return []
    with path.open("rb") as file:
        if file.read(len(MAGIC)) not in (MAGIC, b""):
            raise GaitError(f"{path} exists and is not a gallery; choose another name, or delete it")
    try:
        return load(path).people
    except GaitError:  # enrolling again is how a damaged gallery is mended
        return []
