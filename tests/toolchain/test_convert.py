import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from safetensors.torch import save_file

from edge_face.arrays import l2_normalize
from edge_face.gallery.thresholds import read_impostors
from edge_face.toolchain.checkpoint import Checkpoint, load_checkpoint
from edge_face.toolchain.convert import impostors, pipeline
from edge_face.toolchain.convert.calibration_faces import CalibrationFaces, load_calibration_faces
from edge_face.toolchain.convert.edgetpu_check import find_unmappable_operators
from edge_face.toolchain.convert.graph import Graph
from edge_face.toolchain.convert.impostors import fit_impostors
from edge_face.toolchain.convert.observations import Observations
from edge_face.toolchain.convert.validation import suggest_preprocessing
from edge_face.toolchain.float_model import FloatModel
from edge_face.toolchain.loading.sources import load_source
from edge_face.vision.model_file import bundled_models, read_model
from edge_face.vision.tflite import TfliteModel

from ..support import FAKES, ROOT, SHARED, needs_shared
from . import networks
from .networks import SIZE, get_arch_options, save_network

IMAGE = np.random.default_rng(0).integers(0, 256, (*SIZE, 3), np.uint8)
MODELS = ROOT / "models"


@pytest.fixture
def network():
    torch.manual_seed(0)
    return networks.Embedder().eval()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["pt2", "onnx"])
def test_a_third_party_network_converts_and_embeds(cli, network, people, kind):
    result = cli(
        "quantize", save_network(network, kind, 4), "--calibration", people, "--colour", "bgr"
    )
    assert result.status == 0, result.err
    assert "Too few faces" in result.err and "Largest layer errors" in result.out
    file = read_model("net.tflite")
    assert file.info.colour == "bgr" and file.info.proof["mean_cosine"] > 0.998
    graph = Graph(file.content)
    assert not {"RELU", "SUB"} & set(map(graph.get_name, graph.operators))
    assert {graph.tensors[index].type for index in graph.list_activations()} == {
        schema.TensorType.INT8
    }
    assert (
        len(
            cli("embed", people / "grace", "--model", "net.tflite", "--json").lines[0]["faces"][0][
                "embedding"
            ]
        )
        == 64
    )


def test_failed_validation_writes_nothing_unless_forced(cli, network, people, monkeypatch):
    monkeypatch.setattr(pipeline, "MIN_MEAN_COSINE", 1.1)
    argv = save_network(network, "pt"), *get_arch_options("Embedder")
    assert cli("quantize", *argv).fails_with("The gallery has 0 faces")
    cli("enroll", "--folders", people)
    assert cli("quantize", *argv).fails_with("Nothing was written")
    assert not Path("net.tflite").exists()
    assert cli("quantize", *argv, "--force").status == 0
    assert read_model("net.tflite").info.impostors["face_count"] >= 4


def test_an_unsupported_operator_or_empty_calibration_writes_nothing(cli, network, people):
    path = save_network(network, "pt")
    result = cli("quantize", path, *get_arch_options("Unsupported"), "--calibration", people)
    assert result.fails_with("SIN")
    Path("empty").mkdir()
    result = cli("quantize", path, *get_arch_options("Embedder"), "--calibration", "empty")
    assert result.fails_with("is empty")
    assert not list(Path().glob("*.tflite"))


def test_a_grayscale_safetensors_file_converts(cli, people):
    torch.manual_seed(0)
    save_file(networks.build_grayscale().state_dict(), "net.safetensors")
    options = *get_arch_options("build_grayscale"), "--calibration", people
    result = cli("quantize", "net.safetensors", *options)
    assert result.status == 0, result.err
    assert read_model("net.tflite").info.proof["mean_cosine"] > 0.998
    assert cli("embed", people / "grace", "--model", "net.tflite", "--json").lines[0]["faces"]


@pytest.mark.parametrize(
    "checkpoint",
    [path.with_suffix(".pt") for path in sorted(MODELS.glob("*.tflite"))],
    ids=lambda path: path.stem,
)
def test_each_bundled_file_is_what_its_checkpoint_converts_to(cli, checkpoint):
    result = cli("quantize", shutil.copy(checkpoint, "model.pt"))
    assert "not repeated" in result.out
    converted, bundled = read_model("model.tflite"), read_model(checkpoint.stem)
    assert converted.info == bundled.info
    image = np.resize(IMAGE, (*converted.info.size, 3))
    assert (
        l2_normalize(TfliteModel(converted)(image)[0].ravel())
        @ l2_normalize(TfliteModel(bundled)(image)[0].ravel())
        > 0.999
    )


def test_the_bundled_embedders_map_to_an_edge_tpu_and_keep_their_accuracy():
    for file in bundled_models("embedder"):
        assert find_unmappable_operators(file.content) == []
        assert file.info.proof["mean_cosine"] >= 0.99


def test_the_static_check_names_what_will_not_map():
    graph = Graph(read_model("nns2").content)
    by_name = {graph.get_name(operator): operator for operator in graph.operators}
    by_name["CONCATENATION"].builtinOptions.fusedActivationFunction = 1
    graph.model.operatorCodes[by_name["CONV_2D"].opcodeIndex].version = 6
    graph.model.operatorCodes[by_name["PAD"].opcodeIndex].builtinCode = schema.BuiltinOperator.PADV2
    problems = "; ".join(find_unmappable_operators(graph.to_bytes()))
    for expected in (
        "CONCATENATION has a fused activation (1x)",
        "CONV_2D has version 6",
        "PADV2 is not",
    ):
        assert expected in problems


def test_weights_are_aligned_for_arm():
    content = read_model("nns2").content
    start = np.frombuffer(content, np.uint8).ctypes.data
    buffers = [buffer.data for buffer in Graph(content).model.buffers if buffer.data is not None]
    assert {(data.ctypes.data - start) % 16 for data in buffers} == {0}


def test_a_bundled_file_compiles_without_torch(monkeypatch):
    monkeypatch.setenv("PATH", f"{FAKES}:{os.environ['PATH']}")
    Path("torch.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", f".:{ROOT}")
    subprocess.run(
        [
            sys.executable,
            ROOT / "tools/quantize.py",
            shutil.copy(MODELS / "nns2.tflite", "."),
            "--edgetpu",
        ],
        check=True,
    )
    assert Path("nns2_edgetpu.tflite").exists()


@pytest.mark.parametrize("people", [1, 3, 30, 300])
def test_thresholds_from_faces_that_repeat_people_err_towards_unknown(people):
    rng = np.random.default_rng(0)
    vectors = l2_normalize(
        rng.normal(size=(people, 64))[np.arange(300) % people] + 0.7 * rng.normal(size=(300, 64))
    )
    conditions = {"clean": Observations(vectors, np.ones(300), np.zeros((300, 2)))}
    faces = CalibrationFaces(None, None, np.full(300, -1))
    predictor = {"weights": np.zeros(64), "length": 1, "intercept": 0}
    impostors, enough = fit_impostors(faces, conditions, predictor, None)
    threshold = impostors.get_normalized_threshold(1e-3, 1)
    assert threshold > 3.09 / 8  # The 99.9th percentile of random cosines in 64 dimensions.
    assert enough == (people == 300)
    assert people < 300 or threshold < 0.7


@needs_shared
def test_wrong_preprocessing_is_detected():
    faces = load_calibration_faces(SHARED / "data/photos/people")[:36]
    model = load_checkpoint(MODELS / "nns2.pt").build_model()
    assert suggest_preprocessing(model, faces) is None
    wrong = FloatModel(model.network, replace(model.info, mean=(0, 0, 0), std=(1, 1, 1)))
    assert "--colour rgb --mean 127.5" in suggest_preprocessing(wrong, faces)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("name", ["espdl_mfn", "espdl_mbf"])
def test_published_embedders_convert_and_name_people(cli, name):
    source, webcam = SHARED / f"peers/{name}.onnx", SHARED / "data/webcam"
    model, image = load_source(str(source))[0], np.resize(IMAGE, (112, 112, 3))
    reference = onnxruntime.InferenceSession(source).run(
        None, {"input": model.prepare(image[None]).contiguous().numpy()}
    )
    assert model(image)[0] == pytest.approx(reference[0][0], abs=1e-3)
    assert (
        cli("quantize", source, "-o", "m.tflite", "--calibration", SHARED / "data/photos").status
        == 0
    )
    assert read_model("m.tflite").info.proof["mean_cosine"] >= 0.98
    cli("enroll", "five", webcam / "person5_visit1.mp4")
    for clip, names in ("person5_visit2.mp4", {"five"}), ("person8_visit2.mp4", set()):
        events = cli("run", "--camera", webcam / clip, "--model", "m.tflite", "--json").lines
        assert {event["name"] for event in events} - {None} == names


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nns1", "nns3", "nns4", "nn2"])
def test_every_architecture_converts_and_maps(cli, people, name):
    torch.manual_seed(0)
    checkpoint = Checkpoint(name, 128)
    network = checkpoint.build_network().train()
    for _ in range(30):  # Gives batch norm its statistics.
        network(torch.rand(2, 3, *checkpoint.design.info.size) * 2 - 1).detach()
    checkpoint.weights = network.state_dict()
    checkpoint.save(Path("model.pt"))
    assert (
        "every operator should map"
        in cli("quantize", "model.pt", "--calibration", people, "--force").out
    )
    assert read_impostors(read_model("model.tflite").info.impostors).face_count == 12


def test_the_look_alike_tail_covers_a_high_group_and_a_wide_one():
    tails = [(-0.04, 0.12), (-0.21, 0.17)]
    centre, spread = impostors.cover_tails(tails)
    assert all(centre + spread * z > c + s * z - 1e-3 for c, s in tails for z in (3.2, 3.7, 4.1))
