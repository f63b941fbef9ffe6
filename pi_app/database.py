"""Opening an SQLite file that must outlive power cuts, for the journal and the run store alike."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from pi_app.errors import UserError
from pi_app.files import unused_name

DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
log = logging.getLogger(__name__)


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=10, check_same_thread=False)
    try:
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")  # macOS needs the second.
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def connect_to_read(path: Path) -> sqlite3.Connection:
    """SQLite makes two files beside a database even to read it, which a read-only backup does not allow."""
    is_sealed = not os.access(path.parent, os.W_OK) and not path.with_name(f"{path.name}-wal").exists()
    return sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True) if is_sealed else connect(path)


def open_database(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """For the file's one writer. A damaged file is set aside, and the rows that can still be read are kept."""
    path.parent.mkdir(parents=True, exist_ok=True)
    damaged = path.with_name(f"{path.name}.salvaging")  # It keeps this name until it is done, so a kill loses nothing.
    try:
        try:
            connection = _open_whole(path, schema, version)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            _move(path, unused_name(path, "damaged") if damaged.exists() else damaged)
            connection = _open_whole(path, schema, version)
        if damaged.exists():
            kept = _salvage(damaged, connection)
            _move(damaged, aside := unused_name(path, "damaged"))
            log.warning("%s was damaged. It is now %s, and %d rows of it were kept.", path, aside.name, kept)
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path} cannot be opened: {error}. Check that its disk is writable and has room.") from None
    return connection


def check_version(connection: sqlite3.Connection, path: Path, version: int) -> None:
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found not in (0, version):
        raise UserError(f"{path} has format {found}, and this release reads format {version}. Upgrade wheelchair-rl.")


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(DAMAGE)


def _move(path: Path, target: Path) -> None:
    for suffix in "-wal", "-shm", "":
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).replace(target.with_name(target.name + suffix))


def _open_whole(path: Path, schema: str, version: int) -> sqlite3.Connection:
    connection = connect(path)
    try:
        check_version(connection, path, version)
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("damaged")
        connection.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
    except BaseException:
        connection.close()
        raise
    return connection


def _salvage(damaged: Path, fresh: sqlite3.Connection) -> int:
    kept = 0
    tables = [name for (name,) in fresh.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    with closing(sqlite3.connect(damaged)) as old, fresh:
        with suppress(sqlite3.DatabaseError):
            old.execute("PRAGMA writable_schema = ON")  # Without it, a file that was cut short is refused whole.
        for table in tables:
            for row in _readable_rows(old, table):
                with suppress(sqlite3.IntegrityError):
                    insert = f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})"
                    kept += fresh.execute(insert, row).rowcount
    return kept


def _readable_rows(damaged: sqlite3.Connection, table: str) -> Iterator[list[object]]:
    """Reads on past each bad page, by row number."""
    after, failures = 0, 0
    while failures < 2000:
        try:
            for number, *row in damaged.execute(f"SELECT rowid, * FROM {table} WHERE rowid > ?", (after,)):
                after, failures = number, 0
                yield row
            return
        except sqlite3.DatabaseError:
            after, failures = after + 1 + failures // 100, failures + 1
