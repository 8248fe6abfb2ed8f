import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from edge_face.diagnostics import hardware
from edge_face.vision import tflite


@pytest.fixture
def get_errors(cli, media):
    def get_errors(camera=media / "grace.avi"):
        result = cli("doctor", "--camera", camera, "--json")
        errors = {line["check"]: line["detail"] for line in result.lines if not line["ok"]}
        assert result.status == (2 if errors else 0)
        return errors

    return get_errors


def test_a_healthy_device(get_errors):
    assert get_errors() == {}


def test_a_damaged_or_readable_gallery(get_errors, recognizer_with_grace):
    Path("gallery.db").chmod(0o644)
    assert "chmod 600" in get_errors()["gallery"]
    Path("gallery.db").write_text("garbage" * 99)
    assert "import a backup" in get_errors()["gallery"]


@pytest.mark.parametrize(
    ("output", "remedy"),
    [("throttled=0x50000", "power supply"), ("throttled=0x8", "heat sink"), ("VCHI", "usermod")],
)
def test_power_errors(get_errors, tmp_path, monkeypatch, output, remedy):
    Path("vcgencmd").write_text(f"#!/bin/sh\necho {output}")
    Path("vcgencmd").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert remedy in get_errors()["power"]


def test_both_builds_of_opencv(get_errors, tmp_path, monkeypatch):
    Path("opencv_python-4.11.0.dist-info").mkdir()
    Path("opencv_python-4.11.0.dist-info/METADATA").write_text("Name: opencv-python")
    monkeypatch.syspath_prepend(tmp_path)
    assert "conflict" in get_errors()["libraries"]


def test_an_opencv_that_needs_libgl(get_errors, tmp_path, monkeypatch):
    Path("cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cv2")
    assert "opencv-python-headless" in get_errors()["libraries"]


@pytest.mark.parametrize(("version", "remedy"), [("2.1", "numpy<2"), ("1.24", "ai-edge-litert")])
def test_tflite_runtime_errors(get_errors, monkeypatch, version, remedy):
    legacy_module = SimpleNamespace(
        **vars(tflite.import_interpreter_module()) | {"__name__": "tflite_runtime.x"}
    )
    monkeypatch.setattr(tflite, "import_interpreter_module", lambda: legacy_module)
    monkeypatch.setattr(np, "__version__", version)
    assert remedy in get_errors()["libraries"]


def test_no_runtime(get_errors, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    assert "linux32 pip install" in get_errors()["libraries"]


@pytest.mark.parametrize(
    ("failure", "remedy"), [("is_busy", "Stop the program"), ("is_hung", "ribbon")]
)
def test_a_pi_camera_that_does_not_work(get_errors, fake_picamera, failure, remedy):
    setattr(fake_picamera, failure, True)
    assert remedy in get_errors(0)["camera"]


def test_a_camera_that_is_missing_or_covered(get_errors, fake_picamera):
    assert "no Pi camera 5" in get_errors("picam:5")["camera"]
    assert "--system-site-packages" in get_errors(97)["camera"]
    fake_picamera.image = fake_picamera.image * 0
    assert "lens cap" in get_errors(0)["camera"]


@pytest.mark.parametrize(("error", "remedy"), [("ValueError", "numpy<2"), ("ImportError", "apt")])
def test_picamera2_does_not_import(get_errors, tmp_path, monkeypatch, error, remedy):
    Path("picamera2.py").write_text(f"raise {error}")
    monkeypatch.syspath_prepend(tmp_path)
    assert remedy in get_errors(97)["camera"]


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [("raise OSError", "is missing"), ("raise ValueError", "plugdev"), ("os.abort()", "feranick")],
)
def test_a_coral_that_is_plugged_in_but_unused(
    get_errors, cli, compiler, delegate, monkeypatch, failure, remedy
):
    Path("usb/1-1").mkdir(parents=True)
    Path("usb/1-1/idVendor").write_text("1a6e\n")
    Path("usb/1-1/idProduct").write_text("089a\n")
    monkeypatch.setattr(hardware, "USB_DEVICES", Path("usb"))
    assert "edge-face compile" in get_errors()["coral"]
    cli("compile")
    delegate(failure)
    assert remedy in get_errors()["coral"]
