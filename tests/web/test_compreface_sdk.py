"""CompreFace's own client, in another process because it needs urllib3 1."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import cv2
import pytest

from ..recipes import read_examples
from ..support import ROOT, eileen, grace, make_scene

SDK_DIRECTORY = ROOT / ".venv" / "compreface-sdk"
pytestmark = pytest.mark.skipif(
    not SDK_DIRECTORY.is_dir(), reason=f"tools/check.sh installs the client in {SDK_DIRECTORY}"
)
EVERY_CALL = """
import json
faces, subjects = service.get_face_collection(), service.get_subjects()
image_id = faces.list()["faces"][0]["image_id"]
options = {"limit": 1, "det_prob_threshold": 0.8, "face_plugins": "landmarks", "status": True}
print(json.dumps({
    "recognized": service.recognize(open("door.jpg", "rb").read(), options),
    "verified": faces.verify("door.jpg", image_id, options),
    "created": subjects.add("bob"),
    "renamed": subjects.update("bob", "Zoë Smith"),
    "added": (added := faces.add("eileen.jpg", "Zoë Smith")),
    "listed": subjects.list(),
    "deleted_example": faces.delete(added["image_id"]),
    "deleted_examples": faces.delete_all("alice"),
    "missing": subjects.delete("alice"),
    "deleted_subject": subjects.delete(subjects.add("carol")["subject"]),
    "deleted_subjects": subjects.add("dave") and subjects.delete_all(),
}))
"""


def test_the_documented_example_and_every_other_call(serve, recognizer):
    images = {"alice": grace(), "eileen": eileen(), "door": make_scene((grace(), 320))}
    for name, image in images.items():
        cv2.imwrite(f"{name}.jpg", image)
    (example,) = read_examples("compreface", "python")
    code = example.replace("8000", str(urlsplit(serve().url).port)) + EVERY_CALL
    environment = os.environ | {"PYTHONPATH": str(SDK_DIRECTORY), "no_proxy": "127.0.0.1"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    example_line, results = output.splitlines()[0], json.loads(output.splitlines()[1])
    assert example_line == "alice True"
    (recognized,), (verified,) = (results.pop(key)["result"] for key in ("recognized", "verified"))
    assert recognized["subjects"][0]["similarity"] >= 0.9 and verified["similarity"] >= 0.9
    assert {"landmarks", "execution_time"} <= recognized.keys() & verified.keys()
    assert results.pop("missing")["code"] == 42
    assert results.pop("added") == results.pop("deleted_example")
    assert results == {
        "created": {"subject": "bob"},
        "renamed": {"updated": True},
        "listed": {"subjects": ["alice", "Zoë Smith"]},
        "deleted_examples": {"deleted": 1},
        "deleted_subject": {"subject": "carol"},
        "deleted_subjects": {"deleted": 1},
    }
    assert recognizer.gallery.people() == []
