"""An ONNX graph as a PyTorch module, so that all formats share one conversion to TFLite."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import Tensor, nn

from ...errors import ModelError
from ..output_suppression import suppress_library_output
from .onnx_operators import OPERATORS, STATIC_ARGUMENT_OPERATORS

_DYNAMIC_BATCH = {"Reshape": 0, "Expand": 1}
"""For each operator, the shape value that keeps the input's dimension."""


class OnnxNetwork(nn.Module):
    def __init__(self, model: onnx.ModelProto, batch_size: int = 1) -> None:
        """`batch_size` is the graph's fixed batch size. The module accepts any batch size."""
        super().__init__()
        graph = model.graph
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        nodes = []
        for node in graph.node:
            if node.op_type == "Constant":
                value = onnx.helper.get_attribute_value(node.attribute[0])
                is_tensor = isinstance(value, onnx.TensorProto)
                constants[node.output[0]] = (
                    numpy_helper.to_array(value) if is_tensor else np.array(value)
                )
            else:
                nodes.append(node)
        unsupported = sorted({node.op_type for node in nodes} - set(OPERATORS))
        if unsupported:
            raise ModelError(
                f"Unsupported ONNX operator: {', '.join(unsupported)}. Replace it in the network, "
                "or convert from PyTorch (.pt2), which supports more."
            )
        self._input, self._outputs = graph.input[0].name, [value.name for value in graph.output]
        self._buffer_names: dict[str, str] = {}
        self._steps = []
        for node in nodes:
            options = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            options = {k: v.decode() if isinstance(v, bytes) else v for k, v in options.items()}
            arguments: list[Any] = [name or None for name in node.input]
            for index, name in enumerate(node.input):
                if name in constants and index and node.op_type in STATIC_ARGUMENT_OPERATORS:
                    arguments[index] = constants[name].tolist()
                elif name in constants and name not in self._buffer_names:
                    self._buffer_names[name] = f"constant{len(self._buffer_names)}"
                    tensor = torch.tensor(constants[name])
                    self.register_buffer(
                        self._buffer_names[name],
                        tensor.float() if tensor.is_floating_point() else tensor,
                    )
            if node.op_type in _DYNAMIC_BATCH and arguments[1][0] == batch_size:
                arguments[1][0] = _DYNAMIC_BATCH[node.op_type]
            self._steps.append((node.op_type, arguments, options, list(node.output)))

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        values = {name: self.get_buffer(buffer) for name, buffer in self._buffer_names.items()}
        values[self._input] = x
        for operator, arguments, options, names in self._steps:
            inputs = [values[a] if isinstance(a, str) else a for a in arguments]
            result = OPERATORS[operator](*inputs, **options)
            values.update(
                zip(names, result if isinstance(result, tuple) else [result], strict=False)
            )
        outputs = tuple(values[name] for name in self._outputs)
        return outputs[0] if len(outputs) == 1 else outputs


def load_onnx(path: Path, size: tuple[int, int] | None) -> tuple[nn.Module, list[int]]:
    """Return the network and its input shape. `size` replaces a dynamic height and width."""
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise ModelError(f"{path} is truncated, or is not an ONNX model: {error}") from error
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    if len(inputs) != 1 or len(inputs[0].type.tensor_type.shape.dim) != 4:
        raise ModelError(f"{path} is not a face embedder: its only input must be an image batch.")
    batch, *dimensions = inputs[0].type.tensor_type.shape.dim
    batch_size, batch.dim_value = batch.dim_value, max(batch.dim_value, 1)
    for dimension, length in zip(
        [s for s in dimensions if s.dim_value < 1], size or (112, 112), strict=False
    ):
        dimension.dim_value = length
    del model.graph.input[:], model.graph.value_info[:]
    model.graph.input.extend(inputs)
    with suppress_library_output():
        from onnxscript.optimizer import optimize

        model = optimize(model)  # Folds the shape arithmetic into constants.
    return OnnxNetwork(model, max(batch_size, 1)), [
        1,
        *(dimension.dim_value for dimension in dimensions),
    ]
