"""The toolchain's entry points."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edge_face.toolchain.data import packing
from edge_face.toolchain.data.pack import load_pack
from edge_face.vision.geometry import ARCFACE

from ..support import ROOT

COMMANDS = ["quantize", "train", "evaluate", "label"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_prints_its_own_help(cli, name):
    result = cli(name, "--help")
    assert result.status == 0
    assert {"quantize": "--calibration", "train": "--minutes", "evaluate": "--pairs"}.get(
        name, "pack"
    ) in result.out


@pytest.mark.parametrize("name", COMMANDS)
def test_a_script_without_the_tools_extra_names_it(name, monkeypatch):
    Path("torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    monkeypatch.setenv("PYTHONPATH", f".:{ROOT}")
    argv = [sys.executable, ROOT / "tools" / f"{name}.py", "model.pt"]
    process = subprocess.run(argv, capture_output=True, text=True)
    assert process.returncode == 2
    assert "needs torch, from the tools extra" in process.stderr


@pytest.mark.parametrize(
    "option", ["--std=0", "--mean=1,2", "--mean=nan", "--window=50,0,96,112", "--input-size=112"]
)
def test_an_invalid_third_party_option_is_named(cli, option):
    assert cli("quantize", "net.onnx", option).fails_with(option.partition("=")[0])


def test_importing_the_toolchain_leaves_logging_and_warnings_unchanged():
    code = """
import importlib, logging, pkgutil, warnings
import onnx, onnxruntime, torch, edge_face.toolchain as toolchain
def get_state():
    root, package = logging.getLogger(), logging.getLogger("edge_face")
    filters = [entry for entry in warnings.filters if entry[2].__module__ == "builtins"]
    return filters, root.level, root.handlers[:], root.manager.disable, package.handlers[:]
before = get_state()
for module in pkgutil.walk_packages(toolchain.__path__, "edge_face.toolchain."):
    importlib.import_module(module.name)
assert get_state() == before, (before, get_state())
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_pack_holds_each_face_in_order_across_sheets(cli, people, recognizer, monkeypatch):
    monkeypatch.setattr(packing, "SHEET", 3)
    shutil.copytree(people, "photos")
    shutil.copy(people / "grace/grace_0001.jpg", "photos/unlabelled.jpg")
    Path("photos/grace/damaged.jpg").write_bytes(b"not a JPEG")
    cv2.imwrite("photos/grace/wall.png", np.zeros((200, 200, 3), np.uint8))
    result = cli("label", "pack", "photos", "-o", "pack")
    assert "Packed 13 faces of 2 people, and skipped 2 files" in result.err
    labels = np.load("pack/labels.npz")
    assert labels["person"].tolist() == [0] * 6 + [1] * 6 + [-1]
    assert np.abs(labels["landmarks_x2"] / 2 - ARCFACE).max() < 8
    sheets = [Image.open(path) for path in sorted(Path("pack").glob("sheet_*.webp"))]
    assert [sheet.size for sheet in sheets] == [(336, 336), (336, 224)]
    last_tile = np.asarray(sheets[1])[112:, :112, ::-1]
    expected = recognizer.embed("photos/unlabelled.jpg")[0].crop
    assert cv2.absdiff(last_tile.copy(), expected).mean() < 3
    assert Path("pack").stat().st_mode & 0o077 == 0


def test_a_written_pack_loads_with_the_same_faces_as_its_photos(cli, people):
    assert cli("label", "pack", people, "-o", "pack").status == 0
    written, expected = load_pack(Path("pack")), load_pack(packing.build_pack(people))
    assert written.person.tolist() == expected.person.tolist() == [0] * 6 + [1] * 6
    assert written.landmarks == pytest.approx(expected.landmarks, abs=0.5)
    assert np.abs(written.tiles.astype(int) - expected.tiles).mean() < 3


def test_a_pack_overwrites_nothing_and_a_failure_leaves_nothing(cli, people):
    Path("empty").mkdir()
    assert cli("label", "pack", "empty", "-o", "runs/pack").fails_with("no photos")
    assert not list(Path("runs").iterdir())
    assert cli("label", "pack", "missing").fails_with("no directory")
    assert cli("label", "pack", people, "-o", people / "pack").fails_with("outside")
    Path("runs/notes.txt").touch()
    assert cli("label", "pack", people, "-o", "runs").fails_with("already exists")
