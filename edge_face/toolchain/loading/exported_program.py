"""Loads a `torch.export` archive (`.pt2`) as a module with a batch size of one."""

import json
import os
import re
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import nn

from ...errors import ModelError
from ..output_suppression import suppress_library_output
from ..tensor_file import summarize_error

_EXECUTABLE_MEMBER = re.compile(r"aotinductor/|(custom|opaque)_obj")
_SHAPE_EXPRESSION = re.compile(r"(?:'[a-z]+\d+'|[A-Z]\w*+|[a-z]++=|[a-z]++\d++|[-+*/(), \d])*+")
"""SymPy's constructors, symbols and arithmetic, with no attribute access or Python built-in."""


def _reject_embedded_code(path: Path) -> None:
    """`torch.export.load` unpickles objects, loads libraries and evaluates shape expressions."""
    refusal = f"{path} contains {{}}, which can run code. Export the network to ONNX instead."

    def check_record(record: dict[str, Any]) -> dict[str, Any]:
        if not _SHAPE_EXPRESSION.fullmatch(record.get("expr_str", "")):
            raise ModelError(refusal.format(f"the expression {record['expr_str'][:80]!r}"))
        if record.get("use_pickle"):
            raise ModelError(refusal.format("a pickled weight or constant"))
        return record

    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if _EXECUTABLE_MEMBER.search(name):
                raise ModelError(refusal.format(name))
            if name.endswith(".json") and "/extra/" not in name:
                json.loads(archive.read(name), object_hook=check_record)


def load_exported_program(path: Path) -> tuple[nn.Module, list[int]]:
    """Return the network and its input shape, in which a dynamic dimension is 0."""
    try:
        _reject_embedded_code(path)
        with (
            suppress_library_output(),
            # The variable overrides the loader's own `weights_only=False`.
            patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="1"),
            path.open("rb") as file,  # Given a path, PyTorch requires the suffix `.pt2`.
        ):
            program = torch.export.load(file)
    except ModelError:
        raise
    except Exception as error:  # The loader has no error type of its own.
        raise ModelError(
            f"{path} is damaged, contains pickled objects, or was exported by an incompatible "
            f"version of PyTorch: {summarize_error(error)}"
        ) from error
    input_names = program.graph_signature.user_inputs
    shapes = [node.meta["val"].shape for node in program.graph.nodes if node.name in input_names]
    if len(shapes) != 1 or len(shapes[0]) != 4:
        raise ModelError(f"{path} is not a face embedder: its only input must be an image batch.")
    shape = [length if isinstance(length, int) else 0 for length in shapes[0]]
    for node in program.graph.nodes:
        if "reshape" in str(node.target) or "view" in str(node.target):
            sizes = node.args[1]
            if shape[0] > 1 and isinstance(sizes, list) and sizes[0] == shape[0]:
                node.update_arg(1, [1, *sizes[1:]])  # Replaces the fixed batch size.
    network = program.module(check_guards=False)
    network.validate_inputs = False  # type: ignore[assignment]
    return network, shape
