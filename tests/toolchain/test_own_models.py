"""A user's detector, refiner and liveness model replace the bundled ones."""

import shutil
from pathlib import Path

import pytest

from edge_face import Recognizer
from edge_face.errors import ModelError
from edge_face.toolchain.convert.graph import Graph, add_metadata
from edge_face.vision.model_file import read_model


def write_negative_model(kind, path):
    """Copy a bundled model with output biases so negative that it detects no face."""
    file = read_model(kind)
    graph = Graph(file.content)
    for operator in graph.operators:
        if operator.outputs[0] in graph.main.outputs:
            bias = graph.tensors[operator.inputs[2]]
            bias.buffer = graph.add_buffer(b"\0\0\0\xf0" * bias.shape[0])
    Path(path).write_bytes(add_metadata(graph.to_bytes(), file.info))


@pytest.mark.parametrize("kind", ["detector", "refiner"])
def test_the_option_the_setting_and_the_parameter_select_the_file(cli, media, kind):
    def count_faces(*options):
        return len(cli("embed", media / "grace.jpg", "--json", *options).lines[0]["faces"])

    Path("settings").mkdir()
    write_negative_model(kind, "settings/negative.tflite")
    Path("settings/config.toml").write_text(f'{kind} = "negative.tflite"')
    assert count_faces(f"--{kind}", shutil.copy(read_model(kind).path, "copy.tflite")) == 1
    assert count_faces(f"--{kind}", "settings/negative.tflite") == 0
    assert count_faces("--config", "settings/config.toml") == 0
    with Recognizer(**{kind: "settings/negative.tflite"}) as recognizer:
        assert not recognizer.embed(media / "grace.jpg")


@pytest.mark.parametrize(
    ("name", "wrong_kind"),
    [("detector", "refiner"), ("refiner", "detector"), ("liveness_model", "detector")],
)
def test_a_model_of_the_wrong_kind_is_an_error(cli, media, name, wrong_kind):
    path, clip = read_model(wrong_kind).path, media / "grace.avi"
    result = cli("run", "--camera", clip, "--liveness", "on", f"--{name.replace('_', '-')}", path)
    assert result.fails_with(path.name)
    with pytest.raises(ModelError, match=path.name), Recognizer(**{name: path}) as recognizer:
        list(recognizer.watch(clip))
