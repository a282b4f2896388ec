"""Forgetting a person everywhere that the site can reach."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import msgspec

from gaitlab.database import NAME_COLUMNS, Database
from gaitlab.enrolment import editing
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.erasure_report import start_report
from gaitlab.fleet.household import Household, Review
from gaitlab.fleet.rollout import Rollout
from gaitlab.fleet.site import Site, Step
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.discovery import Discovery, announcement, person_key
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.unsigned import decoded


@dataclass
class Erased:
    names: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # that held them, or whose hidden versions and drafts did
    failures: list[str] = field(default_factory=list)
    walks: int = 0  # from the hub's history
    report: Path | None = None


def forget_here(site: Site, name: str, galleries: Sequence[Path] = ()) -> Erased:
    """Erases a person from the workstation, and bars them from later pushes. `galleries` are further files to edit."""
    for path in galleries:
        if not editing.holds(path, name):
            file.load(path)  # a mistyped file must not pass for one that is clean
    with site.locked() as records:
        paths = _files(site, galleries)
        current = {path: _readable(path) for path in paths}
        _require_one_person(name, current)
        marks = {site.mark(name)}.union(*(site.marks(gallery, name) for gallery in current.values()))
        barred = marks | set(map(site.mark, _former_names(name, current)))
        held = any(_holds(path, name) for path in paths)
        if not (marks & (records.people | records.forgotten) or held or name in _recorded(site)):
            raise GaitError(f"nobody called {name!r} is in the gallery or was ever pushed; check the spelling")
        records.forgotten |= barred
        records.forgetting |= barred
        records.erased = site.next_sequence()
        for group in records.pushed:
            site.note_pushed(group, unsent=True)  # any node's previous gallery or unsent events may hold the person
        if not (records.steps and records.steps[-1].erasure):
            site.note_step(Step(time.time(), erasure=True))
        site.save()
        erased = erase(site, marks, galleries, [name])
        erased.report = start_report(site, name, erased.walks, len(erased.files), len(erased.failures))
        return erased


def erase(site: Site, marks: set[str], galleries: Iterable[Path] = (), names: Iterable[str] = ()) -> Erased:
    """Whoever has one of these marks, from every file that the site knows. One bad file does not spare the rest."""
    paths = _files(site, galleries)
    ever = {name for path in {*paths, *site.folder.rglob("*.gallery")} for name in _readable(path).people}
    ever |= _recorded(site) if marks else set()
    marked = {path: _marked_in(site, _readable(path), marks) for path in paths}
    erased = Erased(sorted({*names, *(name for name in ever if site.mark(name) in marks)}))
    try:
        ids = {person_id for people in marked.values() for person_id in people.values()}
        erased.walks = Database(site.folder).erase(set(erased.names).union(*marked.values()), ids) if marks else 0
    except GaitError as error:
        erased.failures.append(f"nobody could be erased from the hub's history: {error}")
    for path in paths if marks else ():
        try:
            if [name for name in {*erased.names, *marked[path]} if editing.erase(path, name)]:
                erased.files.append(path)
        except (GaitError, OSError) as error:
            erased.failures.append(f"nobody could be erased from {path}: {error}")
    return erased


def forget_everywhere(connection: Connection, name: str) -> Rollout:
    with connection.site.locked() as records:
        connection.send(_withdrawals(connection, name))
        return Rollout(connection, records.pushed)


def _ids_of(name: str, current: Mapping[Path, Gallery]) -> set[str]:
    return {gallery.person_ids[name] for gallery in current.values() if name in gallery.people}


def _require_one_person(name: str, current: Mapping[Path, Gallery]) -> None:
    """An erasure cannot be taken back, so the name must be someone's present one, and nobody else's anywhere."""
    ids = _ids_of(name, current)
    for path, gallery in current.items():
        if not ids and (now := editing.present_name(path, gallery, name)):
            raise GaitError(f"{name} is now called {now}, so nothing was erased; give that name")
        others = [other for other, person in gallery.person_ids.items() if person in ids and other != name]
        if others and name in gallery.people:
            raise GaitError(
                f"{path} has both {name} and {others[0]}, who is {name} in another file, so nothing was erased;"
                " push your newest gallery first, and delete any old file that has the names the other way"
            )


def _former_names(name: str, current: Mapping[Path, Gallery]) -> set[str]:
    """Under which their clips could enrol them again, unless someone else has that name now."""
    ids, galleries = _ids_of(name, current), current.values()
    every = chain(galleries, chain.from_iterable(map(editing.earlier_versions, current)))
    theirs = (walk for gallery in every for walk in gallery.walks if walk.person_id in ids)
    taken = {other for gallery in galleries for other, person in gallery.person_ids.items() if person not in ids}
    return {former for walk in theirs for former in (walk.person, walk.folder) if former} - taken


def _files(site: Site, galleries: Iterable[Path]) -> list[Path]:
    """Also those of which only something hidden is left, such as `.NAME.undo` or `.NAME.1a2b3c.part`."""
    hidden = (re.fullmatch(r"\.(.+\.gallery)\.(undo|\w+\.part)", path.name) for path in site.folder.iterdir())
    own = {*site.folder.glob("*.gallery"), *(site.folder / found[1] for found in hidden if found)}
    sources = [pushed.source for pushed in site.records.pushed.values() if pushed.source]
    return list(dict.fromkeys(map(file.target_of, (*sorted(own), *galleries, *sources, *sorted(site.records.files)))))


def _marked_in(site: Site, gallery: Gallery, marks: set[str]) -> dict[str, str]:
    """Their ids, by the names that this gallery has for them."""
    return {name: person_id for name, person_id in gallery.person_ids.items() if site.marks(gallery, name) & marks}


def _recorded(site: Site) -> set[str]:
    """The names in the hub's history, which can outlast every gallery that held them."""
    database = Database(site.folder)
    if database.path.exists():
        with contextlib.suppress(GaitError), database.reading() as connection:
            query = " UNION ".join(f"SELECT {column} FROM {table}" for table, column in NAME_COLUMNS)
            return {name for (name,) in connection.execute(query) if name}
    return set()


def _readable(path: Path) -> Gallery:
    with contextlib.suppress(GaitError):
        return file.load(path)
    return Gallery()


def _holds(path: Path, name: str) -> bool:
    with contextlib.suppress(GaitError):
        return editing.holds(path, name)
    return False


def _withdrawals(connection: Connection, name: str) -> Iterator[Message]:
    """What the hub and each node do themselves when they hear of it, done now for the sake of those that are off."""
    nodes, key = [connection.topics(node) for node in connection.site.records.nodes], person_key(name)
    held = connection.retained(node.discovery for node in nodes)
    held |= connection.retained(node.last_person for node in nodes)
    for node in nodes:
        discovery = decoded(held.get(node.discovery, b""), Discovery)
        if discovery and key in discovery.people:
            yield from announcement(node, discovery, [key])
        if held.get(node.last_person) == name.encode():
            yield Message(node.last_person, b"", retained=True)
    if connection.broker.discovery_prefix:
        household = Household(connection.broker)
        held = connection.retained([household.discovery(key), household.review])
        if household.discovery(key) in held:
            yield from household.removal(key)
        if (review := decoded(held.get(household.review, b""), Review)) and review.guess == name:
            yield Message(household.review, msgspec.json.encode(Review(review.waiting)), retained=True)
