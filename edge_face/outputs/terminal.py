"""Events on standard output, as text or as JSON Lines."""

import json
import os
import select
import threading
from collections import Counter
from typing import Any

from ..text import escape_control_characters
from ..tracking.events import FrameResult
from .base import Output

STDOUT_DESCRIPTOR = 1


def _describe_visitor(event: dict[str, Any]) -> str:
    kind, reason = event["event"], event.get("reason")
    if event["name"]:
        return event["name"]
    if kind == "recognized" or (kind == "left" and event.get("is_name_hidden")):
        return "an enrolled person"
    if "spoof" in (kind, reason):
        return "a photo or screen"
    if kind == "unknown" or (kind == "left" and reason in (None, "no_match")):
        return "a stranger"
    return "someone"


def describe_event(event: dict[str, Any], show_camera: bool = False) -> str:
    """One line of text from an event's JSON object."""
    kind = event["event"]
    action = {"left": "left", "inconclusive": "was not seen well enough"}.get(kind, "is here")
    detail = ""
    if kind == "recognized":
        detail = f" (score {event['score']:.2f})"
    elif kind != "left" and event.get("reason"):
        detail = f" (reason: {event['reason']})"
    camera = f"{event['camera']}, " if show_camera else ""
    return escape_control_characters(
        f"{event['time'][11:19]}  {camera}visit {event['track']}: "
        f"{_describe_visitor(event)} {action}{detail}"
    )


def is_stdout_journal() -> bool:
    """Whether systemd has connected standard output to the journal."""
    status = os.fstat(STDOUT_DESCRIPTOR)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"


class Terminal(Output):
    """Shared by all cameras. `handle_result` raises `BrokenPipeError` once the reader has gone.

    `print_names=None` omits names from the system journal, where `forget` cannot erase them.
    """

    def __init__(
        self,
        as_json: bool,
        every_frame: bool,
        print_names: bool | None = None,
        show_camera: bool = False,
    ) -> None:
        self._as_json, self._print_frames = as_json, as_json and every_frame
        self._print_names = not is_stdout_journal() if print_names is None else print_names
        self._show_camera, self._lock = show_camera, threading.Lock()
        self.counts: Counter[str] = Counter()
        """The number of `frames`, and of each kind of event."""
        self._poller = select.poll()
        self._poller.register(STDOUT_DESCRIPTOR, 0)

    def handle_result(self, result: FrameResult) -> None:
        with self._lock:
            self.counts["frames"] += result.frame is not None
            self.counts.update(event.event for event in result.events)
            if self._print_frames and result.frame and result.is_processed:
                faces = [{"box": face.box} for face in result.faces]
                line = {"event": "frame", "camera": result.camera, "frame": result.frame.index}
                print(json.dumps(line | {"faces": faces}), flush=True)
            for event in result.events:
                self._print_event(event.to_json())
            if self._poller.poll(0):  # Detects the end of `| head` before the next event.
                raise BrokenPipeError

    def _print_event(self, event: dict[str, Any]) -> None:
        if event["name"] and not self._print_names:
            event |= {"name": None, "is_name_hidden": True}
        line = json.dumps(event) if self._as_json else describe_event(event, self._show_camera)
        print(line, flush=True)
