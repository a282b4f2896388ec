"""The difference between two galleries, as data and in words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from gaitnode.gallery.gallery import Enrolment, Gallery

_MOST_SOURCES = 5  # named in one line


@dataclass(frozen=True)
class Change:
    """True if the galleries differ in anything but cached descriptors and the order of their walks."""

    before: Gallery
    after: Gallery

    def __bool__(self) -> bool:
        return bool(self.lines())

    @cached_property
    def renamed(self) -> dict[str, str]:
        """From the old name to the new."""
        names = {person: name for name, person in self.after.person_ids.items()}
        return {old: new for old, person in self.before.person_ids.items() if (new := names.get(person, old)) != old}

    @property
    def added(self) -> list[Enrolment]:
        return [walk for key, walk in self._new.items() if key not in self._old]

    @property
    def removed(self) -> list[Enrolment]:
        return [walk for key, walk in self._old.items() if key not in self._new]

    @property
    def gone(self) -> list[str]:
        """Who is no longer enrolled under any name."""
        there = self.renamed.keys() | (self.after.person_ids.keys() - self.renamed.values())
        return [name for name in self.before.people if name not in there]

    def lines(self) -> list[str]:
        """One for each person and kind of difference."""
        lines = [f"renamed {old} to {new}" for old, new in self.renamed.items()]
        known, gone = {name for name, _ in self._old}, set(self.gone)
        for name, walks in _by_person(self.added):
            lines.append(f"added to {name}: {walks}" if name in known else f"added {name}: {walks}")
        for name, walks in _by_person(self.removed):
            lines.append(f"removed {name}: {walks}" if name in gone else f"removed from {name}: {walks}")
        altered = (walk for key, walk in self._new.items() if _record(self._old.get(key, walk)) != _record(walk))
        lines += [f"updated for {name}: {walks}" for name, walks in _by_person(altered)]
        if self.before.models != self.after.models:
            own = ", ".join(sorted(self.after.models))
            lines.append(f"changed to its own models: {own}" if own else "changed to the shipped models")
        return lines

    # People are paired by name, since two galleries that were made apart may give them different ids.
    @cached_property
    def _old(self) -> dict[tuple[str, str], Enrolment]:
        return {(self.renamed.get(walk.person, walk.person), walk.id): walk for walk in self.before.walks}

    @cached_property
    def _new(self) -> dict[tuple[str, str], Enrolment]:
        return {(walk.person, walk.id): walk for walk in self.after.walks}


def count_of_walks(count: int) -> str:
    return f"{count} walk{'s' * (count != 1)}"


def _record(walk: Enrolment) -> tuple[object, ...]:
    return walk.track, walk.camera, walk.vouched_by


def _by_person(walks: Iterable[Enrolment]) -> list[tuple[str, str]]:
    """Such as ("Alice", "3 walks from a.mp4, hall")."""
    sources = defaultdict(list)
    for walk in walks:
        sources[walk.person].append(walk.source)
    return [(name, f"{count_of_walks(len(own))} from {_listed(own)}") for name, own in sorted(sources.items())]


def _listed(sources: list[str]) -> str:
    distinct = sorted(set(sources))
    more = len(distinct) - _MOST_SOURCES
    return ", ".join(distinct[:_MOST_SOURCES]) + (f" and {more} more" if more > 0 else "")
