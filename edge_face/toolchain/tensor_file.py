"""Reads the tensors in a PyTorch or safetensors file, without running code from it."""

import io
import pickle
import warnings
import zipfile
from collections import OrderedDict
from enum import Enum
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from ..errors import ModelError


class FileFormat(Enum):
    PICKLE = "PyTorch"
    TORCHSCRIPT = "TorchScript"
    EXPORTED_PROGRAM = "torch.export"
    SAFETENSORS = "safetensors"
    ONNX = "ONNX"


def _detect_archive_format(path: Path) -> FileFormat:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.rpartition("/")[2] for name in archive.namelist()}
    except zipfile.BadZipFile as error:
        raise ModelError(f"{path} is truncated: its ZIP directory is missing.") from error
    if names & {"archive_format", "serialized_exported_program.json"}:
        return FileFormat.EXPORTED_PROGRAM
    if "data.pkl" in names:
        return FileFormat.TORCHSCRIPT if "constants.pkl" in names else FileFormat.PICKLE
    raise ModelError(f"{path} is a ZIP archive that PyTorch did not write. Extract the model.")


def detect_format(path: Path) -> FileFormat:
    """Detect the format from the content, because `.pt` and `.bin` are used for most of them."""
    try:
        with path.open("rb") as file:
            header = file.read(64)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    if header.startswith(b"PK\x03\x04"):
        return _detect_archive_format(path)
    if header[4:9] == b"\0\0\0\0{":  # The high half of the header's length, then its JSON.
        return FileFormat.SAFETENSORS
    if header.startswith(b"\x80"):
        return FileFormat.PICKLE
    if header.startswith(b"version https://git-lfs"):
        raise ModelError(f"{path} is a Git LFS pointer, not the model. Run `git lfs pull`.")
    if header.lstrip().startswith(b"<"):
        raise ModelError(f"{path} is a web page, not the model. Download the raw file.")
    if not header:
        raise ModelError(f"{path} is empty.")
    if path.suffix.lower() == ".onnx":  # Protocol buffers have no signature.
        return FileFormat.ONNX
    raise ModelError(
        f"{path} is not a PyTorch, safetensors or ONNX file. Extract it if it is compressed, or "
        "export the network to a .onnx file."
    )


class Placeholder(dict[Any, Any]):
    """Replaces each class and function that a pickle names, and stores only the object's state."""

    dump_patches = False  # PyTorch's legacy reader requires this attribute of a module's class.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def __call__(self, *args: Any) -> "Placeholder":
        return Placeholder()

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            self.update(state)

    def extend(self, items: Any) -> None:
        """Discard the items of a list subclass."""

    append = extend

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)  # An enum member or a class can be a dictionary key.


class _TensorUnpickler(pickle.Unpickler):
    """Builds tensors and plain containers. It imports nothing that the file names."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *args: torch._utils._rebuild_tensor(*args[:4])
            case "torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state":
                return lambda tensor, *_: tensor
        return Placeholder


def _load_with_placeholders(source: Path | io.BytesIO) -> Any:
    restricted_pickle = SimpleNamespace(
        __name__=__name__,
        Unpickler=_TensorUnpickler,
        load=lambda file, **options: _TensorUnpickler(file, **options).load(),
    )
    return torch.load(source, "cpu", restricted_pickle, weights_only=False)


def _strip_torchscript_code(path: Path) -> io.BytesIO:
    """Without its code and constants, a TorchScript archive has the layout of `torch.save`."""
    stripped = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(stripped, "w") as target:
        for name in source.namelist():
            if not name.partition("/")[2].startswith(("code/", "constants")):
                target.writestr(name, source.read(name))
    stripped.seek(0)
    return stripped


def read_tensors(path: Path) -> Any:
    """Return the file's tensors and plain values, with a `Placeholder` for any other object."""
    file_format = detect_format(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            if file_format is FileFormat.SAFETENSORS:
                from safetensors.torch import load_file

                return load_file(path)
            if file_format is FileFormat.TORCHSCRIPT:
                return _load_with_placeholders(_strip_torchscript_code(path))
            if file_format is FileFormat.PICKLE:
                try:
                    return torch.load(path, "cpu", weights_only=True)
                except pickle.UnpicklingError:
                    return _load_with_placeholders(path)
    except Exception as error:  # The readers have no common error type.
        raise ModelError(
            f"{path} is truncated or damaged, or was not written by {file_format.value}: "
            f"{summarize_error(error)}"
        ) from error
    raise ModelError(f"{path} is in the {file_format.value} format, and is not a checkpoint.")


def summarize_error(error: Exception) -> str:
    """Return the first line of a library's error message, which can be empty or very long."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
