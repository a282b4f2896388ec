"""The gallery file: eight bytes of magic, a two-byte version, the SHA-256 of the rest, then MessagePack."""

import hashlib
import os
import re
import struct
from dataclasses import replace
from pathlib import Path

import msgspec

from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Enrolment, Gallery, short_id
from gaitnode.storage import write_atomically

MAGIC = b"GAITNODE"
VERSION = 2
LARGEST_FILE = 128 * 2**20
_HEADER = struct.Struct(">8sH32s")


class DamagedGallery(GaitError):
    """It is a gallery, but nothing can be got from it."""


def encode(gallery: Gallery) -> bytes:
    fields = {"walks": gallery.walks, "models": dict(gallery.models), "removed": dict(gallery.removed)}
    body = msgspec.msgpack.encode(fields | ({"visitors": gallery.visitors} if gallery.visitors else {}))
    _check_size(_HEADER.size + len(body), "the gallery")
    return _HEADER.pack(MAGIC, VERSION, hashlib.sha256(body).digest()) + body


def decode(content: bytes, origin: str) -> Gallery:
    """`origin` names the content in errors."""
    if len(content) < _HEADER.size or not content.startswith(MAGIC):
        raise GaitError(f"{origin} is not a gallery; `gaitlab enroll` makes one")
    _, version, checksum = _HEADER.unpack_from(content)
    body = memoryview(content)[_HEADER.size :]
    if not 1 <= version <= VERSION:
        raise GaitError(
            f"{origin} is damaged or from a newer gaitnode: it has format {version}, and this reads {VERSION}"
        )
    if hashlib.sha256(body).digest() != checksum:
        raise DamagedGallery(f"{origin} is damaged: its checksum is wrong; restore a copy or enrol again")
    try:
        gallery = msgspec.msgpack.decode(body, type=Gallery)
    except msgspec.DecodeError as error:
        raise DamagedGallery(f"{origin} is damaged: {error}") from error
    walks = gallery.walks if version == VERSION else map(_from_format_1, gallery.walks)
    visitors = tuple(map(_with_whole_descriptors, gallery.visitors))
    return replace(gallery, walks=tuple(map(_with_whole_descriptors, walks)), visitors=visitors)


def _with_whole_descriptors(walk: Enrolment) -> Enrolment:
    """They are only a cache: whoever needs the others derives them again."""
    whole = {tag: rows for tag, rows in walk.descriptors.items() if rows.is_whole}
    return msgspec.structs.replace(walk, descriptors=whole)


def _from_format_1(walk: Enrolment) -> Enrolment:
    """Every copy and version of a gallery must give a person the same id, and all that they share is the name."""
    walk = msgspec.structs.replace(walk, person_id=short_id(walk.person.encode()))
    # A learnt walk's source is its node's id, which has no suffix. A folder of camera frames cannot be told from that.
    learnt = walk.segmenter != "masks" and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", walk.source)
    return msgspec.structs.replace(walk, camera=walk.source, vouched_by="owner") if learnt else walk


def load(path: Path | str) -> Gallery:
    try:
        _check_size(Path(path).stat().st_size, str(path))
        return decode(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise GaitError(f"cannot read the gallery {path}: {error.strerror}") from error


def header_of(path: Path) -> bytes:
    """It holds the checksum, and so changes with the content. Empty where there is no file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEADER.size)


def save(gallery: Gallery, path: Path) -> None:
    try:
        write_atomically(target_of(path), encode(gallery))
    except OSError as error:
        raise GaitError(f"cannot write the gallery {path}: {error.strerror}") from error


def target_of(path: Path) -> Path:
    """Where a link leads. `Path.resolve` would crash on a loop of them before Python 3.13."""
    return Path(os.path.realpath(path))


def _check_size(size: int, origin: str) -> None:
    if size > LARGEST_FILE:
        raise GaitError(f"{origin} takes {size >> 20} MiB; a gallery may take at most {LARGEST_FILE >> 20} MiB")
