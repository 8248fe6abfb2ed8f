"""Opening, migrating and copying a gallery's SQLite connection, and translating its errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import GalleryBusyError, GalleryError, GalleryStorageError
from .migrations import MIGRATIONS
from .migrations.format_1 import APPLICATION_ID

BUSY_TIMEOUT_SECONDS = 30.0


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GalleryStorageError(f"Cannot open {path}: {error.strerror}.") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 255
        message = f"Cannot use {path}: {error}."
        if code == sqlite3.SQLITE_BUSY:
            raise GalleryBusyError(f"Another process has locked {path}. Try again.") from error
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise GalleryStorageError(
                f"{message} Nothing was changed. Free some disk space and try again."
            ) from error
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise GalleryStorageError(
                f"{message} Check that it is a file, and that it and its directory are writable."
            ) from error
        raise GalleryError(
            f"{message} It is damaged, or is not a gallery: move it aside, and import a backup."
        ) from error


def connect(path: Path | None) -> sqlite3.Connection:
    """Connect to an existing file or, for None, to an anonymous temporary database."""
    uri = f"{path.absolute().as_uri()}?mode=rw" if path else ""
    connection = sqlite3.connect(
        uri, BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True, check_same_thread=False
    )
    try:
        # A rollback journal, unlike a write-ahead log, retains no deleted face.
        for pragma in "foreign_keys = on", "secure_delete = on", "synchronous = extra":
            connection.execute(f"pragma {pragma}")
    except BaseException:
        connection.close()
        raise
    return connection


def read_format_version(connection: sqlite3.Connection, path: Path) -> int:
    ((application_id, version, table_count),) = connection.execute(
        "select *, (select count(*) from sqlite_master) "
        "from pragma_application_id, pragma_user_version"
    ).fetchall()
    if application_id != APPLICATION_ID and (application_id or table_count):
        raise GalleryError(f"{path} belongs to another program. Choose another file.")
    if version > len(MIGRATIONS):
        raise GalleryError(f"{path} was written by a newer edge-face. Upgrade to open it.")
    return int(version)


def apply_migrations(connection: sqlite3.Connection, path: Path) -> None:
    """Migrate in one transaction, so that a kill leaves the old format intact."""
    connection.execute("begin immediate")
    with connection:
        for migration in MIGRATIONS[read_format_version(connection, path) :]:
            migration(connection)
        connection.execute(f"pragma user_version = {len(MIGRATIONS)}")


def open_migrated_copy(path: Path) -> sqlite3.Connection:
    """Migrate a temporary copy, and leave the file unchanged."""
    copy = connect(None)
    try:
        # The disk may be full, so a copy of up to 128 MB stays in memory.
        for pragma in "cache_size = -128000", "journal_mode = off", "secure_delete = off":
            copy.execute(f"pragma {pragma}")
        with closing(connect(path)) as source:
            source.execute("begin")
            read_format_version(source, path)
            source.backup(copy)
        apply_migrations(copy, path)
    except BaseException:
        copy.close()
        raise
    return copy
