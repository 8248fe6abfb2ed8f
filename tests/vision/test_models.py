import subprocess
import sys

import numpy as np
import pytest

from edge_face.errors import ModelError
from edge_face.vision.model_file import parse_model, read_model


def test_any_damage_to_a_model_is_noticed():
    file, rng = read_model("refiner"), np.random.default_rng(0)
    for offset in [*range(0, 400, 3), *rng.integers(len(file.content), size=60)]:
        flipped = bytearray(file.content)
        flipped[offset] ^= 1 << rng.integers(8)
        for content in flipped, file.content[:offset]:
            with pytest.raises(ModelError):
                parse_model(bytes(content), file.path)


def test_a_wrong_model_says_what_there_is(cli, media):
    assert cli("embed", media, "--model", "nns9").fails_with("nns2")
    assert cli("embed", media, "--model", "detector").fails_with("not a face embedder")
    assert cli("embed", media, "--model", media / "grace.jpg").fails_with("damaged")


def test_the_runtime_imports_nothing_heavy(media):
    code = (
        "import sys; from edge_face.cli.main import main; main(sys.argv[1:]); "
        "assert not {'torch', 'scipy', 'onnxruntime', 'tensorflow', 'edge_face.toolchain'} & "
        "set(sys.modules)"
    )
    command = [sys.executable, "-c", code, "run", "--camera", media / "grace.avi"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "XNNPACK" not in process.stderr
