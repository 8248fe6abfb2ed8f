"""A real Mosquitto broker on loopback."""

import json
import os
import shutil
import subprocess
from contextlib import closing

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_face.outputs.broker import Broker, BrokerConnection

from .support import find_free_port, is_listening, wait_until


class Mosquitto:
    """The broker, and a subscriber that appends each (topic, payload) to `messages`."""

    def __init__(self, directory):
        self.directory, self.port, self.process = directory, find_free_port(), None
        self.url, self.messages = f"mqtt://127.0.0.1:{self.port}", []

    def start(self, extra_config=""):
        (self.directory / "mosquitto.conf").write_text(
            "user root\nper_listener_settings true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n{extra_config}"
        )
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self.process = subprocess.Popen(
            [program, "-c", "mosquitto.conf"], cwd=self.directory, stderr=subprocess.DEVNULL
        )
        wait_until(lambda: is_listening(self.port))
        subscriptions = []
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.on_message = lambda _client, _data, message: self.messages.append(
            (message.topic, message.payload)
        )
        self.client.on_subscribe = lambda *_: subscriptions.append(True)
        self.client.connect("127.0.0.1", self.port)
        self.client.subscribe("#", 0)
        self.client.loop_start()
        wait_until(lambda: subscriptions)

    def stop(self):
        if self.process:
            self.client.disconnect()
            self.process.kill()
            self.process.wait()

    def get_payloads(self, suffix):
        return [payload.decode() for topic, payload in self.messages if topic.endswith(suffix)]

    def get_events(self, suffix="/event"):
        return [json.loads(payload) for payload in self.get_payloads(suffix)]

    def get_retained(self):
        with closing(BrokerConnection(Broker(self.url))) as connection:
            return connection.read_retained(["#"])

    def get_entities(self):
        """The retained discovery configs, by name."""
        retained = self.get_retained()
        configs = [json.loads(retained[topic]) for topic in retained if topic.endswith("/config")]
        return {config["name"]: config for config in configs}
