import gc
import socket

import pytest

from edge_face.errors import ModelError
from edge_face.vision import edgetpu, tflite
from edge_face.vision.model_file import read_model


@pytest.fixture
def compiled_model(cli, compiler):
    assert cli("compile", "--model", "nns2").status == 0
    return read_model("nns2")


@pytest.fixture
def loaded_libraries(monkeypatch):
    """The delegates that this process has loaded, as opposed to the probe's child."""
    libraries = []
    monkeypatch.setattr(tflite.import_interpreter_module(), "load_delegate", libraries.append)
    yield libraries
    edgetpu._devices_by_model.clear()


def test_compiling_needs_the_compiler_and_every_operator(cli, monkeypatch, request):
    argv = "compile", "--model", "nns2"
    assert cli(*argv).fails_with("coral.ai")
    request.getfixturevalue("compiler")
    monkeypatch.setenv("FAKE_SUBGRAPHS", "0")
    assert cli(*argv).fails_with("0 Edge TPU subgraphs")
    monkeypatch.setenv("FAKE_SUBGRAPHS", "1")
    monkeypatch.setenv("FAKE_STATUS", "Operation not supported")
    assert cli(*argv).fails_with("PAD (4x): Operation not supported")
    assert not any(path.exists() for path in edgetpu.get_compiled_paths(read_model("nns2")))


def test_stale_compiled_file_is_never_used(compiled_model):
    assert edgetpu.find_compiled(compiled_model).content == compiled_model.content
    stale_content = compiled_model.content + edgetpu.make_source_trailer(read_model("refiner"))
    edgetpu.get_compiled_paths(compiled_model)[1].write_bytes(stale_content)
    assert "not compiled from this model" in edgetpu.load_on_device(compiled_model, "auto", 1)[1]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [("raise OSError", "is missing"), ("raise ValueError", "apex"), ("os.abort()", "crashed")],
)
def test_failing_delegate_is_loaded_only_in_a_child(
    compiled_model, delegate, loaded_libraries, statement, expected
):
    delegate(statement)
    description = edgetpu.load_on_device(compiled_model, "auto", 1)[1]
    assert description.startswith("the CPU") and expected in description
    with pytest.raises(ModelError, match=expected):
        edgetpu.load_on_device(compiled_model, "edgetpu", 1)
    assert not loaded_libraries


def test_device_in_use_is_never_probed(compiled_model, delegate, tmp_path):
    delegate(f"open({str(tmp_path / 'probed')!r}, 'w')")
    with socket.socket(socket.AF_UNIX) as lock:
        lock.bind(edgetpu.LOCK_ADDRESS)
        assert edgetpu.IN_USE_MESSAGE in edgetpu.load_on_device(compiled_model, "auto", 1)[1]
    assert not (tmp_path / "probed").exists()


def test_models_share_one_delegate_and_the_last_releases_the_lock(
    compiled_model, delegate, loaded_libraries
):
    delegate("pass")
    results = [edgetpu.load_on_device(compiled_model, "auto", 1) for _ in range(2)]
    assert [description for _, description in results] == ["the Edge TPU"] * 2
    assert loaded_libraries == ["libedgetpu.so.1"]
    with socket.socket(socket.AF_UNIX) as lock:
        results.pop()
        with pytest.raises(OSError, match="in use"):
            lock.bind(edgetpu.LOCK_ADDRESS)
        results.pop()
        gc.collect()
        lock.bind(edgetpu.LOCK_ADDRESS)
