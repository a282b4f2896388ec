"""The groups that wait for the owner, and the record of each answer."""

import sqlite3
from datetime import UTC, datetime
from typing import Literal

import msgspec

from gaitlab.hub.kept import Kept, KeptWalks, State, Walker
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Enrolment, Gallery

SHORTEST_ID = 8  # characters of a walk's id that may stand for it

Progress = Literal["given", "done", "taken back"]  # the gallery has yet to follow the first and the last


class Question(msgspec.Struct, frozen=True):
    """Walks that seem to be one person's."""

    id: str
    walks: list[str]  # their events' ids, oldest first
    first: datetime
    last: datetime
    cameras: list[str]  # the latest walk's comes last
    guess: str | None  # someone who is more likely than not
    probability: float | None
    state: State
    person: str | None  # once it is named

    @classmethod
    def about(cls, walker: Walker) -> "Question":
        first, last = (datetime.fromtimestamp(row.time, UTC) for row in (walker[0], walker[-1]))
        cameras = list(dict.fromkeys(row.camera for row in reversed(walker)))[::-1]
        walks, row = [row.id for row in walker], walker[0]
        return cls(str(row.walker), walks, first, last, cameras, row.guess, row.probability, row.state, row.person)


class Answer(msgspec.Struct, frozen=True):
    """All that it takes to finish an answer after a crash, and to take it back."""

    group: str
    summary: str
    rows: list[Kept]  # as they were before
    person: str | None = None
    readmits: bool = False  # the person had been forgotten
    added: list[Enrolment] = []
    removed: list[Enrolment] = []

    @property
    def people(self) -> set[str]:
        """Everyone of whom it holds something."""
        names = {self.person, *(name for row in self.rows for name in (row.person, row.said, row.guess))}
        return {name for name in names if name} | {walk.person for walk in self.removed}

    def applied_to(self, gallery: Gallery, *, backwards: bool = False) -> Gallery:
        added, removed = (self.removed, self.added) if backwards else (self.added, self.removed)
        gone = {(walk.person, walk.id) for walk in removed} - {(walk.person, walk.id) for walk in added}
        # Adding first keeps a person's id, even if all their earlier walks go.
        gallery = gallery.adding(added)
        return gallery.removing([walk for walk in gallery.walks if (walk.person, walk.id) in gone])


def add(connection: sqlite3.Connection, answer: Answer, now: float) -> int:
    row = now, msgspec.json.encode(sorted(answer.people)).decode(), msgspec.msgpack.encode(answer)
    return connection.execute("INSERT INTO answers VALUES (NULL, ?, 'given', ?, ?)", row).lastrowid or 0


def at(connection: sqlite3.Connection, progress: Progress, limit: int = -1) -> list[tuple[int, float, Answer]]:
    """Each with its number and time, the latest first."""
    query = "SELECT number, time, answer FROM answers WHERE progress = ? ORDER BY number DESC LIMIT ?"
    rows = connection.execute(query, [progress, limit])
    return [(number, time, msgspec.msgpack.decode(packed, type=Answer)) for number, time, packed in rows]


def mark(connection: sqlite3.Connection, number: int, progress: Progress) -> None:
    connection.execute("UPDATE answers SET progress = ? WHERE number = ?", [progress, number])


def rows_meant(kept: KeptWalks, target: str) -> Walker:
    """A group's walks, or the one with this id. One whose silhouettes are gone has the walker 0."""
    if target.isascii() and target.isdecimal() and (rows := kept.where("walker = ?", target)):
        return rows
    end = target + "\U0010ffff" * (len(target) >= SHORTEST_ID)
    columns = "id, time, camera, site_group, person, said, answer"
    found = kept.connection.execute(f"SELECT {columns} FROM history WHERE id BETWEEN ? AND ? LIMIT 2", [target, end])
    match found.fetchall():
        case [(walk, time, camera, group, person, said, answer)]:
            expired = Kept(walk, time, camera, group, 0, "settled", person, said, answer=answer)
            return kept.where("id = ?", walk) or [expired]
        case []:
            raise GaitError(f"there is no group or walk {target!r}, or no longer; `gaitlab review` lists the groups")
    raise GaitError(f"more than one walk's id starts with {target}; `gaitlab history --json` has the whole ids")
