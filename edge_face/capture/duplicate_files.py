"""Finds the files that have identical bytes."""

import hashlib
import os
from collections import Counter, defaultdict
from contextlib import suppress


def _get_size(path: str) -> int | None:
    """None unless it is a regular file, since a pipe can be read only once."""
    return os.path.getsize(path) if os.path.isfile(path) else None


def group_identical_files(paths: list[str]) -> list[list[str]]:
    """In order of first occurrence. Only files that share their size are read."""
    sizes = [_get_size(path) for path in paths]
    size_counts = Counter(sizes)
    groups: dict[int | bytes, list[str]] = defaultdict(list)
    for index, (path, size) in enumerate(zip(paths, sizes, strict=True)):
        key: int | bytes = index
        if size and size_counts[size] > 1:
            with suppress(OSError), open(path, "rb") as file:
                key = hashlib.file_digest(file, "sha256").digest()
        groups[key].append(path)
    return list(groups.values())
