"""Enrolling a person from a node's own camera."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from nacl.signing import SigningKey

from gaitlab.enrolment import editing
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.galleries import learnt_and_lacking, take_file, without_forgotten
from gaitlab.fleet.overview import UPGRADE, status
from gaitlab.fleet.rollout import Rollout
from gaitlab.fleet.selection import Selection
from gaitlab.fleet.site import Pushed, Site
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Learning, Observation, Reply
from gaitnode.fleet.signing import unsealed
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Enrolment, Gallery


@dataclass(frozen=True)
class Learnt:
    walks: list[Enrolment]
    file: Path  # which holds them, besides the site
    rollout: Rollout


def learn(
    connection: Connection,
    name: str,
    node: str,
    path: Path | None = None,
    *,
    walks: int,
    seconds: float,
    sure: bool = False,
    progress: Callable[[str], None],
) -> Learnt:
    """Collects walks until there are enough or time is up, then adds them to the gallery and pushes it."""
    site = connection.site
    group = site.node(node).group
    rows = [row for row in status(connection) if row.group == group]
    if any(row.node == node and UPGRADE in row.problems for row in rows):
        raise GaitError(f"{node} needs upgrading: its gaitnode is too old to take the gallery that this would make")
    if not (path or group in site.records.pushed) and any(row.people for row in rows):
        raise GaitError(
            "the nodes use a gallery that was never pushed, and would lose it; name its file with --gallery"
        )
    gallery = site.gallery(group)
    if source := path or _source(site, group):
        editing.at_stake(source)  # a file that cannot be written must fail before anyone has walked
        # Only a group's first gallery may be a new file: a mistyped name would drop everyone else.
        offered = file.load(source) if source.exists() or gallery.walks else Gallery()
        gallery = without_forgotten(site, offered.adding(learnt_and_lacking(site, group, offered)))
    selection = Selection(name, node, gallery, walks, sure=sure)
    with _learning(connection, node, seconds) as seen:
        progress(f"Let {name} walk past {node}, alone.")
        for observation in seen:
            if not observation.walk:
                progress(f"refused: {observation.refusal}")
                continue
            origin = {"source": node, "camera": node, "time": datetime.now(UTC), "vouched_by": "owner"}
            progress(selection.offer(msgspec.structs.replace(observation.walk, person=name, **origin)))
            if selection.complete:
                break
    if not (chosen := selection.chosen()):
        raise GaitError(f"{selection.failure(seconds)}; the gallery is unchanged")
    return add_walks(connection, group, chosen, path)


def add_walks(connection: Connection, group: str, walks: list[Enrolment], path: Path | None = None) -> Learnt:
    """To `path`, or the file last pushed to the group, or else a file in the site's folder; then pushes that."""
    site = connection.site
    with site.locked() as records:
        if source := path or _source(site, group):
            editing.change(source, lambda gallery: gallery.adding(walks), create=True)
        else:
            source = site.folder / f"learnt-{group}.gallery"
            editing.change(source, lambda _: replace(site.gallery(group), visitors=()).adding(walks), mend=True)
        records.files.add(source := file.target_of(source))
        groups = sorted({group, *(other for other, pushed in records.pushed.items() if pushed.source == source)})
        people, ids = {walk.person for walk in walks}, {walk.id for walk in walks}
        updates = take_file(site, source, groups, readmit=people, learnt=ids)
        return Learnt(walks, source, Rollout(connection, updates=updates))


def _source(site: Site, group: str) -> Path | None:
    source = site.records.pushed.get(group, Pushed()).source
    return source if source and source.exists() else None


@contextlib.contextmanager
def _learning(connection: Connection, node: str, seconds: float) -> Iterator[Iterator[Observation]]:
    """Has the node send what it sees."""
    reader = SigningKey.generate()  # never stored, so a recording of the messages is of no use afterwards
    transaction = connection.ask(node, "learn", Learning(seconds, bytes(reader.verify_key))).transaction

    def observations() -> Iterator[Observation]:
        boxes = set()
        for news in connection.listen(seconds):
            reply = connection.signed_by(node, connection.topics(node).response("learn"), news, Reply)
            if reply and reply.transaction == transaction and (box := reply.data.get("walk")) and box not in boxes:
                boxes.add(box)
                yield msgspec.msgpack.decode(unsealed(reader, box), type=Observation)

    try:
        yield observations()
    finally:
        with contextlib.suppress(GaitError):  # the node also stops by itself
            connection.ask(node, "stop", patience=5)
