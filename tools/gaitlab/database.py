"""What the hub remembers, in one SQLite file in the site's folder: its tables, its settings, and erasing a person."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from gaitnode.errors import GaitError

FILE = "hub.sqlite"
VERSION = 1
PATIENCE = 60  # seconds to wait for another program's transaction
DAY = 86400

T = TypeVar("T")

# Times are seconds since 1970. `arrived` is when the site got a walk, which for a recording is long after its `time`.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS history (
    id TEXT NOT NULL UNIQUE, time REAL NOT NULL, arrived REAL NOT NULL, camera TEXT NOT NULL, site_group TEXT NOT NULL,
    person TEXT, said TEXT, likely TEXT, answer INTEGER, signed INTEGER NOT NULL, details BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS history_by_time ON history (time);
CREATE INDEX IF NOT EXISTS history_by_arrival ON history (arrived);
CREATE INDEX IF NOT EXISTS history_by_camera ON history (camera, time);
CREATE INDEX IF NOT EXISTS history_by_person ON history (person, time, camera, signed);
CREATE INDEX IF NOT EXISTS history_by_answer ON history (answer) WHERE answer IS NOT NULL;

CREATE TABLE IF NOT EXISTS kept (
    id TEXT PRIMARY KEY, time REAL NOT NULL, arrived REAL NOT NULL, camera TEXT NOT NULL, site_group TEXT NOT NULL,
    walker INTEGER NOT NULL, state TEXT NOT NULL, person TEXT, said TEXT, guess TEXT, probability REAL, answer INTEGER
);
CREATE INDEX IF NOT EXISTS kept_by_state ON kept (state);
CREATE INDEX IF NOT EXISTS kept_by_walker ON kept (walker);
CREATE TABLE IF NOT EXISTS silhouettes (id TEXT PRIMARY KEY REFERENCES kept ON DELETE CASCADE, walk BLOB NOT NULL);

CREATE TABLE IF NOT EXISTS answers (
    number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, progress TEXT NOT NULL, people TEXT NOT NULL,
    answer BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS people (site_group TEXT NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
NAME_COLUMNS = [("history", column) for column in ("person", "said", "likely")]
NAME_COLUMNS += [("kept", column) for column in ("person", "said", "guess")]
MENTIONS = "?1 IN (SELECT value FROM json_each(answers.people))"

Days = Annotated[float, msgspec.Meta(gt=0, le=36500)]


class Settings(msgspec.Struct, frozen=True):
    silhouette_days: Days = 7  # after reaching the site; a dismissed visitor's, after their last visit
    history_days: Days = 90


class Database:
    """Holds no connection between transactions, so any thread or process may use it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Writers wait for it, so keep it short."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of it reaches the disk, or none."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @property
    def settings(self) -> Settings:
        with self.reading() as connection:
            return settings_in(connection)

    def configure(self, **changes: Any) -> Settings:  # noqa: ANN401
        with self.writing() as connection:
            earlier = settings_in(connection)
            try:
                settings = msgspec.convert(msgspec.to_builtins(msgspec.structs.replace(earlier, **changes)), Settings)
            except msgspec.ValidationError as error:
                raise GaitError(f"that setting cannot be used: {error}") from error
            write_note(connection, "settings", settings)
        return settings

    def note(self, name: str, kind: type[T]) -> T | None:
        with self.reading() as connection:
            return read_note(connection, name, kind)

    def erase(self, names: Iterable[str], person_ids: Iterable[str] = ()) -> int:
        """Every walk that was taken for one of these people, surely or probably. Returns how many.

        By their ids, it also finds them under a name that they had when the hub last ran.
        """
        if not self.path.exists():
            return 0
        erased = 0
        with self.writing() as connection:
            ids = set(person_ids)
            former = {name for person, name in connection.execute("SELECT id, name FROM people") if person in ids}
            for name in {*names, *former}:
                theirs = (
                    "SELECT id FROM history WHERE person = ?1 OR (likely = ?1 AND coalesce(person, answer) IS NULL)"
                )
                walkers = f"SELECT walker FROM kept WHERE ?1 IN (person, guess) OR id IN ({theirs})"
                kept = f"SELECT id FROM kept WHERE walker IN ({walkers}) AND coalesce(person, ?1) = ?1"
                walks = connection.execute(f"{theirs} UNION {kept}", [name]).fetchall()
                connection.executemany("DELETE FROM kept WHERE id = ?", walks)
                connection.executemany("DELETE FROM history WHERE id = ?", walks)
                for table, column in NAME_COLUMNS:
                    connection.execute(f"UPDATE {table} SET {column} = NULL WHERE {column} = ?", [name])
                connection.execute(f"DELETE FROM answers WHERE {MENTIONS}", [name])
                connection.execute("DELETE FROM people WHERE name = ?", [name])
                erased += len(walks)
        return erased

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():  # SQLite would let everyone read it
                os.close(os.open(self.path, os.O_CREAT, 0o600))
            with closing(sqlite3.connect(self.path, PATIENCE, isolation_level=None)) as connection:
                connection.execute("PRAGMA secure_delete = ON")  # or erased walks would stay in the free pages
                connection.execute("PRAGMA foreign_keys = ON")
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise GaitError(f"{self.path} is from a newer gaitlab; upgrade this one")
                if not version:
                    connection.executescript(_TABLES)
                connection.execute(begin)
                yield connection
                connection.commit()
        except sqlite3.Error as error:
            raise GaitError(f"cannot use {self.path}: {error}") from error


def settings_in(connection: sqlite3.Connection) -> Settings:
    return read_note(connection, "settings", Settings) or Settings()


def read_note(connection: sqlite3.Connection, name: str, kind: type[T]) -> T | None:
    row = connection.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
    return msgspec.json.decode(row[0], type=kind) if row else None


def write_note(connection: sqlite3.Connection, name: str, value: object) -> None:
    connection.execute("REPLACE INTO notes VALUES (?, ?)", [name, msgspec.json.encode(value)])
