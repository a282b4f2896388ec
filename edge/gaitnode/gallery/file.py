"""The gallery file: eight bytes of magic, a two-byte version, the SHA-256 of the rest, then MessagePack."""

import hashlib
import logging
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Gallery
from gaitnode.storage import write_atomically

MAGIC = b"GAITNODE"
VERSION = 1
LARGEST_FILE = 128 * 2**20
_HEADER = struct.Struct(">8sH32s")

log = logging.getLogger(__name__)


def encode(gallery: Gallery) -> bytes:
    body = msgspec.msgpack.encode({"walks": gallery.walks, "models": dict(gallery.models)})
    _check_size(_HEADER.size + len(body), "the gallery")
    return _HEADER.pack(MAGIC, VERSION, hashlib.sha256(body).digest()) + body


def decode(content: bytes, origin: str) -> Gallery:
    """`origin` names the content in errors."""
    if len(content) < _HEADER.size or not content.startswith(MAGIC):
        raise GaitError(f"{origin} is not a gallery; `gaitlab enroll` makes one")
    _, version, checksum = _HEADER.unpack_from(content)
    body = memoryview(content)[_HEADER.size :]
    if version != VERSION:
        raise GaitError(
            f"{origin} is damaged or from a newer gaitnode: it has format {version}, and this reads {VERSION}"
        )
    if hashlib.sha256(body).digest() != checksum:
        raise GaitError(f"{origin} is damaged: its checksum is wrong; restore a copy or enrol again")
    try:
        return msgspec.msgpack.decode(body, type=Gallery)
    except msgspec.DecodeError as error:
        raise GaitError(f"{origin} is damaged: {error}") from error


def load(path: Path) -> Gallery:
    try:
        _check_size(path.stat().st_size, str(path))
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise GaitError(f"cannot read the gallery {path}: {error.strerror}") from error


def save(gallery: Gallery, path: Path) -> None:
    try:
        write_atomically(_target(path), encode(gallery))
    except OSError as error:
        raise GaitError(f"cannot write the gallery {path}: {error.strerror}") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold this from loading a file to saving it, or another command's change may be lost. Readers need none."""
    target = _target(path)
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
    folder = _target(path).parent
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


def _target(path: Path) -> Path:
    """Where a link leads. `Path.resolve` would crash on a loop of them before Python 3.13."""
    return Path(os.path.realpath(path))


def _check_size(size: int, origin: str) -> None:
    if size > LARGEST_FILE:
        raise GaitError(f"{origin} takes {size >> 20} MiB; a gallery may take at most {LARGEST_FILE >> 20} MiB")
