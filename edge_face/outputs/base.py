"""The interface between the service and its outputs."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ..tracking.events import FrameResult


class EnrolledPerson(Protocol):
    @property
    def id(self) -> int:
        """Equal to `Event.person_id`."""

    @property
    def name(self) -> str: ...

    @property
    def entity_key(self) -> str:
        """The person's part of a Home Assistant id, which no rename or merge changes."""


class Output:
    """Each method does nothing unless it is overridden, and may be called from any thread."""

    def handle_result(self, result: FrameResult) -> None:
        """Called on the camera's thread, after the result's events are in the visit log."""

    def set_online(self, is_online: bool) -> None:
        """Called when the camera stops or resumes delivering frames."""

    def set_people(self, people: Sequence[EnrolledPerson]) -> None:
        """Called at start-up, and whenever the gallery changes."""

    def drain(self, stop: threading.Event) -> None:
        """After the last video has ended, wait for queued events, or until `stop` is set."""

    def close(self, deadline: float) -> None:
        """Finish by `deadline`, on `time.monotonic`. Raises `OutputError` if data was lost."""
