"""Measures activation ranges, and quantizes a graph with them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from ...arrays import Array
from ...errors import ModelError
from ..output_suppression import suppress_library_output
from .graph import Graph

CLIPPED_PERCENT = 15
"""The percentage of calibration images whose extreme activation may fall outside a range."""
MAX_QUANTIZED_BIAS = 2**26


def trace_activations(content: bytes, inputs: Iterable[Array]) -> Iterator[list[Array]]:
    """For each float input, yield every activation of a float or int8 graph, dequantized."""
    with suppress_library_output():
        interpreter = Interpreter(model_content=content, experimental_preserve_all_tensors=True)
        interpreter.allocate_tensors()
    details = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    tensors = [details[index] for index in Graph(content).list_activations()]
    for values in inputs:
        scale, zero_point = tensors[0]["quantization"]
        model_input = (
            np.clip(np.round(values / scale) + zero_point, -128, 127).astype(np.int8)
            if scale
            else values
        )
        interpreter.set_tensor(tensors[0]["index"], model_input[None])
        interpreter.invoke()
        yield [_dequantize(interpreter.get_tensor(tensor["index"]), tensor) for tensor in tensors]


def _dequantize(values: Array, tensor: dict[str, Any]) -> Array:
    scale, zero_point = tensor["quantization"]
    return (values.astype(np.float32) - zero_point) * scale if scale else values


def measure_ranges(graph: Graph, inputs: Iterable[Array]) -> Array:
    """Return the lower and upper bound of each activation."""
    extremes = np.array(
        [
            [(a.min(), a.max()) for a in activations]
            for activations in trace_activations(graph.to_bytes(), inputs)
        ],
        "f4",
    )
    low, high = (
        np.percentile(extremes[..., 0], CLIPPED_PERCENT, 0),
        np.percentile(extremes[..., 1], 100 - CLIPPED_PERCENT, 0),
    )
    return np.column_stack([np.minimum(low, 0), np.maximum(high, 1e-6)])


def _prevent_bias_overflow(graph: Graph, ranges: dict[int, Array]) -> None:
    """A bias uses its weights' scale, so it overflows if a channel's weights are all near 0."""
    for operator in graph.operators:
        if (
            graph.get_name(operator) not in ("CONV_2D", "DEPTHWISE_CONV_2D")
            or min(operator.inputs) < 0
        ):
            continue
        source, kernel, bias = operator.inputs
        weights, biases = graph.get_constant(kernel), graph.get_constant(bias)
        if weights is None or biases is None:
            continue
        weights = weights.copy()
        dense = graph.get_name(operator) == "CONV_2D"
        rows = weights.reshape(len(biases), -1) if dense else weights.reshape(-1, len(biases)).T
        min_magnitude = np.abs(biases) * 127 * 255 / np.ptp(ranges[source]) / MAX_QUANTIZED_BIAS
        is_too_small = np.abs(rows).max(1) < min_magnitude
        if is_too_small.any():
            rows[is_too_small, 0] = min_magnitude[is_too_small]
            graph.tensors[kernel].buffer = graph.add_buffer(weights.tobytes())


def quantize(graph: Graph, ranges: Array) -> bytes:
    with suppress_library_output():
        from ai_edge_quantizer import qtyping, quantizer, recipe

    if len(ranges) != len(graph.list_activations()):
        raise ModelError("The checkpoint's ranges do not fit this converter. Give --calibration.")
    by_tensor = dict(zip(graph.list_activations(), ranges.astype(np.float32), strict=True))
    for operator in graph.operators[::-1]:
        if (
            graph.get_name(operator) == "CONCATENATION"
        ):  # A shared scale avoids requantizing inputs.
            by_tensor |= {int(tensor): by_tensor[operator.outputs[0]] for tensor in operator.inputs}
    _prevent_bias_overflow(graph, by_tensor)
    statistics = {}
    for tensor, (low, high) in by_tensor.items():
        shape = [1] * len(graph.get_shape(tensor))
        statistics[graph.tensors[tensor].name] = {
            "min": np.full(shape, low),
            "max": np.full(shape, high),
        }
    with suppress_library_output():
        converter = quantizer.Quantizer(bytearray(graph.to_bytes()), recipe.static_wi8_ai8())
        # The Edge TPU supports only one scale for a dense layer.
        dense = qtyping.TFLOperationName.FULLY_CONNECTED
        converter.add_static_config(".*", dense, 8, 8, qtyping.QuantGranularity.TENSORWISE)
        content = bytes(
            converter.quantize(statistics, enable_progress_report=False).quantized_model
        )
    result = Graph(content)
    float_operators = {
        result.get_name(operator)
        for operator in result.operators
        for tensor in (*operator.inputs, *operator.outputs)
        if tensor >= 0 and result.tensors[tensor].type == schema.TensorType.FLOAT32
    }
    if float_operators:
        names = ", ".join(sorted(float_operators - {"QUANTIZE", "DEQUANTIZE"} or float_operators))
        raise ModelError(f"Unsupported operator in int8: {names}. Replace it in the network.")
    return content
