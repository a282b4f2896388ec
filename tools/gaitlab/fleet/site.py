"""The site's folder on the workstation: its signing key, its nodes, and what was pushed to them."""

import hashlib
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox
from nacl.signing import SigningKey

from gaitlab.enrolment.editing import KEPT_VERSIONS, locked
from gaitnode.config import Key
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Terms
from gaitnode.gait.walk import Direction
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.broker import Broker
from gaitnode.storage import write_atomically

_RECORDS = "site.json"


class Node(msgspec.Struct, frozen=True):
    group: str
    key: Key  # public; the secret half is only in the node's config
    added: float = 0.0  # seconds since 1970


class Place(msgspec.Struct, frozen=True):
    """Where a camera looks, and which way people go there when they come home or go out."""

    room: str
    arriving: Direction | None = None
    leaving: Direction | None = None


class Pushed(msgspec.Struct, frozen=True):
    """A group's gallery, which `Site.copy_for` holds."""

    sequence: int = 0
    span: int = 0
    source: Path | None = None  # the file that it came from, which `learn` adds to
    unsent: bool = False  # it has changed since the broker last had all of it


class Earlier(msgspec.Struct, frozen=True):
    """A group's gallery before a change."""

    version: float | None  # names the kept version, as `editing.last_change` does; None if it was cut short
    source: Path | None


class Step(msgspec.Struct, frozen=True):
    """One change by the owner, which `undo` takes back as a whole."""

    time: float
    groups: dict[str, Earlier] = {}
    readmitted: set[str] = set()
    learnt: set[str] = set()  # the ids of walks that it also wrote to `file`
    file: Path | None = None
    erasure: bool = False


class Shared(msgspec.Struct, frozen=True):
    """The records that go with each push, encrypted, so that a site restored from a backup can catch up."""

    sequence: int
    time: float
    erased: int
    forgotten: set[str]
    nodes: dict[str, Node]
    leaving: dict[str, Node]
    logins: dict[str, str]
    terms: Terms = Terms()


@dataclass
class Records:
    secret: Key
    broker: Broker | None = None
    logins: dict[str, str] = field(default_factory=dict)  # each user's password, hashed for Mosquitto
    nodes: dict[str, Node] = field(default_factory=dict)
    leaving: dict[str, Node] = field(default_factory=dict)  # removed here, but not yet from the broker
    pushed: dict[str, Pushed] = field(default_factory=dict)  # by group
    sequence: int = 0
    shared: int = 0  # the sequence of the last `Shared` that was sent from this folder, or taken into it
    erased: int = 0
    people: set[str] = field(default_factory=set)  # the marks of everyone ever pushed
    forgotten: set[str] = field(default_factory=set)
    forgetting: set[str] = field(default_factory=set)  # forgotten here, but not yet on the broker
    files: set[Path] = field(default_factory=set)  # galleries that `learn` wrote to, or that a group no longer follows
    steps: list[Step] = field(default_factory=list)  # oldest first
    terms: Terms = field(default_factory=Terms)
    places: dict[str, Place] = field(default_factory=dict)  # by camera


class Site:
    def __init__(self, folder: Path, records: Records | None = None) -> None:
        self.folder = folder
        self.records = records or self._read()
        self.key = SigningKey(self.records.secret)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Makes the site, with no broker yet, if there is none."""
        if not cls.exists(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with locked(folder / _RECORDS):
                if not cls.exists(folder):
                    cls(folder, Records(bytes(SigningKey.generate()))).save()
        return cls(folder)

    @property
    def broker(self) -> Broker:
        if not self.records.broker:
            raise GaitError(f"the site in {self.folder} has no broker; `gaitlab fleet init --broker URL` gives it one")
        return self.records.broker

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / _RECORDS).exists()

    @contextmanager
    def locked(self) -> Iterator[Records]:
        """One command at a time may change a site, or publish for it."""
        with locked(self.folder / _RECORDS):
            self.records = self._read()
            yield self.records

    def refresh(self) -> None:
        """For a reader that lasts, and needs no lock."""
        self.records = self._read()

    def save(self) -> None:
        content = msgspec.json.format(msgspec.json.encode(self.records, enc_hook=str, order="deterministic"))
        write_atomically(self.folder / _RECORDS, content)

    def next_sequence(self) -> int:
        """This machine's clock is only a floor, so that a site restored from a backup still moves forward."""
        self.records.sequence = max(self.records.sequence + 1, int(time.time()))
        return self.records.sequence

    def node(self, name: str) -> Node:
        if name not in self.records.nodes:
            raise GaitError(f"this site has no node {name!r}; `gaitlab fleet status` lists them")
        return self.records.nodes[name]

    def members(self, group: str) -> dict[str, Node]:
        return {name: node for name, node in self.records.nodes.items() if node.group == group}

    def place(self, camera: str) -> Place:
        return self.records.places.get(camera) or Place(camera)

    def copy_for(self, group: str) -> Path:
        """The group's gallery as it was last pushed."""
        return self.folder / f"pushed-{group}.gallery"

    def gallery(self, group: str) -> Gallery:
        return file.load(self.copy_for(group)) if group in self.records.pushed else Gallery()

    def note_pushed(self, group: str, **fields: object) -> None:
        self.records.pushed[group] = msgspec.structs.replace(self.records.pushed.get(group, Pushed()), **fields)

    def note_step(self, step: Step) -> None:
        self.records.steps = [*self.records.steps, step][-KEPT_VERSIONS:]

    def mark(self, name: str) -> str:
        """Stands for a person in the records, so that these list no names."""
        return hashlib.blake2b(name.encode(), key=self.records.secret, digest_size=12).hexdigest()

    def marks(self, gallery: Gallery, name: str) -> set[str]:
        """By id too, since an older copy of the gallery may know the person by another name."""
        person_id = gallery.person_ids.get(name)
        return {self.mark(name), self.mark(f"\0{person_id}")} if person_id else {self.mark(name)}

    def forgotten_in(self, gallery: Gallery) -> list[str]:
        return [name for name in gallery.people if self.marks(gallery, name) & self.records.forgotten]

    def share(self) -> bytes:
        """The `Shared` records as of the current sequence, which only this site can read."""
        records = self.records
        records.shared = records.sequence
        shared = Shared(
            records.shared,
            time.time(),
            records.erased,
            records.forgotten,
            records.nodes,
            records.leaving,
            records.logins,
            records.terms,
        )
        return bytes(self._box().encrypt(zlib.compress(msgspec.msgpack.encode(shared))))

    def shared_in(self, box: bytes) -> Shared | None:
        """None for anything that this site did not `share`."""
        try:
            return msgspec.msgpack.decode(zlib.decompress(self._box().decrypt(box)), type=Shared)
        except (CryptoError, ValueError):
            return None

    def _box(self) -> SecretBox:
        """Not a sealed box, which anyone who knows the site's public key could make."""
        return SecretBox(hashlib.blake2b(key=self.records.secret, person=b"records", digest_size=32).digest())

    def _read(self) -> Records:
        path = self.folder / _RECORDS
        try:
            return msgspec.json.decode(path.read_bytes(), type=Records, dec_hook=lambda _, text: Path(text))
        except FileNotFoundError as error:
            raise GaitError(f"there is no site in {self.folder}; `gaitlab fleet init` makes one") from error
        except ValueError as error:
            raise GaitError(f"{path} is damaged: {error}; restore it from a backup") from error
