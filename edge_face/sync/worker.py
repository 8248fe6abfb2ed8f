"""Synchronizes a running service's gallery from a background thread."""

import logging
import threading
import time
from contextlib import closing

from ..errors import EdgeFaceError, GalleryClosedError
from ..gallery.store import Gallery
from ..vision.tflite import TfliteModel
from .report import SyncReport
from .server import Server
from .synchronizer import Synchronizer

POLL_SECONDS = 0.5
RETRY_SECONDS = 2.0
MAX_CLOSE_SECONDS = 2.0
"""How long `close` waits for the last visits to be sent. The next start sends the rest."""
log = logging.getLogger(__name__)


class SyncWorker:
    """Its messages hold ids, not names, because they go to the system journal."""

    def __init__(self, gallery: Gallery, url: str, embedder: TfliteModel) -> None:
        self._server = Server(url)
        self._synchronizer = Synchronizer(gallery, self._server, embedder)
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._last_error: str | None = None
        self._reported_namesakes: set[tuple[str, ...]] = set()
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def _run(self) -> None:
        with closing(self._server):
            while not self._abandoned.is_set():
                is_last_round = self._closing.is_set()
                self._synchronize()
                if is_last_round:
                    return
                self._closing.wait(RETRY_SECONDS if self._last_error else POLL_SECONDS)

    def _synchronize(self) -> None:
        try:
            report = self._synchronizer.synchronize(self._abandoned.is_set)
        except GalleryClosedError:
            self._abandoned.set()
        except Exception as error:  # The cameras continue with the local gallery.
            message = str(error) if isinstance(error, EdgeFaceError) else f"{error!r}."
            if message != self._last_error and not self._abandoned.is_set():
                log.warning("%s Synchronization is retried in the background.", message)
            self._last_error = message
        else:
            if self._last_error:
                log.info("Synchronizing with %s again.", self._server.label)
            self._last_error = None
            self._log_report(report)

    def _log_report(self, report: SyncReport) -> None:
        if report.is_server_reset:
            log.warning("%s was emptied or restored, so it was refilled.", self._server.label)
        if report.damaged_samples:
            log.warning("Damaged samples were not synchronized. Run: edge-face doctor")
        namesakes = {tuple(person.uid for person in people) for people in report.namesakes}
        for uids in sorted(namesakes - self._reported_namesakes):
            log.warning(
                "Different people share one name, and are kept apart: %s. Rename one "
                "(edge-face rename ID NEW).",
                ", ".join(uids),
            )
        self._reported_namesakes = namesakes

    def close(self, deadline: float) -> None:
        """`deadline` is a `time.monotonic` value. An unreachable server is not waited for."""
        self._closing.set()
        if self._thread.is_alive() and not self._last_error:
            self._thread.join(min(deadline - time.monotonic(), MAX_CLOSE_SECONDS))
        self._abandoned.set()
