"""The enrolled walks, and the site's own models."""

import hashlib
import unicodedata
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Self

import msgspec
import numpy as np

from gaitnode.arrays import Floats
from gaitnode.errors import GaitError
from gaitnode.gait.walk import SIZE, Walk
from gaitnode.text import as_utf8

MOST_PEOPLE = 2000
LONGEST_NAME = 200
MOST_FRAMES = 1000  # in one walk


class Rows(msgspec.Struct, frozen=True, array_like=True):
    """A descriptor as little-endian float16. No rows: the cue abstained."""

    count: Annotated[int, msgspec.Meta(ge=0)]
    values: bytes

    @classmethod
    def of(cls, descriptor: Floats | None) -> Self:
        return cls(0, b"") if descriptor is None else cls(len(descriptor), descriptor.astype("<f2").tobytes())

    def array(self) -> Floats | None:
        return np.frombuffer(self.values, "<f2").reshape(self.count, -1) if self.count else None


class Enrolment(msgspec.Struct, frozen=True):
    """One enrolled walk. The silhouettes are the record; the descriptors are a cache."""

    person: str
    source: str  # the clip or node that it came from
    segmenter: str  # what cut the silhouettes, for the record: unlike descriptors, they cannot be made again
    frames: Annotated[int, msgspec.Meta(ge=1, le=MOST_FRAMES)]
    silhouettes: bytes  # zlib of (frames, 64 columns, 8) packed bits: outlines run down, so columns pack best
    track: bytes  # (frames, 5) little-endian float32: seconds, then the box
    descriptors: dict[str, Rows] = {}  # by the tag of the cue that made them

    @classmethod
    def of(cls, person: str, source: str, segmenter: str, walk: Walk) -> Self:
        silhouettes = zlib.compress(np.packbits(walk.silhouettes.transpose(0, 2, 1), axis=2).tobytes())
        track = np.column_stack([walk.times - walk.times[0], walk.boxes]).astype("<f4")
        return cls(clean_name(person), as_utf8(source), segmenter, len(track), silhouettes, track.tobytes())

    def walk(self) -> Walk:
        try:
            bits = zlib.decompressobj().decompress(self.silhouettes, self.frames * SIZE * SIZE // 8)
            columns = np.unpackbits(np.frombuffer(bits, np.uint8)).reshape(self.frames, SIZE, SIZE)
            track = np.frombuffer(self.track, "<f4").reshape(self.frames, 5)
        except (zlib.error, ValueError) as error:
            raise GaitError("a walk in the gallery is damaged; restore a copy or enrol again") from error
        return Walk(np.ascontiguousarray(columns.transpose(0, 2, 1)), track[:, 0].astype(np.float64), track[:, 1:])


@dataclass(frozen=True)
class Gallery:
    """Nothing is fitted on enrolled people, so removing their walks removes all of them."""

    walks: tuple[Enrolment, ...] = ()
    models: Mapping[str, bytes] = field(default_factory=dict)  # a site's own, in place of shipped files of these names

    def __post_init__(self) -> None:
        if len(self.people) > MOST_PEOPLE:
            raise GaitError(f"a gallery holds at most {MOST_PEOPLE} people, not {len(self.people)}")

    @cached_property
    def people(self) -> list[str]:
        return sorted({walk.person for walk in self.walks})

    @cached_property
    def id(self) -> str:
        """A short fingerprint of the walks and models, whatever is cached."""
        digest = hashlib.sha256(msgspec.msgpack.encode(dict(self.models), order="sorted"))
        for walk in self.walks:
            digest.update(msgspec.msgpack.encode((walk.person, walk.silhouettes, walk.track)))
        return digest.hexdigest()[:8]

    def adding(self, walks: Iterable[Enrolment]) -> Self:
        """With these walks too; one that a person already has is not added twice."""
        unique = {(walk.person, walk.silhouettes): walk for walk in (*self.walks, *walks)}
        return replace(self, walks=tuple(unique.values()))

    def without(self, name: str) -> Self:
        name = clean_name(name)
        return replace(self, walks=tuple(walk for walk in self.walks if walk.person != name))


def clean_name(name: str) -> str:
    """One spelling for each name: macOS stores accents in folder names decomposed, keyboards type them whole."""
    cleaned = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(cleaned) <= LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in cleaned):
        raise GaitError(f"{name[:LONGEST_NAME]!r} is no name: use 1 to {LONGEST_NAME} characters of printable text")
    return cleaned
