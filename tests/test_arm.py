"""The installed product inside an emulated ARM system, which tools/arm.sh builds."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from .support import Result, eileen, grace, make_scene

pytestmark = [pytest.mark.arm, pytest.mark.timeout(3600)]
AGREEMENT = {"arm64": 0.999, "armhf": 0.98}
"""The 32-bit runtime has no XNNPACK, and its own kernels round differently."""


@pytest.fixture
def root(media):
    root = Path(os.environ["ARM_ROOT"])
    shutil.rmtree(root / "work", ignore_errors=True)
    shutil.copytree(media, root / "work")
    os.chdir(root / "work")
    return root


@pytest.fixture
def arm(root):
    def arm(program, *words):
        command = ["env", "-i", "-C", "/work", "HOME=/work", f"/root/edge-face-venv/bin/{program}"]
        done = subprocess.run(
            ["unshare", "--pid", "--fork", "--mount-proc", "--root", root, *command, *words],
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return Result(0, done.stdout, done.stderr)

    return arm


def test_the_system_is_as_bare_as_a_pis(root, arm):
    assert not (root / "usr/bin/cc").exists()
    assert root.name == "armhf" or not list(root.glob("usr/lib/*/libGL.so*"))
    versions = "import platform, numpy; print(platform.machine(), numpy.__version__)"
    assert arm("python", "-c", versions).out.strip() in ("aarch64 1.24.2", "armv7l 1.24.2")


def test_enrolment_and_recognition(arm):
    exif = Image.Exif()
    exif[0x112] = 6
    both = Image.fromarray(make_scene((grace(), 150), (eileen(), 450))[..., ::-1])
    both.transpose(Image.Transpose.ROTATE_90).save("both.jpg", exif=exif)
    arm("edge-face", "enroll", "Grace", "grace.jpg")
    (photo,) = arm("edge-face", "identify", "both.jpg", "--json").lines
    assert [f["name"] for f in sorted(photo["faces"], key=lambda f: f["box"])] == ["Grace", None]
    run = arm("edge-face", "run", "--camera", "grace.avi", "--json", "--save", "seen.avi")
    assert [(e["event"], e["name"]) for e in run.lines] == [
        ("recognized", "Grace"),
        ("left", "Grace"),
    ]
    assert cv2.VideoCapture("seen.avi").read()[0]


def test_the_page_and_mqtt_can_be_imported(arm):
    code = "import edge_face.web.server as web, edge_face.outputs.mqtt; print(web.__file__)"
    assert "site-packages" in arm("python", "-c", code).out


def test_embeddings_agree_with_this_machine(root, arm, cli):
    Path("photos").mkdir()
    for number, (portrait, scale) in enumerate(
        (portrait, scale) for portrait in (grace(), eileen()) for scale in (0.4, 0.7, 1, 2)
    ):
        cv2.imwrite(f"photos/{number}.jpg", cv2.resize(portrait, None, fx=scale, fy=scale))
    here, there = (
        np.array([line["faces"][0]["embedding"] for line in result.lines])
        for result in (
            cli("embed", "photos", "--json"),
            arm("edge-face", "embed", "photos", "--json"),
        )
    )
    cosines = (here * there).sum(1)
    print("\nCosines to this machine's embeddings:", json.dumps(cosines.round(4).tolist()))
    assert cosines.min() >= AGREEMENT[root.name]
