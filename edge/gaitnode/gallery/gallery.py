"""The enrolled walks, and the site's own models."""

import hashlib
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from gaitnode.arrays import Floats
from gaitnode.errors import GaitError
from gaitnode.gait.walk import SIZE, Walk
from gaitnode.text import as_utf8

MOST_PEOPLE = 2000
LONGEST_NAME = 200
MOST_FRAMES = 1000  # in one walk

Voucher = Literal["clip", "owner", "hub"]  # who said whose walk it is; the hub only guesses


class Rows(msgspec.Struct, frozen=True, array_like=True):
    """A descriptor as little-endian float16. No rows: the cue abstained."""

    count: Annotated[int, msgspec.Meta(ge=0)]
    values: bytes

    @classmethod
    def of(cls, descriptor: Floats | None) -> Self:
        return cls(0, b"") if descriptor is None else cls(len(descriptor), descriptor.astype("<f2").tobytes())

    @property
    def is_whole(self) -> bool:
        if not (self.count and self.values):
            return not (self.count or self.values)
        return len(self.values) % (2 * self.count) == 0 and bool(np.isfinite(np.frombuffer(self.values, "<f2")).all())

    def array(self) -> Floats | None:
        return np.frombuffer(self.values, "<f2").reshape(self.count, -1) if self.count else None


class Enrolment(msgspec.Struct, frozen=True):
    """One enrolled walk. The silhouettes are the record; the descriptors are a cache."""

    person: str  # their name
    source: str  # the clip or node that it came from
    segmenter: str  # what cut the silhouettes, for the record: unlike descriptors, they cannot be made again
    frames: Annotated[int, msgspec.Meta(ge=1, le=MOST_FRAMES)]
    silhouettes: bytes  # zlib of (frames, 64 columns, 8) packed bits: outlines run down, so columns pack best
    track: bytes  # (frames, 5) little-endian float32: seconds, then the box
    descriptors: dict[str, Rows] = {}  # by the tag of the cue that made them
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None  # of the walk; format 1 did not record it
    camera: str | None = None  # the id of the camera that filmed it, if known
    vouched_by: Voucher = "clip"
    folder: str | None = None  # the person's folder, if `gaitlab enroll` put it here and so may take it away
    person_id: str = ""  # given by the gallery that it joins

    @classmethod
    def of(
        cls,
        person: str,
        source: str,
        segmenter: str,
        walk: Walk,
        *,
        camera: str | None = None,
        time: datetime | None = None,
        vouched_by: Voucher = "clip",
    ) -> Self:
        """Without a `time`, it was walked just now."""
        track = np.column_stack([walk.times - walk.times[0], walk.boxes]).astype("<f4")
        return cls(
            person=clean_name(person),
            source=as_utf8(source),
            segmenter=segmenter,
            frames=len(track),
            silhouettes=zlib.compress(np.packbits(walk.silhouettes.transpose(0, 2, 1), axis=2).tobytes()),
            track=track.tobytes(),
            time=(time or datetime.now(UTC)).astimezone(UTC),
            camera=camera,
            vouched_by=vouched_by,
        )

    @property
    def id(self) -> str:
        """The same wherever these silhouettes go, and whoever's they are said to be."""
        return short_id(self.silhouettes)

    @property
    def side(self) -> str:
        return self.route.side

    @property
    def route(self) -> Walk:
        """The walk's times and boxes alone, which are quick to unpack."""
        if len(self.track) != self.frames * 20:
            return self.walk()  # which says that it is damaged
        track = np.frombuffer(self.track, "<f4").reshape(self.frames, 5)
        return Walk(np.zeros(0, np.uint8), track[:, 0].astype(np.float64), track[:, 1:])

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
    removed: Mapping[str, str] = field(default_factory=dict)  # ids of walks and people taken out, to the person's
    visitors: tuple[Enrolment, ...] = ()  # walks of nobody we know, who must get no name; `person` tells them apart

    def __post_init__(self) -> None:
        if len(self.people) > MOST_PEOPLE:
            raise GaitError(f"a gallery holds at most {MOST_PEOPLE} people, not {len(self.people)}")
        object.__setattr__(self, "walks", _with_person_ids(self.walks))

    @cached_property
    def people(self) -> list[str]:
        return sorted({walk.person for walk in self.walks})

    @cached_property
    def person_ids(self) -> dict[str, str]:
        """By name. An id outlasts a change of name, and any change of walks that leaves the person enrolled."""
        return {walk.person: walk.person_id for walk in self.walks}

    @cached_property
    def id(self) -> str:
        """A short fingerprint of all that can sway a verdict.

        A gallery of format 1 keeps the id under which it was pushed, or a site and its nodes would disagree about it.
        """
        digest = hashlib.sha256(msgspec.msgpack.encode(dict(self.models), order="sorted"))
        for walk in (*self.walks, *self.visitors):
            origin = (walk.camera, walk.vouched_by) if walk.time else ()
            digest.update(msgspec.msgpack.encode((walk.person, walk.silhouettes, walk.track, *origin)))
        return digest.hexdigest()[:8]

    def walks_of(self, name: str) -> list[Enrolment]:
        name = clean_name(name)
        return [walk for walk in self.walks if walk.person == name]

    def adding(self, walks: Iterable[Enrolment]) -> Self:
        """With these walks too. One that its person already has replaces the old record, but may keep its camera."""
        cameras = {walk.silhouettes: walk.camera for walk in self.walks}
        joining = [
            msgspec.structs.replace(
                w, person_id=self.person_ids.get(w.person, w.person_id), camera=w.camera or cameras.get(w.silhouettes)
            )
            for w in walks
        ]
        unique = {(walk.person, walk.silhouettes): walk for walk in (*self.walks, *joining)}
        joined = replace(self, walks=tuple(unique.values()))
        back = {(walk.id, joined.person_ids[walk.person]) for walk in joining}
        back |= {(person, person) for _, person in back}
        return replace(joined, removed=dict(note for note in self.removed.items() if note not in back))

    def without(self, name: str) -> Self:
        """Their folder may enrol them again, so the walks of clips get no note."""
        own = self.walks_of(name)
        people = {walk.person_id for walk in own}
        rest = self.removing(walk for walk in own if walk.vouched_by != "clip")
        return rest.keeping(lambda walk: walk.person_id not in people).noting_gone(people)

    def noting_gone(self, people: Iterable[str]) -> Self:
        """With a note of these people's ids, so that a push drops what the site has learnt of them."""
        return replace(self, removed={**self.removed, **{person: person for person in sorted(people)}})

    def removing(self, walks: Iterable[Enrolment]) -> Self:
        """Without these walks, and with a note of their ids, so that no folder or push brings them back unasked."""
        gone = {(walk.id, walk.person_id) for walk in walks}
        rest = self.keeping(lambda walk: (walk.id, walk.person_id) not in gone)
        return replace(rest, removed={**self.removed, **dict(sorted(gone))})

    def keeping(self, wanted: Callable[[Enrolment], bool]) -> Self:
        return replace(self, walks=tuple(filter(wanted, self.walks)))

    def renaming(self, name: str, new_name: str) -> Self:
        name, new_name = clean_name(name), clean_name(new_name)
        if new_name in self.people:
            raise GaitError(f"somebody is already called {new_name}; choose another name")
        walks = (msgspec.structs.replace(w, person=new_name) if w.person == name else w for w in self.walks)
        return replace(self, walks=tuple(walks))


def _with_person_ids(walks: tuple[Enrolment, ...]) -> tuple[Enrolment, ...]:
    """One id for each name: the one that their first walk brings, unless an earlier person has it."""
    ids: dict[str, str] = {}
    taken = {""}
    for walk in walks:
        if walk.person not in ids:
            chosen = walk.person_id
            while chosen in taken:
                chosen = short_id((chosen + walk.person).encode() + walk.silhouettes)
            ids[walk.person] = chosen
            taken.add(chosen)
    return tuple(msgspec.structs.replace(walk, person_id=ids[walk.person]) for walk in walks)


def short_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def clean_name(name: str) -> str:
    """One spelling for each name: macOS stores accents in folder names decomposed, keyboards type them whole."""
    cleaned = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(cleaned) <= LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in cleaned):
        raise GaitError(f"{name[:LONGEST_NAME]!r} is no name: use 1 to {LONGEST_NAME} characters of printable text")
    return cleaned
