"""Against the real Home Assistant. docs/integrations.md says how to install it."""

import json
import os
import shutil
import subprocess
import threading
from dataclasses import replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import cv2
import numpy as np
import pytest

from ..support import ROOT, find_free_port, wait_until
from .support import ALICE, BOB, close_output, make_event, make_result, make_visit

PYTHON = os.environ.get("HOME_ASSISTANT_PYTHON")
TIMEOUT_SECONDS = 120
VISIT, LAST_PERSON = "event.front_door_visit", "sensor.front_door_last_person"
PRESENCE = "binary_sensor.front_door_alice"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not PYTHON, reason="HOME_ASSISTANT_PYTHON is not set"),
]


class HomeAssistant:
    def __init__(self, directory, broker):
        self.directory, self.broker, self.port = directory, broker, find_free_port()
        self.lines, self.process = [], None
        shutil.copytree(ROOT / "blueprints", directory / "blueprints" / "automation")
        (directory / "configuration.yaml").touch()

    def start(self):
        birth_count = self.broker.get_payloads("homeassistant/status").count("online")
        script = Path(__file__).with_name("home_assistant_server.py")
        argv = [PYTHON, "-I", script, self.directory, str(self.broker.port), str(self.port)]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        lines = map(json.loads, self.process.stdout)
        threading.Thread(target=self.lines.extend, args=[lines], daemon=True).start()
        self.wait_until(
            lambda: self.broker.get_payloads("homeassistant/status").count("online") > birth_count
        )

    def stop(self):
        self.process.stdin.close()
        try:
            self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.process.kill()

    def wait_until(self, condition):
        wait_until(lambda: self.process.poll() is not None or condition(), TIMEOUT_SECONDS)
        assert self.process.poll() is None

    def get_states(self, entity):
        return [line["state"] for line in self.lines if line.get("entity") == entity]

    def wait_for_state(self, entity, expected):
        self.wait_until(lambda: self.get_states(entity)[-1:] == [expected])

    def wait_for_notifications(self, count):
        def get_notifications():
            return [line["notification"] for line in self.lines if "notification" in line]

        self.wait_until(lambda: len(get_notifications()) >= count)
        return get_notifications()

    def wait_for_messages(self, count):
        return [notification["message"] for notification in self.wait_for_notifications(count)]

    def fetch_image(self, notification):
        url = f"http://127.0.0.1:{self.port}{notification['data']['image']}"
        with build_opener(ProxyHandler({})).open(url) as response:
            return cv2.imdecode(np.frombuffer(response.read(), np.uint8), cv2.IMREAD_COLOR)


@pytest.fixture
def home_assistant(broker, tmp_path):
    broker.start()
    server = HomeAssistant(tmp_path / "home-assistant", broker)
    try:
        server.start()
        yield server
    finally:
        server.stop()


def test_each_visit_notifies_once_through_restarts_and_outages(broker, home_assistant, open_mqtt):
    output = open_mqtt(publish_images=True)
    home_assistant.wait_for_state(PRESENCE, "off")
    home_assistant.wait_for_state(VISIT, "unknown")
    output.handle_result(make_result(make_event("recognized", 1, ALICE, face=80)))
    (notification,) = home_assistant.wait_for_notifications(1)
    assert round(home_assistant.fetch_image(notification).mean()) == 80
    home_assistant.wait_for_state(PRESENCE, "on")
    expected = ["alice is here."]

    # A restart of edge-face neither replays the visit nor blanks the last person.
    visit_states = home_assistant.get_states(VISIT)
    close_output(output)
    home_assistant.wait_for_state(LAST_PERSON, "unavailable")
    state_count = len(home_assistant.get_states(LAST_PERSON))
    output = open_mqtt(publish_images=True)
    home_assistant.wait_for_state(PRESENCE, "off")
    home_assistant.wait_for_state(LAST_PERSON, "alice")
    assert home_assistant.get_states(LAST_PERSON)[state_count:] == ["alice"]
    assert home_assistant.get_states(VISIT) == visit_states

    # The last event before the outage is an arrival, which must not be notified twice.
    broker.stop()
    home_assistant.wait_for_state(VISIT, "unavailable")
    for visit in range(2, 7):
        output.handle_result(make_visit(visit, face=visit))
    output.handle_result(make_result(make_event("recognized", 7, BOB, face=120)))
    broker.start()
    expected += ["A stranger is here."] * 5 + ["bob is here."]
    assert home_assistant.wait_for_messages(len(expected)) == expected

    # The same holds while Home Assistant itself restarts.
    home_assistant.stop()
    wait_until(lambda: broker.get_payloads("homeassistant/status")[-1:] == ["offline"])
    output.handle_result(make_result(make_event("inconclusive", 8), make_event("spoof", 9)))
    output.handle_result(make_visit(10, face=160))
    home_assistant.start()
    expected += ["A photo or screen is in view.", "A stranger is here."]
    assert home_assistant.wait_for_messages(len(expected)) == expected
    spoof, stranger = home_assistant.wait_for_notifications(len(expected))[-2:]
    assert "image" not in spoof["data"]
    assert round(home_assistant.fetch_image(stranger).mean()) == 160

    # A rename keeps the entity, and forgetting removes it.
    output.set_people([alicia := replace(ALICE, name="{{ 1 + 1 }}")])
    output.handle_result(make_result(make_event("recognized", 11, alicia)))
    home_assistant.wait_for_state(PRESENCE, "on")
    home_assistant.wait_for_state("binary_sensor.front_door_bob", None)
    expected.append("{{ 1 + 1 }} is here.")
    assert home_assistant.wait_for_messages(len(expected)) == expected
