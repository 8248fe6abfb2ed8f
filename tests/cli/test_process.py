"""Pipes, signals, exit statuses and terminal safety."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from edge_face import Recognizer

from ..support import grace, make_scene, wait_until

COMMAND = [sys.executable, "-m", "edge_face"]


def run_with_closed_pipe(*argv):
    """The exit status, when nothing reads standard output or standard error."""
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        return subprocess.run([*COMMAND, *argv], stdout=pipe, stderr=pipe).returncode


@pytest.mark.parametrize("argv", [["--help"], ["run", "--help"], ["identify", "--help"]])
def test_help_imports_no_heavy_library(argv):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *argv]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "Usage: edge-face" in process.stdout
    assert not any(name in process.stderr for name in ("numpy", "cv2", "litert", "cattrs"))


def test_a_closed_pipe_does_not_change_a_verdict(media):
    assert run_with_closed_pipe("verify", media / "grace.jpg", media / "eileen.jpg") == 1


def test_a_closed_pipe_abandons_no_enrollment_and_no_video(cli, media):
    for name in "grace", "eileen":
        Path("people", name).mkdir(parents=True)
        shutil.copy(media / f"{name}.jpg", f"people/{name}")
    assert run_with_closed_pipe("enroll", "--folders", "people", "--json") == 0
    assert len(cli("people", "--json").lines) == 2
    assert run_with_closed_pipe("run", "--camera", media / "grace.avi", "--liveness", "off") == 0
    assert [line["event"] for line in cli("events", "--json").lines] == ["recognized", "left"]


def test_a_listing_that_is_cut_short_does_not_exit_0(media):
    assert run_with_closed_pipe("embed", media) == 128 + signal.SIGPIPE


def test_a_closed_pipe_stops_a_live_camera(camera):
    camera.image = make_scene((grace(), 320))
    argv = [*COMMAND, "run", "--camera", camera.url, "--json", "--liveness", "off"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["event"] == "unknown"
            process.stdout.close()
            assert process.wait(30) == 0
            assert b"Error" not in process.stderr.read()
        finally:
            process.kill()


def test_a_full_standard_output_exits_2(media):
    with open("/dev/full", "wb") as full_device:
        argv = [*COMMAND, "verify", media / "grace.jpg", media / "eileen.jpg"]
        assert subprocess.run(argv, stdout=full_device, stderr=subprocess.DEVNULL).returncode == 2


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_open_visits(camera, start_run, recognizer_with_grace, signal_number, cli):
    camera.image = make_scene((grace(), 320))
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The suite may be under nohup.
    process = start_run("--camera", camera.url)
    signal.signal(signal.SIGHUP, previous_handler)
    wait_until(lambda: process.events)
    process.send_signal(signal_number)
    assert process.wait(30) == process.stop() == 0
    assert process.get_events() == [("recognized", "Grace"), ("left", "Grace")]
    assert len(cli("events", "--json").lines) == 2


def test_sigterm_unwinds_any_command(cli, monkeypatch):
    cleanups = []

    def verify(*_):
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            cleanups.append(True)

    monkeypatch.setattr(Recognizer, "verify", verify)
    assert (cli("verify", "a", "b").status, cleanups) == (128 + signal.SIGTERM, [True])


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("a bug"), OSError(5, "I/O error")])
def test_any_failure_exits_2(cli, monkeypatch, error):
    def verify(*_):
        raise error

    monkeypatch.setattr(Recognizer, "verify", verify)
    assert cli("verify", "a", "b").fails_with("Error: ")


def test_control_characters_do_not_reach_the_terminal(cli, media):
    name = "a\x1b[2J\x9b\r\nb"
    shutil.copy(media / "grace.jpg", f"{name}.jpg")
    shutil.copy(media / "grace.avi", f"{name}.avi")
    for result in (
        cli("identify", f"{name}.jpg", f"{name}.png"),
        cli("run", "--camera", f"{name}.avi"),
        cli("events"),
        cli("doctor", "--camera", f"{name}.avi"),
    ):
        text = result.out + result.err
        assert r"a\x1b[2J\x9b\r" in text and "\nb" not in text
        assert text.replace("\n", "").isprintable()


def test_systemd_receives_readiness_and_heartbeats(cli, media, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        monkeypatch.setenv("NOTIFY_SOCKET", "notify")
        cli("run", "--camera", media / "grace.avi")
        messages = [systemd.recv(99, socket.MSG_DONTWAIT) for _ in range(2)]
        assert messages == [b"READY=1", b"WATCHDOG=1"]


def test_systemd_accepts_the_unit(cli, tmp_path):
    unit = cli("service", "--name", '100% "front" $door', "--web").out
    assert f'"--gallery" "{tmp_path}/gallery.db"' in unit
    assert r'"100%% \"front\" $$door"' in unit
    (tmp_path / "edge-face.service").write_text(unit)
    process = subprocess.run(
        ["systemd-analyze", "verify", "./edge-face.service"], capture_output=True, text=True
    )
    assert process.returncode == 0 and "edge-face" not in process.stderr
