"""The gallery's file: its connection, transactions and key-value properties."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..errors import GalleryClosedError, GalleryError, GalleryStorageError
from .checksum import read_checksum
from .connection import (
    apply_migrations,
    connect,
    open_migrated_copy,
    read_format_version,
    translate_errors,
)
from .migrations import MIGRATIONS

if TYPE_CHECKING:
    from sqlite_utils import Database

_VACUUM_PENDING = "vacuum_pending"


class GalleryFile:
    """Thread-safe: a lock serializes the use of the one connection."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self._lock, self._is_closed = threading.RLock(), False
        with translate_errors(path):
            if not read_only and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            self._open()

    def _stat_file(self) -> tuple[int, ...]:
        status = self.path.stat()
        return status.st_ino, status.st_ctime_ns, status.st_size

    def _open(self, *, must_write: bool = False) -> None:
        """An old format is read from a migrated copy if the file cannot or should not change."""
        signature, connection, is_copy = self._stat_file(), connect(self.path), False
        try:
            if read_format_version(connection, self.path) < len(MIGRATIONS):
                is_copy = self._read_only or (not must_write and bool(read_checksum(connection)))
                try:
                    if not is_copy:
                        with translate_errors(self.path):
                            self.path.chmod(0o600)
                            apply_migrations(connection, self.path)
                            signature = signature[:1] + self._stat_file()[1:]
                except GalleryStorageError:
                    if must_write:
                        raise
                    is_copy = True
            if is_copy:
                connection.close()
                signature, connection = self._stat_file(), open_migrated_copy(self.path)
            connection.execute(f"pragma query_only = {is_copy or self._read_only}")
        except BaseException:
            connection.close()
            raise
        self.connection, self._signature, self._is_copy = connection, signature, is_copy

    def _reopen_if_changed(self, must_write: bool) -> None:
        """SQLite does not notice a file that `mv` or `cp` has replaced."""
        signature = self._stat_file()
        if signature == self._signature and not (must_write and self._is_copy):
            return
        if not signature[-1] and self._signature[-1]:
            # `cp` truncates its target first. Creating tables now would corrupt the restore.
            raise GalleryError(f"{self.path} is empty. It may be in the middle of a restore.")
        previous_connection = self.connection
        self._open(must_write=must_write)
        previous_connection.close()

    @contextmanager
    def _use_connection(self, *, must_write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, translate_errors(self.path):
            if self._is_closed:
                raise GalleryClosedError(f"The gallery {self.path} is closed.")
            if not self.connection.in_transaction:
                self._reopen_if_changed(must_write)
            yield self.connection

    @contextmanager
    def _run_transaction(self, is_write: bool) -> Iterator[None]:
        with self._use_connection(must_write=is_write) as connection:
            connection.execute("begin immediate" if is_write else "begin")
            try:
                if is_write:  # A modified export is a gallery from then on.
                    connection.execute("drop table if exists export")
                yield
                connection.commit()
            except BaseException:
                connection.rollback()
                raise
            with suppress(OSError):
                if is_write and (signature := self._stat_file())[0] == self._signature[0]:
                    self._signature = signature

    def write_transaction(self) -> AbstractContextManager[None]:
        """Takes the write lock first, so that writers queue. Nested ones join the outermost."""
        return nullcontext() if self.in_transaction else self._run_transaction(True)

    def read_transaction(self) -> AbstractContextManager[None]:
        """A consistent snapshot for several queries."""
        return nullcontext() if self.in_transaction else self._run_transaction(False)

    @property
    def in_transaction(self) -> bool:
        """Whether the calling thread is inside a transaction."""
        with self._lock:
            return not self._is_closed and self.connection.in_transaction

    def fetch_rows(self, query: str, *values: Any) -> list[Any]:
        with self._lock:
            if not self.in_transaction:
                with self._use_connection() as connection:
                    return connection.execute(query, values).fetchall()
            # A merge runs many small queries, so a context manager is entered only on error.
            try:
                return self.connection.execute(query, values).fetchall()
            except sqlite3.Error:
                with translate_errors(self.path):
                    raise

    def fetch_column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.fetch_rows(query, *values)]

    def fetch_value(self, query: str, *values: Any) -> Any:
        """The first column of the first row, or None if there is no row."""
        return next(iter(self.fetch_column(query, *values)), None)

    def execute(self, statement: str, *values: Any) -> sqlite3.Cursor:
        with self._lock:
            if self.in_transaction:  # The enclosing transaction translates errors.
                return self.connection.execute(statement, values)
            with self.write_transaction():
                return self.connection.execute(statement, values)

    def insert_row(self, table: str, **columns: Any) -> int:
        placeholders = ", ".join("?" * len(columns))
        statement = f"insert into {table} ({', '.join(columns)}) values ({placeholders})"
        return self.execute(statement, *columns.values()).lastrowid or 0

    def update_row(self, table: str, row_id: int, **columns: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.execute(f"update {table} set {assignments} where id = ?", *columns.values(), row_id)

    @property
    def db(self) -> "Database":
        """For ad hoc queries. Imported on use: it would take a sixth of the start-up time."""
        from sqlite_utils import Database

        with self._use_connection() as connection:
            return Database(connection, execute_plugins=False, recursive_triggers=False)

    def get_property(self, key: str, default: Any = None) -> Any:
        """A JSON value that is local to this file: it is neither exported nor synchronized."""
        value = self.fetch_value("select value from properties where key = ?", key)
        return default if value is None else json.loads(value)

    def set_property(self, key: str, value: Any) -> None:
        self.execute("replace into properties values (?, ?)", key, json.dumps(value))

    def is_export(self) -> bool:
        with self._use_connection() as connection:
            return read_checksum(connection) is not None

    def request_vacuum(self) -> None:
        """Deleting zeroes a row, but a page that was once split can still hold a copy of it."""
        self.set_property(_VACUUM_PENDING, True)

    def vacuum_if_requested(self) -> None:
        """Rewrite the file. Inside a transaction this does nothing, and the request remains."""
        with self._lock:
            if self.in_transaction or not self.get_property(_VACUUM_PENDING):
                return
            try:
                self.fetch_rows("vacuum")
                self.set_property(_VACUUM_PENDING, False)
            except GalleryError as error:
                raise GalleryStorageError(
                    f"The data is removed, but traces may remain: {self.path} could not be "
                    f"rewritten ({error.__cause__}). Later, run: sqlite-utils vacuum {self.path}"
                ) from error

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
