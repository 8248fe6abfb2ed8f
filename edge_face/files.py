"""Atomic writes, and suppression of a file descriptor's output."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a temporary path with the same name. It replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".edge-face-", dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        temporary_path.touch(mode)
        yield temporary_path
        with temporary_path.open("rb") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)


@contextmanager
def suppress_output(descriptor: int) -> Iterator[None]:
    """Discard what is written to standard output (1) or error (2), even by C++."""
    stream = sys.stdout if descriptor == 1 else sys.stderr
    stream.flush()
    saved_descriptor = os.dup(descriptor)
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), descriptor)
        yield
    finally:
        stream.flush()
        os.dup2(saved_descriptor, descriptor)
        os.close(saved_descriptor)
