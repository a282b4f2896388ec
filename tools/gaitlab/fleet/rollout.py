"""Publishing galleries, and waiting for the nodes to confirm them."""

import hashlib
import logging
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from nacl.signing import VerifyKey

from gaitlab.fleet.connection import PATIENCE, Connection
from gaitlab.fleet.site import Pushed, Site
from gaitnode.config import DEFAULT_GROUP
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Manifest, Receipt
from gaitnode.fleet.release import Release, chunks_in
from gaitnode.fleet.signing import sealed, signed
from gaitnode.fleet.transfer import Uploader
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery, clean_name
from gaitnode.gallery.matcher import refreshed
from gaitnode.mqtt.handler import dispatch
from gaitnode.mqtt.link import Connected, Message
from gaitnode.mqtt.topics import ANY, GroupTopics, node_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    node: str
    state: Literal["confirmed", "superseded", "failed", "no answer"]
    detail: str = ""


class Rollout:
    """Call `issue` and `reissue` with the site locked, and `results` after letting go of it."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._site = connection, connection.site
        self._uploaders: list[Uploader] = []
        self._awaited: dict[str, Manifest] = {}

    def issue(self, group: str, gallery: Gallery, source: Path) -> None:
        site, records = self._site, self._site.records
        gallery = _without_forgotten(site, gallery)
        release = make_release(site, group, gallery.id, file.encode(gallery) if site.members(group) else b"")
        file.save(gallery, site.copy_for(group))
        records.pushed[group] = Pushed(release.manifest.sequence, release.manifest.span, source.resolve())
        records.people.update(map(site.mark, gallery.people))
        site.save()  # before publishing, so that no sequence is ever used twice
        uploader = Uploader(self._connection.link, GroupTopics(records.broker, group), site.key.verify_key)
        self._uploaders.append(uploader)
        uploader.connected()
        uploader.publish(release)
        self._awaited |= dict.fromkeys(site.members(group), release.manifest)
        while uploader.busy:
            before = uploader.delivered
            if all(uploader.busy and uploader.delivered == before for _ in self._keep(PATIENCE)):
                raise GaitError(f"lost the broker {records.broker.address} while pushing; push again")

    def reissue(self, group: str) -> None:
        """The group's last gallery, if it has one, under a new key."""
        if pushed := self._site.records.pushed.get(group):
            self.issue(group, file.load(self._site.copy_for(group)), pushed.source)

    def results(self, timeout: float) -> Iterator[Result]:
        """One for each node, as it comes."""
        self._connection.follow(self._connection.topics(ANY).receipt)
        for news in self._keep(timeout):
            if isinstance(news, Message) and (result := self._result_in(news)):
                del self._awaited[result.node]
                yield result
            if not self._awaited:
                break
        yield from (Result(node, "no answer", "it catches up when it is back") for node in sorted(self._awaited))

    def _keep(self, seconds: float) -> Iterator[Message | Connected | None]:
        for news in self._connection.listen(seconds):
            dispatch(news, self._uploaders)
            yield news

    def _result_in(self, message: Message) -> Result | None:
        node = node_of(message.topic)
        receipt = self._connection.signed_by(node, self._connection.topics(node).receipt, message, Receipt)
        if not receipt or not (manifest := self._awaited.get(node)):
            return None
        if receipt.sequence >= manifest.sequence:
            same = receipt.gallery == manifest.gallery
            return Result(node, "confirmed") if same else Result(node, "superseded", "it has taken a later push")
        return Result(node, "failed", receipt.error or "") if receipt.refused == manifest.sequence else None


def push(connection: Connection, path: Path, groups: Sequence[str] = (), readmit: Iterable[str] = ()) -> Rollout:
    """To every group, unless some are named. `readmit` are forgotten people who have agreed anew."""
    site, rollout = connection.site, Rollout(connection)
    with site.locked() as records:
        gallery = refreshed(file.load(path))  # once here, instead of on every node at every start
        known = sorted({DEFAULT_GROUP, *records.pushed, *(node.group for node in records.nodes.values())})
        if unknown := set(groups) - set(known):
            raise GaitError(f"no node is in the group {unknown.pop()!r}; the groups are {', '.join(known)}")
        records.forgotten -= {site.mark(clean_name(name)) for name in readmit}
        for person in gallery.people:
            if site.mark(person) in records.forgotten:
                log.warning("%s was forgotten, and is left out; --readmit lets a person back in", person)
        for group in groups or known:
            rollout.issue(group, gallery, path)
    return rollout


def _without_forgotten(site: Site, gallery: Gallery) -> Gallery:
    forgotten = {person for person in gallery.people if site.mark(person) in site.records.forgotten}
    return replace(gallery, walks=tuple(walk for walk in gallery.walks if walk.person not in forgotten))


def make_release(site: Site, group: str, gallery: str, content: bytes) -> Release:
    """Each release has its own key, so a node that was removed can read nothing that follows."""
    key, before = secrets.token_bytes(32), site.records.pushed.get(group)
    manifest = Manifest(
        sequence=site.next_sequence(),
        erased=site.records.erased,
        gallery=gallery,
        size=len(content),
        sha256=hashlib.sha256(content).digest(),
        span=max(chunks_in(len(content)), before.span if before else 0),
        keys={name: sealed(VerifyKey(node.key), key) for name, node in site.members(group).items()},
    )
    return Release(signed(site.key, GroupTopics(site.records.broker, group).manifest, manifest), manifest, key, content)
