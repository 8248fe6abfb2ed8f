"""Serving a camera's frames to another process, because only one process can open the camera.

The address is a Linux abstract socket, which leaves no file behind and has no permissions, so each
side checks that its peer belongs to the same user.
"""

import hashlib
import os
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

import numpy as np

from ..arrays import Array
from ..errors import CameraError
from .frame import CAMERA_TIMEOUT, Frame, Source
from .live import LiveSource

_SHAPE = struct.Struct("<III")
_CREDENTIALS = struct.Struct("3i")


def _get_address(key: str) -> str:
    return f"\0edge-face/{os.getuid()}/{hashlib.sha256(os.fsencode(key)).hexdigest()}"


def _is_same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return bool(_CREDENTIALS.unpack(credentials)[1] == os.getuid())


def _connect_to_server(key: str) -> Connection | None:
    with socket.socket(socket.AF_UNIX) as peer:
        peer.settimeout(CAMERA_TIMEOUT)
        if peer.connect_ex(_get_address(key)) or not _is_same_user(peer):
            return None
        peer.settimeout(None)
        return Connection(peer.detach())


class FrameServer:
    """Answers each request with `get_image()`. It is inactive if `key` is already served."""

    def __init__(self, key: str, get_image: Callable[[], Array]) -> None:
        self._get_image, self._is_closed = get_image, False
        self._listener = socket.socket(socket.AF_UNIX)
        with suppress(OSError):
            self._listener.bind(_get_address(key))
            self._listener.listen()
            threading.Thread(target=self._accept_clients, name="frame-server", daemon=True).start()

    def _accept_clients(self) -> None:
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as peer:
                    if _is_same_user(peer):
                        peer.settimeout(None)
                        serve = partial(self._serve_client, Connection(peer.detach()))
                        threading.Thread(target=serve, name="frame-server", daemon=True).start()

    def _serve_client(self, connection: Connection) -> None:
        with connection, suppress(OSError, EOFError, CameraError):
            while connection.poll(CAMERA_TIMEOUT) and not self._is_closed:
                connection.recv_bytes(maxlength=0)
                image = self._get_image()
                connection.send_bytes(_SHAPE.pack(*image.shape))
                connection.send_bytes(image.tobytes())

    def close(self) -> None:
        self._is_closed = True
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # Interrupts `accept`.
        self._listener.close()


class FrameClient:
    is_continuous = True

    def __init__(self, key: str) -> None:
        if (connection := _connect_to_server(key)) is None:
            raise CameraError("The `edge-face run` that had the camera has stopped.")
        self._connection, self._index = connection, -1

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame:
        try:
            self._connection.send_bytes(b"")
            if not self._connection.poll(CAMERA_TIMEOUT):
                raise TimeoutError
            shape = _SHAPE.unpack(self._connection.recv_bytes())
            image = np.frombuffer(self._connection.recv_bytes(), np.uint8).reshape(shape)
        except (OSError, EOFError, struct.error, ValueError) as error:
            raise CameraError("The `edge-face run` that has the camera sends no frames.") from error
        self._index += 1
        return Frame.from_image(self._index, time.monotonic(), image)

    def close(self) -> None:
        self._connection.close()


def is_served(key: str) -> bool:
    if connection := _connect_to_server(key):
        connection.close()
    return connection is not None


def open_served_camera(key: str) -> Source:
    """Open the camera that another process serves under `key`. Its frames are already upright."""
    return LiveSource(partial(FrameClient, key), "of the running service").connect()
