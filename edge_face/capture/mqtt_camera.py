"""A camera that is an MQTT topic, on which a doorbell or Frigate publishes image files."""

import os
import threading
from collections import deque
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from ..errors import CameraError, MediaError
from .frame import CAMERA_TIMEOUT, POLL_INTERVAL, CaptureSettings, Frame
from .photos import MAX_UPLOAD_BYTES
from .redaction import make_connection_error, redact_credentials
from .snapshots import SnapshotDecoder

PASSWORD_VARIABLE = "EDGE_FACE_MQTT_PASSWORD"
DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_SECONDS = 15
MAX_QUEUED_IMAGES = 16
"""The oldest are dropped beyond this count, or beyond `MAX_UPLOAD_BYTES` in total."""


class MqttCamera:
    is_continuous = False

    def __init__(self, address: str, settings: CaptureSettings) -> None:
        self._label = redact_credentials(address)
        self._decoder = SnapshotDecoder(self._label)
        self._condition = threading.Condition()
        self._payloads: deque[bytes] = deque(maxlen=MAX_QUEUED_IMAGES)
        self._is_subscribed, self._failure = False, ""
        self._client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._client.on_connect, self._client.on_message = self._on_connect, self._on_message
        self._client.on_subscribe = self._on_subscribe
        self._client.on_disconnect = lambda *_: self._set_failure("the connection was closed")
        try:
            self._connect_client(address, settings)
        except (OSError, ValueError) as error:
            raise make_connection_error(address, error) from None
        self._client.loop_start()
        with self._condition:
            self._condition.wait_for(lambda: self._is_subscribed or self._failure, CAMERA_TIMEOUT)
        if not self._is_subscribed:
            self._set_failure(f"the broker did not respond within {CAMERA_TIMEOUT:g} s")

    def _connect_client(self, address: str, settings: CaptureSettings) -> None:
        parts = urlsplit(address, allow_fragments=False)  # A topic can end in the wildcard #.
        self._topic = unquote(parts.path[1:])
        if not self._topic or not parts.hostname:
            raise CameraError(f"Camera {self._label} must be mqtt://[USER@]HOST[:PORT]/TOPIC.")
        if parts.username:
            password = unquote(parts.password or "") or os.environ.get(PASSWORD_VARIABLE)
            self._client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            self._client.tls_set(str(settings.ca_file) if settings.ca_file else None)
        port = parts.port or DEFAULT_PORTS[parts.scheme]
        self._client.connect(parts.hostname, port, KEEPALIVE_SECONDS)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, code: Any, _: Any) -> None:
        if code.is_failure:
            self._set_failure(f"{code}; check the user and {PASSWORD_VARIABLE}")
            return
        try:
            client.subscribe(self._topic)
        except ValueError:
            self._set_failure("the topic is not a valid filter")

    def _on_subscribe(self, _client: Client, _data: Any, _id: int, codes: Any, _: Any) -> None:
        if codes[0].is_failure:
            self._set_failure("the broker refused the subscription")
        with self._condition:
            self._is_subscribed = True
            self._condition.notify_all()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # The retained image can be days old, and would announce someone who is not there.
        if message.retain or not message.payload:
            return
        with self._condition:
            self._payloads.append(bytes(message.payload))
            while len(self._payloads) > 1 and sum(map(len, self._payloads)) > MAX_UPLOAD_BYTES:
                self._payloads.popleft()
            self._condition.notify_all()

    def _set_failure(self, reason: str) -> None:
        with self._condition:
            self._failure = self._failure or reason
            self._condition.notify_all()

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame | None:
        with self._condition:
            self._condition.wait_for(lambda: self._payloads or self._failure, POLL_INTERVAL)
            payload = self._payloads.popleft() if self._payloads else None
        if payload is None:
            if self._failure:
                raise CameraError(f"No frame from {self._label} ({self._failure}).")
            return None
        try:
            return self._decoder.decode_snapshot(payload)
        except MediaError as error:
            self._decoder.warn_once(error)
            return None

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
