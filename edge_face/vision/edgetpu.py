"""Loading a model on an Edge TPU, or on the CPU if that fails.

A mismatched libedgetpu crashes the process, so a child process tries the delegate first. Opening a
USB Coral resets it and aborts any other process that uses it, so a lock guards both steps.
"""

import socket
import subprocess
import sys
import threading
import weakref
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError
from ..paths import get_data_directory
from .model_file import ModelFile, read_model
from .tflite import TfliteModel, import_interpreter_module

LIBRARY = "libedgetpu.so.1"
PROBE_TIMEOUT = 20
LOCK_ADDRESS = "\0edge-face/edgetpu"
"""Binding this abstract socket locks out every user's processes, and a crash releases it."""
IN_USE_MESSAGE = "another edge-face process is using the Coral"

_EXIT_NO_LIBRARY, _EXIT_NO_DEVICE = 3, 4
_PROBE_ERRORS = {
    _EXIT_NO_LIBRARY: f"{LIBRARY} is missing; install feranick's build of libedgetpu",
    _EXIT_NO_DEVICE: "no Coral responds; plug it in, join the group plugdev (USB) or apex (PCIe "
    "and M.2), and stop any other program that uses it",
}


@dataclass(frozen=True)
class _OpenDevice:
    delegate: Any
    lock: socket.socket


_devices_by_model: weakref.WeakKeyDictionary[TfliteModel, _OpenDevice] = weakref.WeakKeyDictionary()
_open_lock = threading.Lock()


def make_source_trailer(file: ModelFile) -> bytes:
    """Return the bytes that end a compiled file and identify its source model."""
    return f"\nedge-face source {file.digest}\n".encode()


def get_compiled_paths(file: ModelFile) -> tuple[Path, Path]:
    """Return the compiled copy's possible paths: beside the model, and in the data directory."""
    name = f"{file.path.stem}_edgetpu.tflite"
    return file.path.with_name(name), get_data_directory() / "edgetpu" / name


def find_compiled(file: ModelFile) -> ModelFile:
    paths, trailer = list(filter(Path.is_file, get_compiled_paths(file))), make_source_trailer(file)
    for path in paths:
        if (content := path.read_bytes()).endswith(trailer):
            return replace(file, path=path, content=content.removesuffix(trailer))
    reason = f"{paths[0]} was not compiled from this model" if paths else "no compiled model"
    raise ModelError(f"{reason}; run `edge-face compile`")


def _probe_in_child(file: ModelFile) -> None:
    command = [sys.executable, "-m", __name__, str(file.path)]
    try:
        child = subprocess.run(command, capture_output=True, timeout=PROBE_TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise ModelError(
            f"the Coral did not respond within {PROBE_TIMEOUT} s; unplug it and plug it in again"
        ) from None
    if child.returncode < 0:
        raise ModelError(f"{LIBRARY} crashed; Google's build is too old, so install feranick's")
    if child.returncode:
        default = "the compiled model failed on the Coral; compile it again"
        raise ModelError(_PROBE_ERRORS.get(child.returncode, default))


def _open_device(file: ModelFile) -> _OpenDevice:
    with ExitStack() as cleanup:
        lock = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        try:
            lock.bind(LOCK_ADDRESS)
        except OSError:
            raise ModelError(IN_USE_MESSAGE) from None
        _probe_in_child(file)
        device = _OpenDevice(import_interpreter_module().load_delegate(LIBRARY), lock)
        weakref.finalize(device, cleanup.pop_all().close).atexit = False
    return device


def _load_on_edge_tpu(file: ModelFile) -> TfliteModel:
    """Models in one process share the delegate, and the lock is released with the last of them."""
    compiled = find_compiled(file)
    with _open_lock:
        device = next(_devices_by_model.values(), None) or _open_device(file)
        model = TfliteModel(compiled, delegate=device.delegate)
        _devices_by_model[model] = device
    return model


def load_on_device(file: ModelFile, device: str, threads: int) -> tuple[TfliteModel, str]:
    """Load on `auto`, `cpu` or `edgetpu`. Also return where the model runs, and why."""
    if device not in ("auto", "cpu", "edgetpu"):
        raise ModelError(f"device must be auto, cpu or edgetpu, not {device!r}.")
    if device == "cpu":
        return TfliteModel(file, threads), "the CPU"
    try:
        return _load_on_edge_tpu(file), "the Edge TPU"
    except (ModelError, ValueError) as error:
        reason = str(error) or "another program is using the Coral"
    if device == "edgetpu":
        raise ModelError(f"Cannot use the Edge TPU: {reason}.")
    return TfliteModel(file, threads), f"the CPU (for an Edge TPU: {reason})"


def _run_probe(path: str) -> int:
    compiled = find_compiled(read_model(path))
    try:
        delegate = import_interpreter_module().load_delegate(LIBRARY)
    except OSError:
        return _EXIT_NO_LIBRARY
    except ValueError:
        return _EXIT_NO_DEVICE
    TfliteModel(compiled, delegate=delegate)(np.zeros((*compiled.info.size, 3), np.uint8))
    return 0


if __name__ == "__main__":
    sys.exit(_run_probe(sys.argv[1]))
