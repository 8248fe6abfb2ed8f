import json
import threading
from pathlib import Path

import cv2
import pytest

from edge_face.errors import OutputError
from edge_face.outputs import event_hook, event_queue
from edge_face.outputs.event_hook import EventHook

from ..support import wait_until
from .support import ALICE, close_output, make_cooldown, make_event, make_result, make_visit

SPAWN_CHILD = "sh -c 'sleep 300 & echo $! > pid.tmp; mv pid.tmp pid; wait'"


def read_events(path="events"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_slow_program_gets_every_event_in_order():
    hook = EventHook("sh -c 'sleep 0.05; cat >> events'")
    events = [make_event(kind) for kind in ("unknown", "spoof", "inconclusive", "left")]
    hook.handle_result(make_result(*events))
    hook.drain(threading.Event())
    close_output(hook, 0)
    assert read_events() == [event.to_json() for event in events]


def test_program_gets_a_temporary_image_and_no_password(monkeypatch):
    monkeypatch.setenv("EDGE_FACE_MQTT_PASSWORD", "hunter2")
    hook = EventHook(
        """sh -c 'cp "$EDGE_FACE_IMAGE" .; env > environment; echo "$EDGE_FACE_IMAGE" > path'"""
    )
    hook.handle_result(make_result(make_event("unknown", 7, face=90)))
    close_output(hook)
    assert round(cv2.imread("visit7.jpg").mean()) == 90
    assert not Path(Path("path").read_text().strip()).parent.exists()
    environment = Path("environment").read_text()
    assert "EDGE_FACE_VISIT_ID=visit7" in environment and "hunter2" not in environment


def test_each_camera_has_its_own_cooldown():
    hook = EventHook("sh -c 'cat >> events'", make_cooldown)
    for visit, camera in enumerate(["front", "front", "back"]):
        hook.handle_result(make_visit(visit, ALICE, camera=camera))
    close_output(hook)
    assert [event["camera"] for event in read_events()] == ["front", "front", "back", "back"]


def test_timeout_kills_the_children_and_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(event_hook, "TIMEOUT_SECONDS", 2)
    hook = EventHook(SPAWN_CHILD)
    hook.handle_result(make_result(make_event("unknown")))
    with pytest.raises(OutputError, match="1 event"):
        close_output(hook)
    assert "killed after 2 s" in caplog.text
    wait_until(lambda: not is_running(int(Path("pid").read_text())))


def test_close_kills_the_children_and_counts_lost_events(monkeypatch, caplog):
    monkeypatch.setattr(event_queue, "MAX_QUEUE_LENGTH", 3)
    hook = EventHook(SPAWN_CHILD)
    for visit in range(5):
        hook.handle_result(make_visit(visit))
    wait_until(Path("pid").exists)
    with pytest.raises(OutputError, match="10 events"):
        close_output(hook, 0)
    assert "oldest are being dropped" in caplog.text
    wait_until(lambda: not is_running(int(Path("pid").read_text())))


def test_failing_program_is_reported_and_gets_later_events(caplog):
    hook = EventHook("sh -c 'cat >> events; exit 3'")
    hook.handle_result(make_visit(1))
    close_output(hook)
    assert len(read_events()) == caplog.text.count("status 3") == 2
