"""Writing an export so that a kill leaves no partial copy of the faces on the disk."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .connection import apply_migrations, connect, translate_errors
from .store import Gallery


class UnlinkedGallery(Gallery):
    """An empty gallery whose file has no directory entry, and vanishes with the process."""

    def __init__(self, destination: Path) -> None:
        self._directory = destination.parent
        super().__init__(destination, read_only=True)

    def _open(self, *, must_write: bool = False) -> None:
        # SQLite needs a name to open a file, but not afterwards if it keeps no journal.
        with tempfile.NamedTemporaryFile(dir=self._directory) as named_file:
            self.content: BinaryIO = os.fdopen(os.dup(named_file.fileno()), "rb")
            self.connection: sqlite3.Connection = connect(Path(named_file.name))
            for pragma in "journal_mode = off", "synchronous = off":
                self.connection.execute(f"pragma {pragma}")
        apply_migrations(self.connection, self.path)
        self._signature, self._is_copy = self._stat_file(), False

    def _stat_file(self) -> tuple[int, ...]:
        return 0, 0, 0

    def close(self) -> None:
        super().close()
        self.content.close()


def _copy_to_disk(content: BinaryIO, descriptor: int) -> None:
    with os.fdopen(descriptor, "wb", closefd=False) as file:
        shutil.copyfileobj(content, file)
    os.fsync(descriptor)


def _publish_file(content: BinaryIO, path: Path) -> None:
    """Atomically replace `path`. The copy gets a name only once it is complete."""
    # The name is fixed and visible, so that the next export removes a leftover.
    partial_path = path.with_name(f"{path.name}.partial")
    partial_path.unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        try:
            flags = getattr(os, "O_TMPFILE", 0) | os.O_WRONLY
            descriptor, is_unnamed = os.open(path.parent, flags, 0o600), True
        except OSError:  # FAT, as on a USB stick, has no unnamed files.
            flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY
            descriptor, is_unnamed = os.open(partial_path, flags, 0o600), False
        try:
            _copy_to_disk(content, descriptor)
            if is_unnamed:
                os.link(f"/proc/self/fd/{descriptor}", partial_path.name, dst_dir_fd=directory)
        finally:
            os.close(descriptor)
        partial_path.replace(path)
        with suppress(OSError):  # Some network file systems cannot sync a directory.
            os.fsync(directory)
    finally:
        os.close(directory)
        partial_path.unlink(missing_ok=True)


@contextmanager
def create_export_file(path: Path) -> Iterator[Gallery]:
    """Yield an empty gallery, which replaces `path` if the block succeeds."""
    with translate_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with UnlinkedGallery(path) as export:
            yield export
            _publish_file(export.content, path)
