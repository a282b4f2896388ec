"""Forgetting a person everywhere that the site can reach."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gaitlab.enrolment.editing import locked
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.rollout import Rollout
from gaitlab.fleet.site import Site
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.mqtt.discovery import Discovery, announcement, person_key
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.unsigned import decoded

OUT_OF_REACH = (
    "Home Assistant's history and backups, and whatever else recorded walk events",
    "their clips, and other copies of the gallery, such as backups or a file put on a node by hand",
    "a network that was fine-tuned on them: train it again without them",
    "nodes that were removed or never come back, and the broker's backups",
)


def forget_here(site: Site, name: str, galleries: Iterable[Path] = ()) -> list[Path]:
    """Erases a person from the workstation, and bars them from later pushes. Returns the files that held them."""
    with site.locked() as records:
        sources = [pushed.source for pushed in records.pushed.values() if pushed.source.exists()]
        paths = dict.fromkeys(path.resolve() for path in (*sorted(site.folder.glob("*.gallery")), *galleries, *sources))
        holding = [path for path in paths if name in file.load(path).people]
        if not holding and site.mark(name) not in records.people | records.forgotten:
            raise GaitError(f"nobody called {name!r} is in the gallery or was ever pushed; check the spelling")
        records.forgotten.add(site.mark(name))
        records.erased = site.next_sequence()
        site.save()
        for path in holding:
            with locked(path):
                file.save(file.load(path).without(name), path)
    return holding


def forget_everywhere(connection: Connection, name: str) -> Rollout:
    """Every group gets a push, since any node's previous gallery or unsent events may hold the person."""
    rollout = Rollout(connection)
    with connection.site.locked() as records:
        connection.send(_withdrawals(connection, name))
        for group in list(records.pushed):
            rollout.reissue(group)
    return rollout


def _withdrawals(connection: Connection, name: str) -> Iterator[Message]:
    """What a node does itself when it takes the push, done now for the sake of those that are off."""
    nodes, key = [connection.topics(node) for node in connection.site.records.nodes], person_key(name)
    held = connection.retained(node.discovery for node in nodes)
    held |= connection.retained(node.last_person for node in nodes)
    for node in nodes:
        discovery = decoded(held.get(node.discovery, b""), Discovery)
        if discovery and key in discovery.people:
            yield from announcement(node, discovery, [key])
        if held.get(node.last_person) == name.encode():
            yield Message(node.last_person, b"", retained=True)
