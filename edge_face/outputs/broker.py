"""An MQTT broker's address, and one blocking connection to it."""

import os
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from ..errors import OutputError, SettingsError

PASSWORD_VARIABLE = "EDGE_FACE_MQTT_PASSWORD"
DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_SECONDS = 30
RESPONSE_TIMEOUT_SECONDS = 15
MAX_UNACKNOWLEDGED_COUNT = 500
"""MQTT has only 65,535 message ids, and a large gallery publishes two messages a person."""


class Broker:
    """The password comes from the environment, else `address`, else `default_password`."""

    def __init__(
        self, address: str, ca_file: Path | None = None, default_password: str | None = None
    ) -> None:
        try:
            url = urlsplit(address)
            default_port = DEFAULT_PORTS[url.scheme]
            if not url.hostname or url.path.strip("/") or url.query or url.fragment:
                raise ValueError
            self.host, self.port = url.hostname, url.port or default_port
            self.host.encode("idna")
        except (ValueError, KeyError):
            raise SettingsError(
                "mqtt must be mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS. Put the password in "
                f"{PASSWORD_VARIABLE}."
            ) from None
        self._use_tls, self._username = url.scheme == "mqtts", unquote(url.username or "")
        if ca_file and not self._use_tls:
            raise SettingsError("mqtt_ca needs an mqtts:// address.")
        self.ca_file = ca_file and ca_file.absolute()
        self.password = (
            os.environ.get(PASSWORD_VARIABLE) or unquote(url.password or "") or default_password
        )
        self.label = url.netloc.rpartition("@")[2]
        user = f"{quote(self._username, safe='')}@" if self._username else ""
        self.public_address = f"{url.scheme}://{user}{self.label}"
        self.create_client()  # Reports an unreadable ca_file at start-up.

    def create_client(self) -> Client:
        # Paho would resend unacknowledged events on reconnection, before anyone has subscribed.
        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if self._username:
            client.username_pw_set(self._username, self.password)
        if self._use_tls:
            try:
                client.tls_set(str(self.ca_file) if self.ca_file else None)
            except OSError as error:
                raise SettingsError(
                    f"Cannot read a certificate from mqtt_ca {self.ca_file}."
                ) from error
        return client


class BrokerConnection:
    """Methods raise `OutputError` once the connection has failed; it never reconnects.

    `on_change` is called on the network thread after each message, and on disconnection.
    """

    def __init__(
        self,
        broker: Broker,
        will: tuple[str, str] | None = None,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._label, self._on_change = broker.label, on_change
        self._condition, self._failure = threading.Condition(), ""
        self._pending_count = 1  # The CONNECT packet.
        self._received: dict[str, str] = {}
        self._client = client = broker.create_client()
        client.on_connect, client.on_message = self._handle_connect, self._handle_message
        client.on_publish = client.on_subscribe = client.on_unsubscribe = self._handle_ack
        client.on_disconnect = lambda *_: self._fail("closed the connection")
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            client.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
        except OSError as error:
            cause = error.strerror or error
            raise OutputError(f"Cannot connect to the broker {self._label} ({cause}).") from error
        # Without this, an event that follows an unacknowledged packet waits up to 40 ms.
        cast(socket.socket, client.socket()).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.loop_start()
        try:
            self.flush()
        except OutputError:
            self.close()
            raise

    def _handle_connect(self, _client: Client, _data: Any, _flags: Any, code: Any, _: Any) -> None:
        if code.is_failure:
            self._fail(f"refused the connection ({code}); check the user and {PASSWORD_VARIABLE}")
        self._handle_ack()

    def _handle_ack(self, *_: Any) -> None:
        with self._condition:
            self._pending_count -= 1
            self._condition.notify_all()

    def _handle_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        with self._condition:
            self._received[message.topic] = message.payload.decode(errors="replace")
        self._on_change()

    def _fail(self, failure: str) -> None:
        with self._condition:
            self._failure = self._failure or failure
            self._condition.notify_all()
        self._on_change()

    def _expect_ack(self) -> None:
        with self._condition:
            self._pending_count += 1

    def flush(self) -> None:
        """Wait until the broker has acknowledged every packet."""
        with self._condition:
            while self._pending_count > 0 and not self._failure:
                if not self._condition.wait(RESPONSE_TIMEOUT_SECONDS):
                    self._failure = f"did not respond within {RESPONSE_TIMEOUT_SECONDS} s"
            if self._failure:
                raise OutputError(f"The broker {self._label} {self._failure}.")

    def subscribe(self, topic_filters: Sequence[str]) -> None:
        self._expect_ack()
        self._client.subscribe([(topic_filter, 0) for topic_filter in topic_filters])
        self.flush()

    def take_messages(self) -> dict[str, str]:
        """The last payload of each topic that was received since the previous call."""
        with self._condition:
            received, self._received = self._received, {}
        return received

    def read_retained(self, topic_filters: Sequence[str]) -> dict[str, str]:
        # MQTT does not mark the last retained message, but they all precede the UNSUBACK.
        self.subscribe(topic_filters)
        self._expect_ack()
        self._client.unsubscribe(list(topic_filters))
        self.flush()
        # Another client may delete a topic meanwhile, which arrives as an empty payload.
        return {topic: payload for topic, payload in self.take_messages().items() if payload}

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> None:
        self._expect_ack()
        self._client.publish(topic, payload, qos=1, retain=retain)
        if self._pending_count >= MAX_UNACKNOWLEDGED_COUNT:
            self.flush()

    def publish_retained(self, payloads: Mapping[str, str]) -> None:
        """An empty payload deletes the topic's retained message."""
        for topic, payload in payloads.items():
            self.publish(topic, payload, retain=True)
        self.flush()

    def close(self) -> None:
        self._client.disconnect()
        # The client's callbacks refer to `self`. In a cycle, its sockets would await the collector.
        del self._client
