"""Hands each new index to the cameras, after the outputs have learnt of its people."""

import threading
from contextlib import suppress

from ..errors import GalleryError
from ..gallery.index_cache import IndexCache
from ..gallery.matching import Index
from ..outputs.base import Output

POLL_SECONDS = 0.1


class IndexPublisher:
    """An output therefore never receives an event about a person whom it does not know."""

    def __init__(self, cache: IndexCache, outputs: list[Output], stop: threading.Event) -> None:
        self._cache, self._outputs, self._stop = cache, outputs, stop
        self._index = self._publish_people()
        threading.Thread(target=self._run, name="index publisher", daemon=True).start()

    def get_index(self) -> Index:
        """Runs no SQL and takes no lock."""
        return self._index

    def _publish_people(self) -> Index:
        index = self._cache.current
        # With 10,000 people the list is costly, and only some outputs use it.
        if outputs := [o for o in self._outputs if type(o).set_people is not Output.set_people]:
            people = self._cache.gallery.people()
            for output in outputs:
                output.set_people(people)
        return index

    def _run(self) -> None:
        while not self._stop.wait(POLL_SECONDS):
            if self._cache.current is not self._index:
                with suppress(GalleryError):  # The index refresher reports a failing gallery.
                    self._index = self._publish_people()
