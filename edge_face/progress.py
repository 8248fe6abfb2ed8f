"""A progress bar on standard error, for work that takes more than a second."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track_progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(items, label, total, leave=False, delay=1)
    return bar
