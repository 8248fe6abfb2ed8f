"""Keeps an `IndexCache` current from background threads, so that no camera waits for SQLite."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from ..errors import GalleryClosedError, GalleryError
from .backfill import fill_vectors, fill_visit_vectors, list_missing_samples
from .embedder import DescribeCrop
from .index_cache import IndexCache

REFRESH_INTERVAL_SECONDS = 0.2
RETRY_INTERVAL_SECONDS = 5.0
MAX_STARTUP_CROPS = 64
"""Up to this many missing vectors are computed in `start`, so that a household is never unnamed."""
logger = logging.getLogger(__name__)


class IndexRefresher:
    def __init__(self, cache: IndexCache, describe: DescribeCrop | None = None) -> None:
        self._cache, self._describe, self._stopped = cache, describe, threading.Event()
        self._visit_backfill_due = True
        # Two threads, so that a `forget` takes effect during a long backfill.
        self._threads = [
            threading.Thread(target=self._repeat, args=arguments, name=name, daemon=True)
            for name, arguments in (
                ("index refresh", (cache.get_index, REFRESH_INTERVAL_SECONDS)),
                ("vector backfill", (self._backfill, RETRY_INTERVAL_SECONDS)),
            )
        ]

    def start(self) -> None:
        """Load the index, and start the threads."""
        if 0 < sum(map(len, list_missing_samples(self._cache))) <= MAX_STARTUP_CROPS:
            with suppress(GalleryError):  # The backfill thread retries, and reports the error.
                fill_vectors(self._cache, self._describe)
        for thread in self._threads:
            thread.start()

    def _backfill(self) -> None:
        fill_vectors(self._cache, self._describe, self._stopped.is_set)
        # Once only: two processes with different models would overwrite each other for ever.
        if self._visit_backfill_due:
            fill_visit_vectors(self._cache, self._describe, self._should_pause_visits)
            self._visit_backfill_due = self._should_pause_visits()

    def _should_pause_visits(self) -> bool:
        return self._stopped.is_set() or self._cache.pending_person_count > 0

    def _repeat(self, task: Callable[[], object], retry_interval: float) -> None:
        interval, last_error = REFRESH_INTERVAL_SECONDS, None
        while not self._stopped.wait(interval):
            try:
                task()
            except GalleryClosedError:
                return
            except Exception as error:  # The cameras continue with the last index.
                if str(error) != last_error:
                    logger.warning("Cannot update the gallery's index: %s", error)
                interval, last_error = retry_interval, str(error)
            else:
                interval, last_error = REFRESH_INTERVAL_SECONDS, None

    def close(self, timeout: float = 2.0) -> None:
        self._stopped.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(timeout)
