import gc
import hashlib
import os
import threading
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_face.errors import OutputError, SettingsError
from edge_face.outputs import event_queue, home_assistant, mqtt
from edge_face.outputs.broker import Broker, BrokerConnection

from ..support import find_free_port, wait_until
from .support import (
    ALICE,
    BOB,
    Person,
    close_output,
    make_cooldown,
    make_event,
    make_result,
    make_visit,
)

pytestmark = pytest.mark.usefixtures("skip_discovery_delay")


def close_and_wait(broker, output):
    """On return the broker's subscriber has every message of `output`."""
    offline_count = broker.get_payloads("/availability").count("offline")
    output.drain(threading.Event())
    close_output(output)
    wait_until(lambda: broker.get_payloads("/availability").count("offline") > offline_count)


def get_visit_types(broker):
    return [visit["event_type"] for visit in broker.get_events("/visit")]


def decode_brightness(payload):
    return round(cv2.imdecode(np.frombuffer(payload, np.uint8), cv2.IMREAD_COLOR).mean())


def test_node_id_matches_the_released_formula(tmp_path, monkeypatch):
    monkeypatch.setattr(home_assistant, "MACHINE_ID_PATH", tmp_path / "machine-id")
    home_assistant.MACHINE_ID_PATH.write_text("abc\n")
    digest = hashlib.sha256(b"abc\nidentity").hexdigest()[:8]
    assert home_assistant.compute_node_id("Frönt door #1", "identity") == f"front_door_1_{digest}"
    assert home_assistant.compute_node_id("门", "identity") == digest


@pytest.mark.parametrize(
    "address",
    ["tcp://host", "mqtt://", "mqtt://host/topic", "mqtt://pi:hunter#2@host", "mqtt://a..b"],
)
def test_invalid_address_is_rejected_without_its_password(address):
    with pytest.raises(SettingsError, match="mqtt://") as error:
        Broker(address)
    assert "hunter" not in str(error.value)


def test_refused_connections_leak_no_descriptors(broker):
    port = find_free_port()
    broker.start(f"listener {port} 127.0.0.1\nallow_anonymous false\n")
    descriptor_count = len(os.listdir("/proc/self/fd"))
    gc.disable()
    try:
        for _ in range(20):
            with suppress(OutputError):
                BrokerConnection(Broker(f"mqtt://127.0.0.1:{port}"))
        wait_until(lambda: len(os.listdir("/proc/self/fd")) <= descriptor_count, 10)
    finally:
        gc.enable()


def test_every_event_kind_has_its_own_type_and_no_image_by_default(broker, open_mqtt):
    broker.start()
    output, kinds = open_mqtt(), ["unknown", "inconclusive", "spoof", "left"]
    events = [make_event(kind, nearest_person_id=ALICE.id) for kind in kinds]
    output.handle_result(make_result(*events))
    close_and_wait(broker, output)
    assert broker.get_events() == [event.to_json() for event in events]
    assert get_visit_types(broker) == kinds
    assert set(broker.get_entities()["Visit"]["event_types"]) == {*kinds, "recognized"}
    assert "alice" not in str(broker.get_events() + broker.get_events("/visit"))
    assert broker.get_payloads("/person/key1") == ["OFF"]
    assert not [topic for topic, _ in broker.messages if "image" in topic]


def test_image_precedes_its_event_and_is_not_retained(broker, open_mqtt):
    broker.start()
    output = open_mqtt(publish_images=True)
    for kind, visit, face in ("unknown", 1, 50), ("unknown", 2, 100), ("left", 1, 150):
        output.handle_result(make_result(make_event(kind, visit, face=face)))
    output.handle_result(make_result(make_event("left", 2, face=200)))
    close_and_wait(broker, output)
    sequence = [
        decode_brightness(payload) if topic.endswith("/image") else topic.rpartition("/")[2]
        for topic, payload in broker.messages
        if topic.endswith(("/image", "/visit", "/event"))
    ]
    assert sequence[0] == 50
    sequence = [item for item in sequence if item != "event"]
    assert sequence == [50, "visit", 100, "visit", "visit", 200, "visit"]
    assert broker.get_entities()["Visit image"]["image_topic"] not in broker.get_retained()
    close_and_wait(broker, open_mqtt())
    assert "Visit image" not in broker.get_entities()


def test_cooldown_leaves_presence_and_the_event_topic_exact(broker, open_mqtt):
    broker.start()
    output = open_mqtt(cooldown=make_cooldown())
    for visit in range(3):
        output.handle_result(make_visit(visit, ALICE, seconds=10 * visit))
    close_and_wait(broker, output)
    assert get_visit_types(broker) == ["recognized", "left"]
    assert len(broker.get_events()) == 6
    assert broker.get_payloads("/person/key1") == ["OFF", *["ON", "OFF"] * 3]


def test_rename_keeps_the_entity_and_its_state(broker, open_mqtt):
    broker.start()
    output = open_mqtt()
    output.handle_result(make_result(make_event("recognized", person=ALICE)))
    wait_until(lambda: "alice" in broker.get_payloads("/last_person"))
    unique_id = broker.get_entities()["alice"]["unique_id"]
    output.set_people([replace(ALICE, name="alicia"), BOB])
    close_and_wait(broker, output)
    assert broker.get_entities()["alicia"]["unique_id"] == unique_id == "edge_face_door_key1"
    assert broker.get_payloads("/person/key1") == ["OFF", "ON"]
    assert broker.get_payloads("/last_person")[-1] == "alicia"


def test_forgetting_a_person_in_view_clears_their_name_and_image(broker, open_mqtt):
    broker.start()
    output = open_mqtt(publish_images=True)
    output.handle_result(make_result(make_event("recognized", person=ALICE)))
    wait_until(lambda: "alice" in broker.get_payloads("/last_person"))
    output.set_people([BOB])
    output.handle_result(make_result(make_event("left", person=ALICE)))
    close_and_wait(broker, output)
    retained = str(broker.get_retained())
    assert "alice" not in retained and "key1" not in retained
    assert broker.get_events()[-1]["name"] is None
    assert [payload for topic, payload in broker.messages if topic.endswith("/image")][-1] == b""


@pytest.mark.parametrize(
    ("people", "expected"),
    [([ALICE], "alice"), ([replace(ALICE, name="alicia")], "alicia"), ([BOB], "None")],
)
def test_restart_restores_the_last_person(broker, open_mqtt, people, expected):
    broker.start()
    output = open_mqtt()
    output.handle_result(make_visit(1, ALICE))
    close_and_wait(broker, output)
    broker.messages.clear()
    close_and_wait(broker, open_mqtt(people))
    assert broker.get_payloads("/last_person") == [expected]
    assert set(broker.get_entities()) == {people[0].name, "Last person", "Visit"}
    assert not broker.get_payloads("/visit")


def test_imported_id_cannot_add_topic_levels_or_wildcards(broker, open_mqtt):
    broker.start()
    close_and_wait(broker, open_mqtt([Person(1, "alice", "a/+#")]))
    assert broker.get_entities()["alice"]["state_topic"] == "edge-face/door/person/a___"


def test_availability_follows_the_camera(broker, open_mqtt):
    broker.start()
    output = open_mqtt()
    for is_online, expected in (True, "online"), (False, "offline"), (True, "online"):
        output.set_online(is_online)
        wait_until(lambda state=expected: broker.get_payloads("/availability")[-1:] == [state])


def test_alerts_from_an_outage_wait_for_home_assistant(broker, open_mqtt, caplog, monkeypatch):
    monkeypatch.setattr(mqtt, "RESUBSCRIBE_TIMEOUT_SECONDS", 300)
    output = open_mqtt()
    output.handle_result(make_visit(1, ALICE))
    wait_until(lambda: "Events will wait" in caplog.text)
    broker.start()
    wait_until(lambda: broker.get_retained().get("edge-face/door/last_person") == "alice")
    assert not get_visit_types(broker)
    broker.client.publish("homeassistant/status", "online")
    wait_until(lambda: get_visit_types(broker) == ["recognized", "left"])


def test_alerts_are_released_if_home_assistant_never_answers(broker, open_mqtt, monkeypatch):
    monkeypatch.setattr(mqtt, "RESUBSCRIBE_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(mqtt, "MIN_RETRY_SECONDS", 0.05)
    broker.start()
    output = open_mqtt()
    wait_until(lambda: broker.get_payloads("/availability"))
    broker.stop()
    broker.start()
    output.handle_result(make_visit(1, ALICE))
    wait_until(lambda: get_visit_types(broker)[-1:] == ["left"])
    assert "alice" in broker.get_entities()


def test_overflow_is_reported_and_leaves_no_sensor_on(broker, open_mqtt, caplog, monkeypatch):
    monkeypatch.setattr(event_queue, "MAX_QUEUE_LENGTH", 3)
    output = open_mqtt()
    for visit in range(5):
        output.handle_result(make_visit(visit, ALICE))
    broker.start()
    wait_until(lambda: broker.get_retained().get("edge-face/door/last_person") == "alice")
    close_output(output)
    assert broker.get_retained()["edge-face/door/person/key1"] == "OFF"
    assert "7 events could not be delivered" in caplog.text


def test_large_gallery_is_published_and_removed(broker, open_mqtt):
    broker.start()
    people = [Person(index, f"person {index}", f"key{index}") for index in range(1200)]
    close_and_wait(broker, open_mqtt(people))
    assert len(broker.get_entities()) == len(people) + 2
    close_and_wait(broker, open_mqtt([]))
    assert len(broker.get_retained()) == 4
