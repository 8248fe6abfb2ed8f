import json
import os
import runpy
import subprocess
import sys
import threading
from types import SimpleNamespace

import cv2
import pytest

from edge_face import Recognizer
from edge_face.cli.main import main
from edge_face.portraits import generate_walk, write_clip

from .support import FAKES, NetworkCamera, Result, eileen, grace, make_scene, wait_until


@pytest.fixture(autouse=True)
def isolate_user_directories(tmp_path, monkeypatch):
    """No test sees the developer's gallery, settings or cache."""
    for kind in "DATA", "CONFIG", "CACHE":
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    monkeypatch.setenv("EDGE_FACE_GALLERY", str(tmp_path / "gallery.db"))
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    monkeypatch.chdir(tmp_path)
    cv2.setNumThreads(1)


def disable_liveness(argv):
    """The tests' clips are moving photos, so `run` gets `--liveness off` unless a test sets it."""
    argv = list(map(str, argv))
    if argv[:1] == ["run"] and "--liveness" not in argv:
        return [*argv, "--liveness", "off"]
    return argv


@pytest.fixture
def call_main(capfd):
    """Calls a command's `main` in this process."""

    def call_main(entry, *argv):
        capfd.readouterr()
        try:
            status = entry([str(word) for word in argv])
        except SystemExit as system_exit:
            status = system_exit.code
        return Result(status, *capfd.readouterr())

    return call_main


@pytest.fixture
def cli(call_main):
    return lambda *argv: call_main(main, *disable_liveness(argv))


@pytest.fixture
def recognizer():
    with Recognizer(threads=1) as recognizer:
        yield recognizer


@pytest.fixture
def recognizer_with_grace(recognizer):
    recognizer.enroll("Grace", grace())
    return recognizer


@pytest.fixture(scope="session")
def media(tmp_path_factory):
    directory = tmp_path_factory.mktemp("media")
    for name, image in ("grace", grace()), ("eileen", eileen()):
        cv2.imwrite(str(directory / f"{name}.jpg"), image)
        write_clip(directory / f"{name}.avi", generate_walk(image, 2))
    return directory


@pytest.fixture
def camera():
    with NetworkCamera() as camera:
        yield camera
        camera.image = None
        camera.shutdown()


@pytest.fixture
def fake_picamera(monkeypatch):
    """A fake Pi camera."""
    fake = SimpleNamespace(**runpy.run_path(str(FAKES / "picamera2.py")))
    monkeypatch.setitem(sys.modules, "picamera2", fake)
    fake.Hardware.image = make_scene((grace(), 320))
    return fake.Hardware


@pytest.fixture
def compiler(monkeypatch):
    monkeypatch.setenv("PATH", f"{FAKES}:{os.environ['PATH']}")


@pytest.fixture
def delegate(tmp_path, monkeypatch):
    """Makes loading the Edge TPU's library run a statement instead, in child processes."""
    # The real address is machine-wide, so tests that run in parallel would share it.
    monkeypatch.setattr("edge_face.vision.edgetpu.LOCK_ADDRESS", f"\0{os.getpid()}/{tmp_path.name}")

    def delegate(statement):
        (tmp_path / "sitecustomize.py").write_text(
            f"import os, ai_edge_litert.interpreter as i\ndef load(*_): {statement}\n"
            "i.load_delegate = load\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return delegate


class RunProcess(subprocess.Popen):
    """`edge-face run` in another process."""

    def __init__(self, *argv):
        command = [sys.executable, "-m", "edge_face", *disable_liveness(["run", "--json", *argv])]
        super().__init__(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.events, self.messages = [], []
        self.readers = [
            threading.Thread(target=lambda: self.events.extend(map(json.loads, self.stdout))),
            threading.Thread(target=lambda: self.messages.extend(self.stderr)),
        ]
        for reader in self.readers:
            reader.start()

    def find_messages(self, text):
        return [message for message in self.messages if text in message]

    def get_events(self):
        return [(event["event"], event["name"]) for event in self.events]

    def stop(self):
        self.terminate()
        status = self.wait(20)
        for reader in self.readers:
            reader.join()
        return status


@pytest.fixture
def start_run():
    processes = []

    def start_run(*argv):
        processes.append(process := RunProcess(*argv))
        wait_until(lambda: process.find_messages("Watching") or process.poll() is not None)
        assert process.poll() is None, process.messages
        return process

    yield start_run
    for process in processes:
        process.kill()
        process.stop()
