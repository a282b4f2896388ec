"""Bringing a site that was restored from a backup up to what its broker and nodes hold."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from gaitlab.fleet.access import OPERATOR, write_access
from gaitlab.fleet.connection import PATIENCE, Connection
from gaitlab.fleet.erasure import erase
from gaitlab.fleet.galleries import follow_if_same, store
from gaitlab.fleet.site import Pushed, Shared, Site
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Manifest, Receipt
from gaitnode.fleet.release import Download
from gaitnode.fleet.signing import Rejected, unsealed, verified
from gaitnode.fleet.transfer import Downloader
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.handler import dispatch
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.topics import ANY, node_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recovery:
    found: list[str]  # what had changed since the backup, in words
    lost: list[str]  # what could not be found out


@dataclass(frozen=True)
class _Newer:
    """What is on the broker, and later than the site's folder."""

    sequences: dict[str, int]  # the highest that each group's manifest or nodes know of
    manifests: dict[str, Manifest]
    shared: Shared | None
    receipts: dict[str, Receipt | None]


@contextlib.contextmanager
def connect(site: Site, farewell: Message | None = None) -> Iterator[Connection]:
    """For whatever publishes or trusts a node: it fails rather than go on with a site that is out of date."""
    with Connection(site, farewell) as connection:
        require_current(connection)
        yield connection


def require_current(connection: Connection) -> None:
    recovery = catch_up(connection)
    for line in recovery.found:
        log.warning("caught up with the nodes: %s", line)
    if recovery.lost:
        raise GaitError(
            f"the site in {connection.site.folder} is older than its nodes, and cannot find out"
            f" {' or '.join(recovery.lost)}; restore a newer backup, or run `gaitlab fleet recover` to go on without"
        )


def catch_up_if_possible(site: Site) -> None:
    """Before work that must be done with or without the broker. The `connect` that follows it tells of a failure."""
    with contextlib.suppress(GaitError), connect(site):
        pass


def catch_up(connection: Connection, *, accept_loss: bool = False) -> Recovery:
    """Takes over all that is newer. While anything is `lost`, the site stays out of date, unless that is accepted."""
    site = connection.site
    if not _newer(connection):
        return Recovery([], [])
    with site.locked() as records:
        if not (newer := _newer(connection)):  # it was another command's push
            return Recovery([], [])
        forgotten = set(records.forgotten)
        found = _take_records(site, newer)
        erased = erase(site, records.forgotten - forgotten)
        found += [*(f"{name} was forgotten" for name in erased.names), *erased.failures]
        newest = max(newer.sequences.values(), default=0)
        records.sequence, records.steps = max(records.sequence, records.shared, newest), []
        site.save()
        write_access(site)
        lost = ["who was forgotten or removed since"] if newest > records.shared else []
        for group, sequence in newer.sequences.items():
            manifest = newer.manifests.get(group)
            gallery = _download(connection, group, manifest) if manifest and manifest.sequence == sequence else None
            if gallery is None:
                lost.append(f"what the gallery of the group {group} now holds")
            else:
                found += [f"{group}: {line}" for line in store(site, group, gallery, undoable=False).lines()]
                follow_if_same(site, group, records.pushed.get(group, Pushed()).source, gallery)
                site.note_pushed(group, unsent=False)
            if accept_loss or not lost:
                _settle(site, group, sequence, manifest, recovered=gallery is not None)
        site.save()
    return Recovery(found, lost)


def _newer(connection: Connection) -> _Newer | None:
    site, manifests = connection.site, {}
    for topic, payload in connection.retained([connection.group_topics(ANY).manifest]).items():
        with contextlib.suppress(Rejected):
            manifests[node_of(topic)] = verified(site.key.verify_key, topic, payload, Manifest)
    boxes = [*connection.retained([connection.records_topic]).values(), *(m.records for m in manifests.values())]
    receipts = connection.receipts()
    seen = [(manifest.sequence, group) for group, manifest in manifests.items()]
    seen += [(receipt.sequence, site.node(node).group) for node, receipt in receipts.items() if receipt]
    pushed = site.records.pushed
    sequences = {group: number for number, group in sorted(seen) if number > pushed.get(group, Pushed()).sequence}
    later = [shared for box in boxes if (shared := site.shared_in(box)) and shared.sequence > site.records.shared]
    if not (sequences or later):
        return None
    manifests = {group: manifests[group] for group in manifests.keys() & sequences.keys()}
    return _Newer(sequences, manifests, max(later, key=lambda shared: shared.sequence, default=None), receipts)


def _take_records(site: Site, newer: _Newer) -> list[str]:
    """What was done here since the restore, without the broker, stays done."""
    records, before = site.records, dict(site.records.nodes)
    if shared := newer.shared:
        added = {name: node for name, node in before.items() if node.added > shared.time}
        removed = {node.key for node in records.leaving.values()}
        records.nodes = {name: node for name, node in shared.nodes.items() if node.key not in removed} | added
        records.leaving |= shared.leaving
        records.logins = shared.logins | {name: login for name, login in records.logins.items() if name in added}
        records.forgotten = shared.forgotten | records.forgetting
        records.terms = max(records.terms, shared.terms, key=lambda terms: terms.sequence)
        records.shared, records.erased = shared.sequence, max(records.erased, shared.erased)
    for group, manifest in newer.manifests.items():
        records.erased = max(records.erased, manifest.erased)
        if manifest.sequence > records.shared:  # it came without records, but it does say who may read it
            for name in site.members(group):
                if name not in manifest.keys or not newer.receipts.get(name, True):
                    del records.nodes[name]
    for name in {*before, *records.leaving} - records.nodes.keys():
        records.logins.pop(name, None)
    keys = {node.key for node in before.values()} ^ {node.key for node in records.nodes.values()}
    return [
        *(f"the node {name} was removed" for name, node in before.items() if node.key in keys),
        *(f"the node {name} was added" for name, node in records.nodes.items() if node.key in keys),
    ]


def _download(connection: Connection, group: str, manifest: Manifest) -> Gallery | None:
    """None if it is not to be had, from the broker or from a node."""
    if not manifest.size:  # the group has no nodes, so nothing was sent, and nothing can be lost by a push
        return connection.site.gallery(group)
    if OPERATOR not in manifest.keys:
        return None
    download = Download(b"", manifest, unsealed(connection.site.key, manifest.keys[OPERATOR]))
    downloader = Downloader(connection.link, connection.group_topics(group))
    downloader.fetch(download)
    while awaited := download.missing(1):
        for news in connection.listen(PATIENCE):
            dispatch(news, [downloader])
            if download.missing(1) != awaited:
                break
        else:
            downloader.fetch(None)
            return None
    return file.decode(download.release().content, f"the gallery of the group {group}")


def _settle(site: Site, group: str, sequence: int, manifest: Manifest | None, *, recovered: bool) -> None:
    """From now on, this sequence is no longer news."""
    before = site.records.pushed.get(group)
    if not before:
        store(site, group, Gallery(), undoable=False)
    span = max(manifest.span if manifest else 0, before.span if before else 0)
    site.note_pushed(group, sequence=sequence, span=span, unsent=bool(before) and not recovered)
