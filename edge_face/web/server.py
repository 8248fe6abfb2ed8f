"""Serves the page and the APIs, on its own threads."""

import logging
import socket
import threading
from typing import Any, Self
from urllib.parse import urlsplit

from waitress import create_server, wasyncore

from ..errors import SettingsError
from ..service.service import Service
from .access_control import AccessPolicy
from .app import MAX_REQUEST_BYTES, create_app
from .channel import Channel
from .links import format_qr_code, is_reachable_from_network, list_links

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8080
THREAD_COUNT = 12
"""A browser opens 6 connections, and a request for a frame holds its thread until one arrives."""
IDLE_CONNECTION_TIMEOUT_SECONDS = 30
RECEIVE_BYTES = 256 << 10
"""Each read costs a poll of every connection, so a snapshot should need only one or two."""
STOP_TIMEOUT_SECONDS = 0.5
"""How long requests in progress have to finish."""
_waitress_log = logging.getLogger("waitress")


def parse_address(text: str) -> tuple[str, int]:
    """`HOST:PORT`, or either alone. With no host, only this machine can connect."""
    try:
        url = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text}")
        if url.netloc.lstrip(":") != text.lstrip(":") or url.username or " " in text:
            raise ValueError
        return url.hostname or DEFAULT_HOST, DEFAULT_PORT if url.port is None else url.port
    except ValueError:
        raise SettingsError(
            f"`web` must be HOST:PORT, such as 0.0.0.0:8080, not {text!r}."
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give `web` another address."
        ) from error


class WebServer:
    """Binds `address` at once, and answers requests inside its `with` block."""

    def __init__(self, service: Service, address: str = "") -> None:
        host, port = parse_address(address)
        self._policy = AccessPolicy.create(host, service.settings.web_hosts)
        app, listener = create_app(service, self._policy), _listen(host, port)
        self.urls = list_links(self._policy, listener.getsockname()[1])
        """Each link that opens the page, with the token if one is needed."""
        self.url = self.urls[0]
        _waitress_log.setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._server = create_server(
            app,
            map=self._channels,
            sockets=[listener],
            threads=THREAD_COUNT,
            max_request_body_size=MAX_REQUEST_BYTES,
            recv_bytes=RECEIVE_BYTES,
            channel_timeout=IDLE_CONNECTION_TIMEOUT_SECONDS,
            clear_untrusted_proxy_headers=False,  # The access policy detects a proxy by them.
        )
        self._server.channel_class = Channel
        self._thread = threading.Thread(target=self._serve, name="web", daemon=True)
        self._is_closed = False

    def get_qr_code(self) -> str | None:
        """`url` as text for a terminal, or None if only this machine can open it."""
        return format_qr_code(self.url) if is_reachable_from_network(self._policy) else None

    def _serve(self) -> None:
        while not self._is_closed:
            wasyncore.loop(timeout=1, use_poll=True, map=self._channels, count=1)

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        # A request that outlasts the timeout fails on its closed socket, which is no error.
        _waitress_log.setLevel(logging.CRITICAL)
        if self._thread.is_alive():
            self._server.pull_trigger()
            self._thread.join()
        self._server.task_dispatcher.shutdown(timeout=STOP_TIMEOUT_SECONDS)
        wasyncore.close_all(self._channels, ignore_all=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
