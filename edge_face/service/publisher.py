"""Passes one camera's results to its outputs, each event only after it has been persisted."""

import time
from collections import deque
from dataclasses import replace

from ..outputs.base import Output
from ..tracking.events import Event, FrameResult
from .visit_writer import PendingWrite, VisitWriter

MAX_PUBLISH_DELAY_SECONDS = 5.0
"""An event is published after this long even if a locked gallery has kept it out of the log."""
LIVE_WAIT_SECONDS = 0.03
"""How long a live camera waits for a write. A slower write's event goes out with a later frame."""
FLUSH_WAIT_SECONDS = 0.5


class Publisher:
    def __init__(self, outputs: list[Output], writer: VisitWriter | None, is_live: bool) -> None:
        self.outputs, self._writer, self._is_live = outputs, writer, is_live
        self._unpublished: deque[tuple[PendingWrite, float]] = deque()
        """Each write, with the `time.monotonic()` at which its event is published regardless."""

    def publish_result(self, result: FrameResult) -> None:
        if self._writer and (result.events or self._unpublished):
            deadline = time.monotonic() + MAX_PUBLISH_DELAY_SECONDS
            self._unpublished.extend((self._writer.submit(e), deadline) for e in result.events)
            # A video waits, so that its output does not depend on the speed of the card.
            timeout = LIVE_WAIT_SECONDS if self._is_live else MAX_PUBLISH_DELAY_SECONDS
            result = replace(result, events=self._take_settled(timeout if result.events else 0))
        self._call_outputs(result)

    def flush(self, last_result: FrameResult) -> None:
        """Publish the events that are still waiting, when the camera stops."""
        events = self._take_settled(FLUSH_WAIT_SECONDS)
        events += [write.event for write, _ in self._unpublished]
        self._unpublished.clear()
        if events:
            self._call_outputs(replace(last_result, events=events))

    def _take_settled(self, timeout: float) -> list[Event]:
        events = []
        if self._unpublished:
            self._unpublished[-1][0].is_settled.wait(timeout)
        while self._unpublished:
            write, deadline = self._unpublished[0]
            if not write.is_settled.is_set() and time.monotonic() < deadline:
                break
            events.append(self._unpublished.popleft()[0].event)
        return events

    def _call_outputs(self, result: FrameResult) -> None:
        for output in self.outputs:
            output.handle_result(result)
