"""Publishing the site's galleries, and waiting for the nodes to confirm them."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from nacl.signing import VerifyKey

from gaitlab.fleet.access import OPERATOR
from gaitlab.fleet.connection import PATIENCE, Connection
from gaitlab.fleet.erasure_report import note_confirmed
from gaitlab.fleet.galleries import Update, known_groups, take_file, without_forgotten
from gaitlab.fleet.site import Pushed, Site
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Manifest, Receipt
from gaitnode.fleet.release import Release, chunks_in
from gaitnode.fleet.signing import sealed, signed
from gaitnode.fleet.transfer import Uploader
from gaitnode.gallery import file
from gaitnode.mqtt.handler import dispatch
from gaitnode.mqtt.link import LARGEST_PAYLOAD, Connected, Message
from gaitnode.mqtt.topics import ANY, GroupTopics, node_of


@dataclass(frozen=True)
class Result:
    node: str
    state: Literal["confirmed", "superseded", "failed", "needs upgrading", "no answer"]
    detail: str = ""


class Rollout:
    """Make one with the site locked, and ask for its `results` after letting go of it."""

    def __init__(
        self, connection: Connection, groups: Iterable[str] = (), updates: Mapping[str, Update] | None = None
    ) -> None:
        """Publishes these groups' galleries, where they have one, and any that is unsent, each under a new key."""
        self.updates = updates or {}  # what it brings, by group
        self._connection, self._site = connection, connection.site
        self._uploaders: list[Uploader] = []
        self._awaited: dict[str, Manifest] = {}
        self._outdated: set[str] = set()
        self._taken: dict[str, int] = {}  # each node's sequence
        named, pushed = set(groups), self._site.records.pushed
        manifests = [self._publish(group) for group in list(pushed) if group in named or pushed[group].unsent]
        if not (manifests and manifests[-1].records):
            self._publish_records()
        self._site.records.forgetting.clear()
        self._site.save()

    def results(self, timeout: float) -> Iterator[Result]:
        """One for each node, as it comes."""
        self._connection.follow(self._connection.topics(ANY).receipt)
        try:
            for news in self._listen(timeout):
                if isinstance(news, Message) and (result := self._result_in(news)):
                    del self._awaited[result.node]
                    yield result
                if not self._awaited:
                    break
        finally:
            note_confirmed(self._site, self._taken)
        for node in sorted(self._awaited):
            later = "it needs upgrading before it can catch up" if node in self._outdated else None
            yield Result(node, "no answer", later or "it catches up when it is back")

    def _publish(self, group: str) -> Manifest:
        site = self._site
        gallery = without_forgotten(site, site.gallery(group))
        release = make_release(site, group, gallery.id, file.encode(gallery) if site.members(group) else b"")
        site.save()  # before publishing, so that no sequence is ever used twice
        uploader = Uploader(self._connection.link, self._connection.group_topics(group), site.key.verify_key)
        self._uploaders.append(uploader)
        uploader.connected()
        uploader.publish(release)
        self._awaited |= dict.fromkeys(site.members(group), release.manifest)
        while uploader.busy:
            before = uploader.delivered
            if all(uploader.busy and uploader.delivered == before for _ in self._listen(PATIENCE)):
                cause = self._connection.link.refusal or f"lost the broker {self._connection.broker.address}"
                raise GaitError(f"{cause}; the site has the gallery, and `gaitlab fleet push` sends it again")
        site.note_pushed(group, unsent=False)
        return release.manifest

    def _publish_records(self) -> None:
        """Only where no manifest carries them: nodes put a lost manifest back, but not this."""
        self._site.next_sequence()
        box = self._site.share()
        self._site.save()
        if len(box) <= LARGEST_PAYLOAD:
            self._connection.send([Message(self._connection.records_topic, box, retained=True)])

    def _listen(self, seconds: float) -> Iterator[Message | Connected | None]:
        for news in self._connection.listen(seconds):
            dispatch(news, self._uploaders)
            yield news

    def _result_in(self, message: Message) -> Result | None:
        node = node_of(message.topic)
        receipt = self._connection.signed_by(node, self._connection.topics(node).receipt, message, Receipt)
        if not receipt or not (manifest := self._awaited.get(node)):
            return None
        if receipt.sequence >= manifest.sequence:
            self._taken[node] = receipt.sequence
            same = receipt.gallery == manifest.gallery
            return Result(node, "confirmed") if same else Result(node, "superseded", "it has taken a later push")
        (self._outdated.add if receipt.outdated else self._outdated.discard)(node)
        if receipt.refused != manifest.sequence:
            return None
        if receipt.outdated:
            return Result(node, "needs upgrading", "it keeps its old gallery until then")
        return Result(node, "failed", receipt.error or "")


def push(
    connection: Connection, path: Path, groups: Sequence[str] = (), readmit: Iterable[str] = (), replace: bool = False
) -> Rollout:
    """The arguments are those of `take_file`."""
    with connection.site.locked():
        return Rollout(connection, updates=take_file(connection.site, path, groups, readmit=readmit, replace=replace))


def push_again(connection: Connection, groups: Sequence[str] = ()) -> Rollout:
    """The galleries that the site holds for these groups, or for all."""
    with connection.site.locked() as records:
        if not records.pushed.keys() & (groups := known_groups(connection.site, groups)):
            raise GaitError("the site holds no gallery to send again; name a gallery file")
        return Rollout(connection, groups)


def make_release(site: Site, group: str, gallery: str, content: bytes) -> Release:
    """Notes it in the site's records. Each has its own key, so a removed node can read nothing that follows."""
    key, topic = secrets.token_bytes(32), GroupTopics(site.broker, group).manifest
    readers = {name: VerifyKey(node.key) for name, node in site.members(group).items()}
    manifest = Manifest(
        sequence=site.next_sequence(),
        erased=site.records.erased,
        gallery=gallery,
        size=len(content),
        sha256=hashlib.sha256(content).digest(),
        span=max(chunks_in(len(content)), site.records.pushed.get(group, Pushed()).span),
        keys={name: sealed(reader, key) for name, reader in (readers | {OPERATOR: site.key.verify_key}).items()},
        records=site.share(),
    )
    if len(signed(site.key, topic, manifest)) > LARGEST_PAYLOAD:
        manifest = msgspec.structs.replace(manifest, records=b"")
    site.note_pushed(group, sequence=manifest.sequence, span=manifest.span, unsent=True)
    return Release(signed(site.key, topic, manifest), manifest, key, content)
