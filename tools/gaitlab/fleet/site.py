"""The site's folder on the workstation: its signing key, its nodes, and what was pushed to them."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec
from nacl.signing import SigningKey

from gaitlab.enrolment.editing import locked
from gaitnode.config import Key
from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker
from gaitnode.storage import write_atomically

_RECORDS = "site.json"


class Node(msgspec.Struct, frozen=True):
    group: str
    key: Key  # public; the secret half is only in the node's config


class Pushed(msgspec.Struct, frozen=True):
    sequence: int
    span: int
    source: Path  # the file that it came from


@dataclass
class Records:
    secret: Key
    broker: Broker
    logins: dict[str, str] = field(default_factory=dict)  # each user's password, hashed for Mosquitto
    nodes: dict[str, Node] = field(default_factory=dict)
    leaving: dict[str, Node] = field(default_factory=dict)  # removed here, but not yet from the broker
    pushed: dict[str, Pushed] = field(default_factory=dict)  # by group
    sequence: int = 0
    erased: int = 0
    people: set[str] = field(default_factory=set)  # the marks of everyone ever pushed
    forgotten: set[str] = field(default_factory=set)


class Site:
    def __init__(self, folder: Path, records: Records | None = None) -> None:
        self.folder = folder
        self.records = records or self._read()
        self.key = SigningKey(self.records.secret)

    @classmethod
    def create(cls, folder: Path, broker: Broker) -> Self:
        if (folder / _RECORDS).exists():
            raise GaitError(f"{folder} already holds a site; new keys would cut off its nodes")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return cls(folder, Records(bytes(SigningKey.generate()), broker))

    @contextmanager
    def locked(self) -> Iterator[Records]:
        """One command at a time may change a site, or publish for it."""
        with locked(self.folder / _RECORDS):
            self.records = self._read()
            yield self.records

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

    def copy_for(self, group: str) -> Path:
        """The group's gallery as it was last pushed."""
        return self.folder / f"pushed-{group}.gallery"

    def mark(self, name: str) -> str:
        """Stands for a person in the records, so that these list no names."""
        return hashlib.blake2b(name.encode(), key=self.records.secret, digest_size=12).hexdigest()

    def _read(self) -> Records:
        path = self.folder / _RECORDS
        try:
            return msgspec.json.decode(path.read_bytes(), type=Records, dec_hook=lambda _, text: Path(text))
        except FileNotFoundError as error:
            raise GaitError(f"there is no site in {self.folder}; `gaitlab fleet init` makes one") from error
        except ValueError as error:
            raise GaitError(f"{path} is damaged: {error}; restore it from a backup") from error
