"""Waitress's connection, with JSON errors and with what is needed to shed load."""

import json
import time
from typing import Any

from waitress.channel import HTTPChannel
from waitress.task import ErrorTask, WSGITask

from .compreface.errors import API_PREFIX, Code
from .responses import make_error_code
from .uploads import IS_CONGESTED_KEY, RECEIVED_TIME_KEY

CONGESTION_FRACTION = 0.9
"""The fraction of the connection limit from which the server counts as congested."""


class _JsonErrorTask(ErrorTask):
    """Gives the API's error format to a request that waitress rejects, such as an oversized one."""

    def execute(self) -> None:
        error = self.request.error
        message = f"{error.reason}: {error.body}."
        description: dict[str, Any] = {"error": message, "code": make_error_code(error.reason)}
        if getattr(self.request, "path", "").startswith(API_PREFIX):
            description = {"message": message, "code": Code.UNDEFINED}
        body = json.dumps(description).encode()
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.write(body)


class _TimedTask(WSGITask):
    def get_environment(self) -> dict[str, Any]:
        environment: dict[str, Any] = super().get_environment()
        environment[RECEIVED_TIME_KEY] = self.channel.received_time
        environment[IS_CONGESTED_KEY] = self.channel.is_congested()
        return environment

    def build_response_header(self) -> bytes:
        # Keep-alive connections would otherwise lock out every client in the listen backlog.
        if self.channel.is_congested():
            self.close_on_finish = True
        return bytes(super().build_response_header())


class Channel(HTTPChannel):
    task_class, error_task_class = _TimedTask, _JsonErrorTask
    received_time = 0.0

    def is_congested(self) -> bool:
        return bool(len(self._map) >= CONGESTION_FRACTION * self.adj.connection_limit)

    def received(self, data: bytes) -> bool:
        self.received_time = time.monotonic()
        return bool(super().received(data))
