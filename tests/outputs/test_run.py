"""The outputs through the command line."""

import json
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import av
import cv2
import pytest

from edge_face.outputs import mqtt
from edge_face.paths import get_default_settings_path
from edge_face.portraits import FPS, generate_walk, write_clip

from ..support import ROOT, eileen, find_free_port, grace, make_scene, wait_until

NAME = "Zoë #1/+ 李"
pytestmark = pytest.mark.usefixtures("skip_discovery_delay")


@pytest.fixture(scope="module")
def repeat_clip(tmp_path_factory):
    """Grace, Eileen and Grace again, with an empty room for five seconds between them."""
    images = []
    for portrait in grace(), eileen(), grace():
        images += [*generate_walk(portrait, 2), *[make_scene()] * 5 * FPS]
    return write_clip(tmp_path_factory.mktemp("clip") / "repeat.avi", images)


def test_broker_gets_the_printed_events_and_discovery(broker, cli, media):
    broker.start()
    cli("enroll", NAME, media / "grace.jpg")
    argv = "--json", "--mqtt", broker.url, "--mqtt-images", "--name", "Front door"
    printed = cli("run", "--camera", media / "grace.avi", *argv).lines
    wait_until(lambda: broker.get_payloads("/availability")[-2:] == ["online", "offline"])
    assert broker.get_events() == printed != []
    entities = broker.get_entities()
    assert set(entities) == {NAME, "Last person", "Visit", "Visit image"}
    assert len({config["unique_id"] for config in entities.values()}) == 4
    assert broker.get_payloads(entities[NAME]["state_topic"]) == ["OFF", "ON", "OFF"]
    assert broker.get_payloads(entities["Last person"]["state_topic"])[-1] == NAME
    topics = [topic for topic, _ in broker.messages]
    assert topics.index(entities["Visit image"]["image_topic"]) < topics.index(
        entities["Visit"]["state_topic"]
    )
    assert all(re.fullmatch(r"[a-zA-Z0-9_/-]+", topic) for topic in topics)


@pytest.mark.parametrize(("options", "expected_count"), [([], 2), (["--cooldown", 2], 3)])
def test_cooldown_tells_strangers_apart(broker, cli, repeat_clip, options, expected_count):
    broker.start()
    printed = cli("run", "--camera", repeat_clip, "--json", "--mqtt", broker.url, *options).lines
    wait_until(lambda: broker.get_payloads("/availability")[-2:] == ["online", "offline"])
    assert [event["event"] for event in printed] == ["unknown", "left"] * 3
    assert len(broker.get_events("/visit")) == 2 * expected_count


def test_each_camera_has_its_own_device_and_recording(broker, cli, media):
    broker.start()
    cameras = "--camera", media / "grace.avi", "--camera", media / "eileen.avi"
    result = cli("run", *cameras, "--mqtt", broker.url, "--save", "out.mp4")
    assert "grace.avi, visit 1: a stranger is here" in result.out
    wait_until(lambda: len(broker.get_events()) == 4)
    assert len({topic for topic, _ in broker.messages if topic.endswith("/event")}) == 2
    for name in "grace", "eileen":
        (path,) = Path().glob(f"out-*{name}-avi.mp4")
        with av.open(path) as saved, av.open(media / f"{name}.avi") as source:
            assert len(list(saved.decode(video=0))) == source.streams.video[0].frames


def test_sensors_follow_the_gallery_and_a_kill_leaves_a_recording(
    broker, cli, media, camera, start_run
):
    broker.start()
    cli("enroll", "a", media / "grace.jpg")
    process = start_run("--camera", camera.url, "--mqtt", broker.url, "--save", "out.mp4")
    unique_id = wait_until(lambda: broker.get_entities().get("a"))["unique_id"]
    cli("enroll", "b", media / "eileen.jpg")
    wait_until(lambda: "b" in broker.get_entities())
    cli("rename", "a", "c")
    assert wait_until(lambda: broker.get_entities().get("c"))["unique_id"] == unique_id
    cli("merge", "b", "c")
    wait_until(lambda: "b" not in broker.get_entities())
    assert broker.get_entities()["c"]["unique_id"] == unique_id
    wait_until(lambda: Path("out.mp4").read_bytes().count(b"moof") > 1)
    process.kill()
    wait_until(lambda: broker.get_payloads("/availability")[-1] == "offline")
    with av.open("out.mp4") as container:
        assert next(container.decode(video=0)).width == camera.image.shape[1]


def test_forget_cleans_the_broker_while_the_service_is_stopped(broker, cli, media, tmp_path):
    subprocess.run(["mosquitto_passwd", "-b", "-c", "users", "pi", "hunter2"], check=True)
    port = find_free_port()
    broker.start(f"listener {port} 127.0.0.1\npassword_file {tmp_path}/users\n")
    cli("enroll", "Grace", media / "grace.jpg")
    cli("enroll", "Eileen", media / "eileen.jpg")
    cli("run", "--camera", media / "grace.avi", "--mqtt", f"mqtt://pi:hunter2@127.0.0.1:{port}")
    assert "Grace" in broker.get_retained().values()
    (record,) = tmp_path.glob("data/edge-face/mqtt/*/*.json")
    assert "hunter2" not in record.read_text()
    result = cli("forget", "Eileen")
    assert result.status == 0 and "refused the connection" in result.out + result.err
    secrets_path = get_default_settings_path().with_name("secrets.env")
    secrets_path.parent.mkdir(parents=True, exist_ok=True)
    secrets_path.write_text('EDGE_FACE_MQTT_PASSWORD="hunter2"\n')
    cli("forget", "Grace")
    assert not re.search("grace'|eileen|binary_sensor|/person/", str(broker.get_retained()), re.I)


def test_released_gallery_keeps_its_entity_ids_through_a_rename(broker, cli, media):
    with closing(sqlite3.connect("gallery.db")) as database:
        database.executescript((ROOT / "tests/gallery/released/version_1.sql").read_text())
    broker.start()
    cli("rename", "Zoë", "renamed")
    cli("run", "--camera", media / "grace.avi", "--mqtt", broker.url)
    assert broker.get_entities()["renamed"]["unique_id"].endswith("_zoe_2752b886")


def test_tls_with_a_password_from_the_environment(broker, cli, media, monkeypatch, tmp_path):
    create_certificate = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
        "-out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(create_certificate.split(), check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", "users", "pi", "hunter2"], check=True)
    port = find_free_port()
    broker.start(
        f"listener {port} 127.0.0.1\ncertfile {tmp_path}/cert\nkeyfile {tmp_path}/key\n"
        f"password_file {tmp_path}/users\n"
    )
    argv = "run", "--camera", media / "grace.avi", "--mqtt", f"mqtts://pi@127.0.0.1:{port}"
    monkeypatch.setattr(mqtt, "DRAIN_DISCONNECTED_TIMEOUT_SECONDS", 0)
    monkeypatch.setenv("EDGE_FACE_MQTT_PASSWORD", "wrong")
    assert "refused the connection" in cli(*argv, "--mqtt-ca", "cert").err
    monkeypatch.setenv("EDGE_FACE_MQTT_PASSWORD", "hunter2")
    assert "2 events could not be delivered" in cli(*argv).err
    assert "hunter2" not in cli(*argv, "--mqtt-ca", "cert").err
    wait_until(lambda: len(broker.get_events()) == 2)


def test_camera_password_reaches_no_output(broker, camera, start_run, tmp_path):
    broker.start()
    camera.image = make_scene((grace(), 320))
    address = camera.url.replace("//", "//admin:hunter2@") + "/hunter2?password=hunter2"
    process = start_run("--camera", address, "--mqtt", broker.url, "--on-event", "sh -c 'cat; env'")
    wait_until(lambda: broker.get_events() and process.find_messages("EDGE_FACE_VISIT_ID"))
    camera.image = None
    wait_until(lambda: "offline" in broker.get_payloads("/availability"))
    process.stop()
    assert "hunter2" not in str([process.events, process.messages, broker.messages])
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


def test_hook_gets_each_event_after_it_is_logged_and_no_shell(cli, media, tmp_path):
    cli("enroll", "$(touch shell)", media / "grace.jpg")
    script = (
        "import os, sqlite3, sys; database = sqlite3.connect(os.environ['EDGE_FACE_GALLERY']); "
        "(count,) = database.execute('select count(*) from events').fetchone(); "
        "print(count, sys.stdin.read(), end='', file=open(sys.argv[1], 'a'))"
    )
    command = shlex.join([sys.executable, "-I", "-c", script]) + " $HOME"
    result = cli("run", "--camera", media / "grace.avi", "--json", "--on-event", command)
    lines = [line.split(" ", 1) for line in Path("$HOME").read_text().splitlines()]
    assert [json.loads(event) for _, event in lines] == result.lines != []
    assert all(int(count) > index for index, (count, _) in enumerate(lines))
    assert result.status == 0 and not Path("shell").exists()


def test_documented_hook_saves_each_stranger_once(cli, repeat_clip):
    script = re.search(r"#!/bin/sh.*?(?=```)", (ROOT / "docs/integrations.md").read_text(), re.S)
    Path("save-stranger.sh").write_text(script[0])
    Path("save-stranger.sh").chmod(0o700)
    argv = "--json", "--on-event", "./save-stranger.sh", "--cooldown", 300
    printed = cli("run", "--camera", repeat_clip, *argv).lines
    expected = {f"{event['visit_id']}.jpg" for event in printed[:4]}
    assert {path.name for path in Path("strangers").iterdir()} == expected
    assert all(cv2.imread(f"strangers/{name}").shape == (112, 112, 3) for name in expected)


def test_events_that_a_slow_hook_misses_fail_the_run(camera, start_run):
    camera.image = make_scene((grace(), 320))
    process = start_run("--camera", camera.url, "--on-event", "sleep 25")
    wait_until(lambda: process.events)
    assert process.stop() == 2
    assert process.find_messages("did not complete for 2 events")
