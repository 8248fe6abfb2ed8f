"""Third-party files in the forms in which training code saves them."""

import argparse
import enum
import os
import zipfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from edge_face.errors import ModelError
from edge_face.toolchain.loading import download
from edge_face.toolchain.loading.sources import load_source
from edge_face.toolchain.options import ThirdPartyOptions

from . import networks
from .networks import SIZE, TrainingWrapper, get_arch_options, save_network

pytestmark = pytest.mark.filterwarnings("ignore")
IMAGE = np.random.default_rng(0).integers(0, 256, (*SIZE, 3), np.uint8)
ARCH = get_arch_options("Embedder")


class Precision(enum.Enum):
    HALF = 16


class AttributeDict(dict):
    pass


class CreatesDirectory:
    def __reduce__(self):
        return os.mkdir, ("executed",)


@pytest.fixture
def network():
    torch.manual_seed(1)
    network = networks.Embedder()
    network(torch.randn(4, 3, *SIZE))  # Updates the batch norm statistics.
    return network.eval()


def load_model(path, factory="Embedder", **options):
    arch = f"{networks.__name__}:{factory}"
    return load_source(path, ThirdPartyOptions(arch, SIZE, **options))[0]


def assert_same_output(model, network, tolerance=1e-5):
    expected = network(model.prepare(IMAGE[None]).contiguous()).detach().numpy()
    assert model(IMAGE)[0] == pytest.approx(expected[0], abs=tolerance)


def add_prefix(prefix, network):
    return {prefix + key: value for key, value in network.state_dict().items()}


def make_training_state(network):
    optimizer = torch.optim.Adam(network.parameters())
    optimizer.state[next(network.parameters())] = {"exp_avg": torch.ones(3)}
    state = {
        "args": argparse.Namespace(rate=0.1, output=Path("runs"), precision=Precision.HALF),
        "hyper_parameters": AttributeDict(sizes=range(3), by_precision={Precision.HALF: 1}),
        "metrics": defaultdict(list, accuracy=[np.float64(0.9)], roc=np.ones(3), seen={1}),
        "best_accuracy": torch.tensor(0.9),
        "rng_state": torch.get_rng_state(),
        "optimizer": optimizer.state_dict(),
        "state_dict": add_prefix("module.", network),
    }
    state["args"].state = state
    return state


SAVERS = {
    "wrapped": lambda n, path: torch.save({"epoch": 3, "net": n.state_dict()}, path),
    "tuple": lambda n, path: torch.save((3, n.state_dict()), path),
    "backbone prefix": lambda n, path: torch.save(add_prefix("backbone.", n), path),
    "nested prefix": lambda n, path: torch.save(add_prefix("_orig_mod.model.module.", n), path),
    "namespace": lambda n, path: torch.save(make_training_state(n), path),
    "protocol 5": lambda n, path: torch.save(make_training_state(n), path, pickle_protocol=5),
    "legacy": lambda n, path: torch.save(
        make_training_state(n), path, _use_new_zipfile_serialization=False
    ),
    "no batch counter": lambda n, path: torch.save(
        {key: value for key, value in n.state_dict().items() if value.ndim}, path
    ),
    "module": torch.save,
    "legacy module": lambda n, path: torch.save(n, path, _use_new_zipfile_serialization=False),
    "data parallel": lambda n, path: torch.save({"model": torch.nn.DataParallel(n)}, path),
    "traced": lambda n, path: torch.jit.trace(n, torch.zeros(1, 3, *SIZE)).save(path),
    "scripted": lambda n, path: torch.jit.script(n).save(path),
    "safetensors": lambda n, path: save_file(n.state_dict(), path),
    "exported": lambda n, path: os.rename(save_network(n, "pt2"), path),
}


@pytest.mark.parametrize("form", SAVERS)
def test_each_checkpoint_form_loads_the_same_network(network, form, caplog):
    SAVERS[form](network, "net.pth.tar")
    assert_same_output(load_model("net.pth.tar"), network)
    assert not [record for record in caplog.records if record.name.startswith("edge_face")]


@pytest.mark.parametrize("batch_size", [1, 4, None])
@pytest.mark.parametrize("suffix", ["pt2", "onnx"])
def test_an_exported_graph_needs_no_options(network, suffix, batch_size):
    model, _ = load_source(save_network(network, suffix, batch_size))
    assert (model.info.size, model.info.window) == (SIZE, (8, 0, 96, 112))
    assert model.info.dimensions == 64
    assert_same_output(model, network)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_float_types_load(network, dtype):
    torch.save({"args": argparse.Namespace(), "net": network.to(dtype).state_dict()}, "net.pt")
    assert_same_output(load_model("net.pt"), network.float())


@pytest.mark.parametrize("colour", ["rgb", "bgr"])
@pytest.mark.parametrize("suffix", ["pt", "pt2", "onnx"])
def test_a_one_channel_network_receives_grayscale(suffix, colour):
    network = networks.build_grayscale().eval()
    path = save_network(network, suffix, channel_count=1)
    model = load_model(path, "build_grayscale", colour=colour, mean=(0,), std=(255,))
    gray = torch.from_numpy(cv2.cvtColor(IMAGE.astype("f4"), cv2.COLOR_BGR2GRAY)) / 255
    assert model(IMAGE)[0] == pytest.approx(network(gray[None, None])[0].detach().numpy(), abs=1e-5)
    with pytest.raises(ModelError, match="one --mean"):
        load_model(path, "build_grayscale", mean=(1, 2, 3))


def test_unused_weights_are_an_error_that_names_them(cli, network):
    extra = {"body.6.weight": torch.ones(3), "logits.bias": torch.ones(3)}
    torch.save(network.state_dict() | extra, "net.pt")
    result = cli("quantize", "net.pt", *ARCH, "--force")
    assert result.fails_with("body.6.weight, logits.bias") and "--ignore-keys" in result.err
    result = cli("quantize", "net.pt", *ARCH, "--ignore-keys", "logits.*")
    assert result.fails_with("body.6.weight") and "logits" not in result.err
    assert_same_output(load_model("net.pt", ignore_keys=("logits.*", "body.6.*")), network)


def test_a_backbone_beside_its_head_needs_the_prefix_option(cli, network):
    save_network(TrainingWrapper(network), "pt")
    result = cli("quantize", "net.pt", *ARCH)
    assert result.fails_with("head.weight, head.bias") and "--prefix backbone." in result.err
    for prefix in "backbone.", "backbone":
        assert_same_output(load_model("net.pt", prefix=prefix), network)
    assert cli("quantize", "net.pt", *ARCH, "--prefix", "encoder").fails_with("No key")


def test_missing_and_mismatched_weights_are_named(cli, network):
    weights = network.state_dict() | {"dense.bias": torch.ones(5)}
    del weights["gate.bias"]
    torch.save(weights, "net.pt")
    result = cli("quantize", "net.pt", *ARCH)
    assert result.fails_with("Missing from the file: gate.bias")
    assert "dense.bias ((5,) in the file, (64,) in the network)" in result.err


def test_one_of_several_state_dicts_is_selected_and_reported(cli, network):
    first = networks.Embedder().eval()
    torch.save({"model": first.state_dict(), "ema": network.state_dict()}, "net.pt")
    assert "weights in model, not those in ema" in cli("quantize", "net.pt", *ARCH).err
    assert_same_output(load_model("net.pt"), first)
    assert_same_output(load_model("net.pt", state_key="ema"), network)
    assert cli("quantize", "net.pt", *ARCH, "--state-key", "best").fails_with("model, ema")


def test_torchscript_is_named_and_its_suggested_export_works(cli, network):
    SAVERS["traced"](network, "net.pt")
    assert cli("quantize", "net.pt").fails_with("is TorchScript")
    example = (torch.zeros(1, 3, *SIZE),)
    torch.onnx.export(torch.jit.load("net.pt"), example, "model.onnx", dynamo=False)
    assert_same_output(load_source("model.onnx")[0], network)
    torch.jit.freeze(torch.jit.load("net.pt")).save("frozen.pt")
    assert cli("quantize", "frozen.pt", *ARCH).fails_with("frozen")


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_code_is_never_run(cli, network, is_zip):
    torch.save(CreatesDirectory(), "net.pt", _use_new_zipfile_serialization=is_zip)
    assert cli("quantize", "net.pt", *ARCH).fails_with("state_dict()")
    content = {"hook": CreatesDirectory(), "net": network.state_dict()}
    torch.save(content, "net.pt", _use_new_zipfile_serialization=is_zip)
    assert_same_output(load_model("net.pt"), network)
    assert not Path("executed").exists()


def test_code_in_an_exported_program_is_never_run(cli, network):
    torch.save(CreatesDirectory(), "pickle.pt")
    with zipfile.ZipFile(save_network(network, "pt2", None)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    inputs, graph = (
        next(name for name in members if part in name) for part in ("sample_inputs", "models/")
    )
    expression = b'"expr_str": "' + b"__import__('os').mkdir('executed') or "
    for name, content in (
        (inputs, Path("pickle.pt").read_bytes()),
        (graph, members[graph].replace(b'"expr_str": "', expression)),
    ):
        with zipfile.ZipFile("edited.pt2", "w") as archive:
            for member, data in (members | {name: content}).items():
                archive.writestr(member, data)
        assert cli("quantize", "edited.pt2").fails_with("edited.pt2")
        assert not Path("executed").exists()


@pytest.mark.parametrize("form", ["wrapped", "legacy", "traced", "safetensors", "onnx"])
def test_a_truncated_file_is_called_truncated(cli, network, form):
    path = Path("net.onnx" if form == "onnx" else "net.pt")
    SAVERS.get(form, lambda *_: save_network(network, "onnx"))(network, str(path))
    path.write_bytes(path.read_bytes()[:9000])
    assert cli("quantize", path, *ARCH).fails_with("truncated")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"\x89HDF\r\n", "not a PyTorch, safetensors or ONNX file"),
    ],
)
def test_a_file_that_is_no_model_is_identified(cli, content, expected):
    Path("net.pt").write_bytes(content)
    assert cli("quantize", "net.pt").fails_with(expected)


def test_each_unusable_network_names_its_cause(cli, network):
    def quantize(network, suffix, *options):
        return cli("quantize", save_network(network, suffix), *options)

    assert quantize(networks.build_classifier(), "onnx").fails_with("classifier")
    assert quantize(networks.Unsupported(), "onnx").fails_with("operator: Sin")
    assert quantize(network, "pt").fails_with("--arch")
    assert quantize(network, "pt", *get_arch_options("missing")).fails_with("Cannot build")
    assert quantize(network, "pt", *ARCH, "--input-size", "112x112").fails_with("--input-size")
    rgbd = networks.build_rgbd()
    assert quantize(rgbd, "pt", *get_arch_options("build_rgbd")).fails_with("[1, 4, 56, 48]")
    network.dense.bias.data[0] = torch.nan
    assert quantize(network, "pt", *ARCH).fails_with("NaN")
    assert cli("quantize", "hf://owner/repo").fails_with("OWNER/REPO/FILE")


def test_a_download_logs_its_licence(network, monkeypatch):
    Path("README.md").write_text("---\nlicense: apache-2.0\n---\n")
    files, warnings = {"README.md": "README.md", "deep/net.pt": save_network(network, "pt")}, []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repository, name: files[name])
    monkeypatch.setattr(download.log, "warning", lambda _, *values: warnings.append(values))
    assert_same_output(load_model("hf://owner/repo/deep/net.pt"), network)
    assert warnings == [("owner/repo", "apache-2.0")]
