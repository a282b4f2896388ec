"""What a node holds of its site: its keys, the pushed gallery, and the one before in case that is damaged."""

import contextlib
from pathlib import Path
from typing import Self

from nacl.signing import SigningKey, VerifyKey

from gaitnode.config import Config, FleetSettings
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.release import Release
from gaitnode.fleet.signing import Rejected, unsealed, verified
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.topics import GroupTopics, NodeTopics
from gaitnode.storage import write_atomically


class Member:
    """A node's keys, and the topics that they are good for."""

    def __init__(self, node: str, broker: Broker, fleet: FleetSettings) -> None:
        self.topics, self.group = NodeTopics(broker, node), GroupTopics(broker, fleet.group)
        self.key, self.site = SigningKey(fleet.node_key), VerifyKey(fleet.site_key)

    @classmethod
    def of(cls, config: Config) -> Self | None:
        """None for a node without keys, which takes no remote commands."""
        return cls(config.id, config.broker, config.fleet) if config.broker and config.fleet else None

    def manifest_in(self, signed: bytes) -> Manifest:
        return verified(self.site, self.group.manifest, signed, Manifest)

    def key_to(self, manifest: Manifest) -> bytes:
        if self.topics.node not in manifest.keys:
            raise Rejected("it was not made for this node; push again")
        return unsealed(self.key, manifest.keys[self.topics.node])


class Store:
    """Each file is named by its sequence, and holds a line with the signed manifest, then the gallery."""

    def __init__(self, folder: Path, member: Member) -> None:
        self.member = member
        self.signed = b""  # the current manifest, as published
        self.manifest: Manifest | None = None
        self.problem: str | None = None
        self._folder = folder

    @classmethod
    def of(cls, config: Config) -> Self | None:
        """None for a node without keys, which takes no galleries."""
        member = Member.of(config)
        return cls(config.state / "galleries", member) if member else None

    @property
    def sequence(self) -> int:
        return self.manifest.sequence if self.manifest else 0

    def stored(self) -> list[int]:
        """The sequences on disk, sound or not, newest first."""
        return sorted((int(path.stem) for path in self._folder.glob("*.push") if path.stem.isdecimal()), reverse=True)

    def restore(self) -> Gallery | None:
        """The newest gallery that is whole."""
        with contextlib.suppress(OSError):
            self._remove_drafts()
        for sequence in self.stored():
            try:
                release = self.read(sequence)
                gallery = file.decode(release.content, "it")
            except GaitError as error:
                self.problem = f"fell back from the stored gallery {self._path(sequence)}: {error}"
                continue
            self.signed, self.manifest = release.signed, release.manifest
            with contextlib.suppress(OSError):  # a power cut may have come between saving and tidying
                self._tidy(release.manifest)
            return gallery
        return None

    def read(self, sequence: int) -> Release:
        try:
            with self._path(sequence).open("rb") as stored:
                signed = stored.readline().rstrip(b"\n")
                manifest = self.member.manifest_in(signed)
                content = stored.read(manifest.size)  # without a size, it would be read and then copied
        except OSError as error:
            raise GaitError(f"it cannot be read: {error.strerror}") from error
        return Release(signed, manifest, self.member.key_to(manifest), content)

    def save(self, release: Release) -> None:
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._remove_drafts()  # first, since one may be what fills the disk
            write_atomically(self._path(release.manifest.sequence), release.signed, b"\n", release.content)
            self._tidy(release.manifest)
        except OSError as error:
            raise GaitError(f"it is in use, but cannot be stored in {self._folder}: {error.strerror}") from error
        self.signed, self.manifest, self.problem = release.signed, release.manifest, None

    def _tidy(self, current: Manifest) -> None:
        older = [sequence for sequence in self.stored() if sequence < current.sequence]
        previous = [sequence for sequence in older[:1] if sequence >= current.erased]
        for sequence in older[len(previous) :]:
            self._path(sequence).unlink()

    def _remove_drafts(self) -> None:
        """What a killed write left."""
        for draft in self._folder.glob(".*.part"):
            draft.unlink()

    def _path(self, sequence: int) -> Path:
        return self._folder / f"{sequence}.push"
