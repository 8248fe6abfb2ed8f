"""The bounded queue between a camera's thread and a slow consumer."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

MAX_QUEUE_LENGTH = 1000
POLL_SECONDS = 0.02
Item = TypeVar("Item")
log = logging.getLogger(__name__)


class EventQueue(Generic[Item]):
    """A FIFO that drops its oldest item when full. An item counts until it is acknowledged."""

    def __init__(self, label: str) -> None:
        self._label, self._lock = label, threading.Lock()
        self._items: deque[Item] = deque()
        self._current: Item | None = None
        self._is_overflowing = False
        self.dropped_count = 0

    def __len__(self) -> int:
        with self._lock:
            return len(self._items) + (self._current is not None)

    def put(self, item: Item) -> None:
        with self._lock:
            self._items.append(item)
            if len(self._items) <= MAX_QUEUE_LENGTH:
                return
            self._items.popleft()
            self.dropped_count += 1
            was_overflowing, self._is_overflowing = self._is_overflowing, True
        if not was_overflowing:
            log.warning(
                "%s: more than %d events are queued, so the oldest are being dropped.",
                self._label,
                MAX_QUEUE_LENGTH,
            )

    def peek(self) -> Item | None:
        """The oldest item. Every call returns the same one until `acknowledge`."""
        with self._lock:
            if self._current is None and self._items:
                self._current = self._items.popleft()
            return self._current

    def acknowledge(self) -> None:
        with self._lock:
            self._current = None
            self._is_overflowing &= bool(self._items)

    def replace_items(self, transform: Callable[[Item], Item]) -> None:
        with self._lock:
            self._items = deque(map(transform, self._items))
            if self._current is not None:
                self._current = transform(self._current)
