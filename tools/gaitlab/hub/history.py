"""Who walked by, when and where, as the owner's answers have corrected it."""

import csv
import io
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain

import msgspec

from gaitlab.database import MENTIONS, NAME_COLUMNS, Database
from gaitnode.event import Likely, Verdict, WalkEvent
from gaitnode.gait.walk import Direction

PAGE = 1000  # rows to a transaction, so that a slow reader never holds the hub up
CSV_COLUMNS: tuple[str, ...] = (
    "time",
    "camera",
    "identity",
    "verdict",
    "confidence",
    "stranger",
    "reason",
    "direction",
    "cadence",
)
CSV_COLUMNS += ("answered", "said", "source", "start", "id")
_COLUMNS = "id, camera, person, said, likely, answer, details"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """The fields that a walk event has too mean the same."""

    id: str
    time: datetime
    camera: str
    source: str
    start: float
    end: float
    verdict: Verdict
    identity: str | None
    confidence: float | None
    likely: Likely | None
    stranger: bool
    reason: str | None
    direction: Direction | None
    cadence: int | None
    answered: bool  # the owner has said whose walk it is
    said: str | None  # the name that the camera gave at the time

    def summary(self) -> str:
        if self.identity or self.answered:
            corrected = f" (not {self.said})" if self.said and self.said != self.identity else ""
            return (self.identity or "nobody we know") + corrected
        if self.likely:
            return f"unknown (probably {self.likely.identity})"
        return f"unclear ({self.reason})" if self.reason else "unknown" + " (a stranger)" * self.stranger


class _Details(msgspec.Struct, frozen=True, array_like=True):
    """What no query asks for. It holds no name, so erasing and renaming need not read it."""

    source: str
    start: float
    end: float
    confidence: float | None
    probability: float | None
    stranger: bool
    reason: str | None
    direction: Direction | None
    cadence: int | None


def add(connection: sqlite3.Connection, event: WalkEvent, camera: str, group: str, now: float, *, signed: bool) -> bool:
    """Whether it is new. A signed event takes the place of an unsigned one, which anybody could have sent."""
    likely, probability = (event.likely.identity, event.likely.probability) if event.likely else (None, None)
    judged = event.confidence, probability, event.stranger, event.reason
    details = _Details(event.source, event.start, event.end, *judged, event.direction, event.cadence)
    row = event.id, event.time.timestamp(), now, camera, group, event.identity, event.identity, likely, signed
    if signed:
        connection.execute("DELETE FROM history WHERE id = ? AND NOT signed AND answer IS NULL", [event.id])
    insert = "INSERT OR IGNORE INTO history VALUES (?,?,?,?,?,?,?,?,NULL,?,?)"
    return bool(connection.execute(insert, [*row, msgspec.msgpack.encode(details)]).rowcount)


def awaits_silhouettes(connection: sqlite3.Connection, walk: str) -> bool:
    query = "SELECT 1 FROM history WHERE id = ?1 AND answer IS NULL AND NOT EXISTS (SELECT 1 FROM kept WHERE id = ?1)"
    return bool(connection.execute(query, [walk]).fetchone())


def follow_renames(connection: sqlite3.Connection, group: str, person_ids: Mapping[str, str]) -> None:
    """Gives each person's walks the name that the group's gallery now has for them."""
    names = {person: name for name, person in person_ids.items()}
    earlier = dict(connection.execute("SELECT id, name FROM people WHERE site_group = ?", [group]))
    if earlier == names:
        return
    renamed = {old: names[person] for person, old in earlier.items() if names.get(person, old) != old}
    cases = "CASE {} " + "WHEN ? THEN ? " * len(renamed) + "END"  # all at once, since two may have swapped names
    for table, column in NAME_COLUMNS if renamed else ():
        chosen = f"site_group = ? AND {column} IN ({','.join('?' * len(renamed))})"
        values = [*chain(*renamed.items()), group, *renamed]
        connection.execute(f"UPDATE {table} SET {column} = {cases.format(column)} WHERE {chosen}", values)
    mention = f"UPDATE answers SET people = json_insert(people, '$[#]', ?2) WHERE {MENTIONS}"
    connection.executemany(mention, renamed.items())
    connection.execute("DELETE FROM people WHERE site_group = ?", [group])
    connection.executemany("INSERT INTO people VALUES (?, ?, ?)", [(group, *item) for item in names.items()])


def entries(
    database: Database,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    person: str | None = None,
    camera: str | None = None,
    signed: bool | None = None,
    newest_first: bool = False,
    limit: int | None = None,
) -> Iterator[Entry]:
    """They are read as they are asked for. An imported walk counts as `signed`."""
    tests = {"person = ?": person, "camera = ?": camera, "signed = ?": signed}
    tests = {test: value for test, value in tests.items() if value is not None}
    low, high = since.timestamp() if since else -1e18, until.timestamp() if until else 1e18
    beyond, order, last = ("<", "DESC", (high, 2**62)) if newest_first else (">", "ASC", (low, 0))
    query = (
        f"SELECT time, rowid, {_COLUMNS} FROM history"
        f"{' INDEXED BY history_by_person' if person is not None else ''}"
        f" WHERE {' AND '.join([*tests, 'time BETWEEN ? AND ?', f'(time, rowid) {beyond} (?, ?)'])}"
        f" ORDER BY time {order}, rowid {order} LIMIT ?"
    )
    left = float("inf") if limit is None else limit
    while left > 0:
        span = (low, last[0]) if newest_first else (last[0], high)
        with database.reading() as connection:
            rows = connection.execute(query, [*tests.values(), *span, *last, min(left, PAGE)]).fetchall()
        yield from (_entry(row[0], *row[2:]) for row in rows)
        if len(rows) < PAGE:
            return
        last, left = rows[-1][:2], left - PAGE


def entry(connection: sqlite3.Connection, walk: str) -> Entry | None:
    row = connection.execute(f"SELECT time, {_COLUMNS} FROM history WHERE id = ?", [walk]).fetchone()
    return _entry(*row) if row else None


def csv_lines(walks: Iterable[Entry]) -> Iterator[str]:
    """With a heading, and without line ends."""
    yield ",".join(CSV_COLUMNS)
    for walk in walks:
        line = io.StringIO()
        csv.writer(line).writerow(_cell(getattr(walk, column)) for column in CSV_COLUMNS)
        yield line.getvalue().removesuffix("\r\n")


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula. The apostrophe is its mark for plain text."""
    if isinstance(value, datetime):
        return value.astimezone().isoformat(timespec="seconds")
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return str(value).lower() if isinstance(value, bool) else value


def _entry(
    time: float,
    walk: str,
    camera: str,
    person: str | None,
    said: str | None,
    likely: str | None,
    answer: int | None,
    packed: bytes,
) -> Entry:
    details, answered = msgspec.msgpack.decode(packed, type=_Details), answer is not None
    return Entry(
        id=walk,
        time=datetime.fromtimestamp(time, UTC),
        camera=camera,
        source=details.source,
        start=details.start,
        end=details.end,
        verdict="known" if person else "unclear" if details.reason else "unknown",
        identity=person,
        confidence=details.confidence if person and person == said else None,
        likely=Likely(likely, details.probability or 0) if likely and not (answered or person) else None,
        stranger=not person and (answered or details.stranger),
        reason=details.reason,
        direction=details.direction,
        cadence=details.cadence,
        answered=answered,
        said=said,
    )
