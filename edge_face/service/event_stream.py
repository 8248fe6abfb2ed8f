"""A service's events, as an iterator that another thread can stop."""

import logging
import queue
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from ..outputs.base import Output
from ..tracking.events import Event, FrameResult
from .service import Service

MAX_QUEUED_EVENTS = 1000
POLL_SECONDS = 0.05
log = logging.getLogger(__name__)


class _EventQueue(Output):
    """When it is full, a video waits for the consumer, and a live camera drops the event."""

    def __init__(self) -> None:
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.may_wait: Callable[[], bool] = lambda: False

    def handle_result(self, result: FrameResult) -> None:
        for event in result.events:
            while self.events.qsize() >= MAX_QUEUED_EVENTS and self.may_wait():
                time.sleep(POLL_SECONDS)
            if self.events.qsize() < MAX_QUEUED_EVENTS:
                self.events.put(event)
            else:
                log.warning("An event was dropped, because %d are unread.", MAX_QUEUED_EVENTS)


class _ServiceThread(threading.Thread):
    """Runs the service from start to close. It holds no reference to its `EventStream`."""

    def __init__(self, service: Service, timeout: float | None, stop: threading.Event) -> None:
        super().__init__(name="watch", daemon=True)
        self.service, self._timeout, self._stop_event = service, timeout, stop
        self.error: Exception | None = None

    def _watch_for_stop(self) -> None:
        deadline = time.monotonic() + (float("inf") if self._timeout is None else self._timeout)
        while self.is_alive():
            if self._stop_event.wait(POLL_SECONDS) or time.monotonic() >= deadline:
                self.service.stop()
                return

    def run(self) -> None:
        threading.Thread(target=self._watch_for_stop, daemon=True).start()
        try:
            with self.service:
                self.service.wait()
        except Exception as error:
            self.error = error

    def close(self) -> None:
        self.service.stop()
        if self.is_alive() and self is not threading.current_thread():
            self.join()


class EventStream:
    """Opens the cameras when the first event is requested, with `for` or `async for`.

    They are released when the stream ends, is closed, or is no longer referenced.
    """

    def __init__(
        self,
        create_service: Callable[[Output], Service],
        timeout: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._queue, self._start_lock = _EventQueue(), threading.Lock()
        self.service = service = create_service(self._queue)
        self._queue.may_wait = lambda: (
            not (service.is_stopped() or any(camera.source.is_live for camera in service.cameras))
        )
        self._thread = _ServiceThread(service, timeout, stop or threading.Event())
        self._finalizer = weakref.finalize(self, self._thread.close)

    def _poll_event(self, timeout: float) -> Event | None:
        """None if no event arrives in time. Raises `StopIteration` at the end."""
        with self._start_lock:
            if self._thread.ident is None and not self.service.is_stopped():
                self._thread.start()
        was_running = self._thread.is_alive()
        with suppress(queue.Empty):
            return self._queue.events.get(was_running, timeout)
        if was_running:
            return None
        error, self._thread.error = self._thread.error, None
        raise error or StopIteration

    def __next__(self) -> Event:
        while (event := self._poll_event(POLL_SECONDS)) is None:
            pass
        return event

    async def __anext__(self) -> Event:
        import asyncio

        # Polling, unlike a read in an executor, loses no event when the task is cancelled.
        try:
            while (event := self._poll_event(0)) is None:
                await asyncio.sleep(POLL_SECONDS)
        except StopIteration:
            raise StopAsyncIteration from None
        return event

    def stop(self) -> None:
        """From any thread: end the open visits. The iteration ends after their `left` events."""
        self.service.stop()

    def close(self) -> None:
        """Stop, and wait until the cameras are released."""
        self._finalizer()

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
