"""Changing a file without losing what it holds."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gaitnode.errors import GaitError
from gaitnode.gallery.file import MAGIC, load, target_of

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold this from loading a file to saving it, or another command's change may be lost. Readers need none."""
    target = target_of(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with ExitStack() as held:
        try:
            target.parent.stat()  # filelock would make a mistyped folder
            try:
                held.enter_context(lock.acquire(timeout=1))
            except Timeout:
                log.warning("waiting for another command that is changing %s", path)
                held.enter_context(lock)
        except OSError as error:
            raise GaitError(f"cannot change {path}: its folder must be writable ({error.strerror})") from error
        yield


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
