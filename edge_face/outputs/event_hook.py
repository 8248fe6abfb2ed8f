"""Runs a program for each event, one at a time, with the event's JSON on standard input."""

import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import OutputError, SettingsError
from ..tracking.events import FrameResult
from .base import Output
from .cooldown import Cooldown
from .event_queue import POLL_SECONDS, EventQueue
from .notification import Notification

TIMEOUT_SECONDS = 30
KILL_TIMEOUT_SECONDS = 1
PRIVATE_VARIABLES = {"EDGE_FACE_MQTT_PASSWORD", "PGPASSWORD", "NOTIFY_SOCKET", "EDGE_FACE_IMAGE"}
RAM_DIRECTORY = "/dev/shm"
"""Keeps the visit's image off the SD card."""
STDERR_DESCRIPTOR = 2
log = logging.getLogger(__name__)


def _parse_command(command: str) -> list[str]:
    try:
        program, *arguments = shlex.split(command)
    except ValueError as error:
        raise SettingsError("on_event needs a program, with its quotes closed.") from error
    if not (executable := shutil.which(os.path.expanduser(program))):
        raise SettingsError(f"on_event: {program} is not a program, or is not executable.")
    return [os.path.abspath(executable), *arguments]


class EventHook(Output):
    """Shared by all cameras. With `create_cooldown`, each camera's repeats are skipped."""

    def __init__(self, command: str, create_cooldown: Callable[[], Cooldown] | None = None) -> None:
        self._argv = _parse_command(command)
        self._cooldowns = defaultdict[str, Cooldown](create_cooldown) if create_cooldown else None
        self._queue = EventQueue[Notification]("on_event")
        self._wake, self._process_lock = threading.Event(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed, self._failure_count = False, 0
        self._thread = threading.Thread(target=self._run, name="on_event", daemon=True)
        self._thread.start()

    def handle_result(self, result: FrameResult) -> None:
        events = result.events
        if self._cooldowns is not None:
            events = self._cooldowns[result.camera].select_events(result)
        for event in events:
            self._queue.put(Notification.from_event(event, with_image=True))
            self._wake.set()

    def _run(self) -> None:
        while not self._is_closed:
            if (notification := self._queue.peek()) is None:
                self._wake.wait()
                self._wake.clear()
                continue
            try:
                self._deliver(notification)
            except (OSError, OutputError) as error:
                self._failure_count += 1
                event = notification.event
                log.warning("on_event, `%s` of visit %s: %s", event.event, event.visit_id, error)
            self._queue.acknowledge()

    def _deliver(self, notification: Notification) -> None:
        event = notification.event
        environment = {key: os.environ[key] for key in os.environ.keys() - PRIVATE_VARIABLES}
        environment["EDGE_FACE_VISIT_ID"] = event.visit_id
        with ExitStack() as stack:
            if notification.image:
                parent = RAM_DIRECTORY if os.access(RAM_DIRECTORY, os.W_OK) else None
                directory = tempfile.TemporaryDirectory(prefix="edge-face-", dir=parent)
                image_path = Path(stack.enter_context(directory), f"{event.visit_id}.jpg")
                image_path.write_bytes(notification.image)
                environment["EDGE_FACE_IMAGE"] = str(image_path)
            status = self._run_program(json.dumps(event.to_json()) + "\n", environment)
        if status:
            log.warning("on_event: the program exited with status %d.", status)

    def _run_program(self, line: str, environment: dict[str, str]) -> int:
        with self._process_lock:
            if self._is_closed:
                raise OutputError("the service stopped before the program started.")
            # Standard output is reserved for events. A session lets one signal reach all children.
            process = self._process = subprocess.Popen(
                self._argv,
                stdin=subprocess.PIPE,
                stdout=STDERR_DESCRIPTOR,
                env=environment,
                start_new_session=True,
            )
        with process:
            try:
                process.communicate(line.encode(), TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                self._kill_process_group()
                raise OutputError(f"the program was killed after {TIMEOUT_SECONDS} s.") from None
        if self._is_closed and process.returncode == -signal.SIGKILL:
            raise OutputError("the program was killed, because the service stopped.")
        return process.returncode

    def _kill_process_group(self) -> None:
        with self._process_lock, suppress(ProcessLookupError, PermissionError):
            if self._process and self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)

    def drain(self, stop: threading.Event) -> None:
        while self._queue and not stop.wait(POLL_SECONDS):
            pass

    def close(self, deadline: float) -> None:
        try:
            while self._queue and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
        finally:
            self._is_closed = True
            self._kill_process_group()
            self._wake.set()
            self._thread.join(KILL_TIMEOUT_SECONDS)
        if lost_count := len(self._queue) + self._queue.dropped_count + self._failure_count:
            raise OutputError(f"on_event: the program did not complete for {lost_count} events.")
