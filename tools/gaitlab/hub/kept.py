"""The walks whose silhouettes are still kept, and what is thought of each."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from gaitlab.database import read_note, write_note
from gaitnode.gallery.gallery import Enrolment

State = Literal[
    "open",  # waits for an answer
    "apart",  # likewise, but the owner took it out of a group, so it joins none
    "skipped",  # is not asked about until its walker comes again
    "settled",  # the hub is sure whose it is
    "named",  # the owner has said whose it is
    "dismissed",  # the owner has said that it is nobody we know
    "returned",  # the hub takes it for a visitor who was dismissed
]
WAITING: tuple[State, ...] = ("open", "apart", "skipped")
VISITING: tuple[State, ...] = ("dismissed", "returned")
SAMPLE = 4  # walks that stand for a walker


class Kept(msgspec.Struct, frozen=True):
    """A row of `kept`, less its silhouettes."""

    id: str  # its event's
    time: float
    camera: str
    group: str  # the camera's
    walker: int  # shared by the walks that seem to be one person's
    state: State = "open"
    person: str | None = None  # if settled or named
    said: str | None = None  # the name that the camera gave
    guess: str | None = None
    probability: float | None = None  # of the guess
    answer: int | None = None


Walker = list[Kept]  # oldest first
_COLUMNS = "id, time, camera, site_group, walker, state, person, said, guess, probability, answer"


class KeptWalks:
    """The table, within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def add(self, row: Kept, walk: Enrolment, now: float) -> None:
        self.connection.execute(
            f"INSERT INTO kept ({_COLUMNS}, arrived) VALUES (?,?,?,?,?,?,?,?,?,?,?,?)",
            [*msgspec.structs.astuple(row), now],
        )
        self.store_walk(row, walk)

    def new_walker(self) -> int:
        """Never used before, so that a late answer cannot land on somebody else."""
        number = (read_note(self.connection, "walkers", int) or 0) + 1
        write_note(self.connection, "walkers", number)
        return number

    def where(self, test: str, *values: object) -> list[Kept]:
        rows = self.connection.execute(f"SELECT {_COLUMNS} FROM kept WHERE {test} ORDER BY time, rowid", values)
        return [Kept(*row) for row in rows]

    def walkers(self, states: Sequence[State], group: str | None = None) -> list[Walker]:
        """The one seen last comes first."""
        test = f"state IN ({','.join('?' * len(states))}) AND site_group = coalesce(?, site_group)"
        walkers = defaultdict(list)
        for row in self.where(test, *states, group):
            walkers[row.walker].append(row)
        return sorted(walkers.values(), key=lambda walker: -walker[-1].time)

    def change(self, rows: Iterable[Kept], **fields: object) -> list[Kept]:
        return self.put([msgspec.structs.replace(row, **fields) for row in rows])

    def put(self, rows: list[Kept]) -> list[Kept]:
        """The history follows."""
        self.connection.executemany(
            f"UPDATE kept SET ({_COLUMNS}) = (?1,?2,?3,?4,?5,?6,?7,?8,?9,?10,?11) WHERE id = ?1",
            map(msgspec.structs.astuple, rows),
        )
        self.connection.executemany(
            "UPDATE history SET person = ?, answer = ? WHERE id = ?",
            [(row.said if row.state in WAITING else row.person, row.answer, row.id) for row in rows],
        )
        return rows

    def walk(self, walk_id: str) -> Enrolment | None:
        row = self.connection.execute("SELECT walk FROM silhouettes WHERE id = ?", [walk_id]).fetchone()
        return msgspec.msgpack.decode(row[0], type=Enrolment) if row else None

    def store_walk(self, row: Kept, walk: Enrolment) -> None:
        self.connection.execute("REPLACE INTO silhouettes VALUES (?, ?)", [row.id, msgspec.msgpack.encode(walk)])


def sample(walker: Walker) -> Walker:
    """Spread from the first to the last."""
    if len(walker) <= SAMPLE:
        return walker
    return [walker[round(place * (len(walker) - 1) / (SAMPLE - 1))] for place in range(SAMPLE)]
