"""Opening an SQLite file that must outlive power cuts, for the journal and the run store alike."""

import logging
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from pi_app.errors import UserError

DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
log = logging.getLogger(__name__)


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=10, check_same_thread=False)
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def open_database(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """For the file's one writer. A damaged file is set aside, and the rows that can still be read are kept."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return _open_whole(path, schema, version)
    except sqlite3.DatabaseError as error:
        if not getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(DAMAGE):
            raise UserError(
                f"{path} cannot be opened: {error}. Check that its disk is writable and has room."
            ) from None
    aside = next(p for n in count(1) if not (p := path.with_name(f"{path.name}.damaged-{n}")).exists())
    for suffix in "-wal", "-shm", "":
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(aside.with_name(aside.name + suffix))
    connection = _open_whole(path, schema, version)
    log.warning(
        "%s was damaged. It is now %s, and %d rows of it were kept.", path, aside.name, _salvage(aside, connection)
    )
    return connection


def check_version(connection: sqlite3.Connection, path: Path, version: int) -> None:
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found not in (0, version):
        raise UserError(f"{path} has format {found}, and this release reads format {version}. Upgrade wheelchair-rl.")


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
    """Read on past each bad page, by row number."""
    kept = 0
    tables = [name for (name,) in fresh.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    with closing(sqlite3.connect(damaged)) as old, fresh:
        with suppress(sqlite3.DatabaseError):
            old.execute("PRAGMA writable_schema = ON")  # Without it, a file that was cut short is refused whole.
        for table in tables:
            after, failures = 0, 0
            while failures < 2000:
                try:
                    for after, *row in old.execute(f"SELECT rowid, * FROM {table} WHERE rowid > ?", (after,)):  # noqa: B020, B007
                        kept += fresh.execute(
                            f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row
                        ).rowcount
                        failures = 0
                    break
                except sqlite3.DatabaseError:
                    after, failures = after + 1 + failures // 100, failures + 1
    return kept
