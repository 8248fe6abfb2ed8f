"""A static check of whether every operator of a graph will map to an Edge TPU."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .graph import Graph

_POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")
MAX_VERSIONS = {
    "CONV_2D": 5,
    "DEPTHWISE_CONV_2D": 6,
    "FULLY_CONNECTED": 9,
    **dict.fromkeys(("MUL", "MAXIMUM", "MINIMUM"), 4),
    **dict.fromkeys(("ADD", "SUB", "PAD", "MEAN", "CONCATENATION", "RESIZE_BILINEAR", *_POOLS), 3),
    **dict.fromkeys(("RELU", "RELU6", "LOGISTIC", "TANH", "QUANTIZE", "L2_NORMALIZATION"), 2),
    **dict.fromkeys(("PRELU", "RESHAPE"), 1),
}
"""The operators that compiler 16.0 maps."""
MEAN_CHANNEL_MULTIPLE = 4


def _check_tensors(graph: Graph, operator: Any) -> Iterator[str]:
    for index in set(graph.list_activations()) & {*operator.inputs, *operator.outputs}:
        tensor, shape = graph.tensors[index], graph.get_shape(index)
        if tensor.type not in (schema.TensorType.INT8, schema.TensorType.UINT8):
            yield "is not int8"
        if tensor.shapeSignature is not None and -1 in tensor.shapeSignature:
            yield "has a dynamic size"
        if len(shape) > 4 or any(side > 1 for side in shape[:-3]):
            yield "has more than three dimensions over 1"


def _check_concatenation(graph: Graph, operator: Any) -> Iterator[str]:
    """A constant input maps only as zero padding."""
    for index in operator.inputs:
        tensor = graph.tensors[index]
        values = graph.get_constant(index, "u1" if tensor.type == schema.TensorType.UINT8 else "i1")
        zero_point = getattr(tensor.quantization, "zeroPoint", None)
        if values is not None and (len(operator.inputs) != 2 or np.any(values != zero_point)):
            yield "has a constant input that is not the zero padding of one other input"


def _check_mean(graph: Graph, operator: Any) -> Iterator[str]:
    shape, axes = graph.get_shape(operator.inputs[0]), graph.get_constant(operator.inputs[1], "i4")
    reduced_axes = set() if axes is None else {axis % len(shape) for axis in axes.tolist()}
    if 0 in reduced_axes:
        yield "averages over the batch"
    if len(shape) - 1 in reduced_axes and shape[-1] % MEAN_CHANNEL_MULTIPLE:
        yield f"averages over a channel count that is not a multiple of {MEAN_CHANNEL_MULTIPLE}"


def _check_operator(graph: Graph, operator: Any) -> Iterator[str]:
    name, version = (
        graph.get_name(operator),
        graph.model.operatorCodes[operator.opcodeIndex].version,
    )
    options, inputs = operator.builtinOptions, operator.inputs
    if name not in MAX_VERSIONS:
        yield "is not an Edge TPU operator"
        return
    if version > MAX_VERSIONS[name]:
        yield f"has version {version}, and the compiler supports up to {MAX_VERSIONS[name]}"
    yield from _check_tensors(graph, operator)
    if name in (*_POOLS, "CONCATENATION") and options.fusedActivationFunction:
        yield "has a fused activation"
    if name.endswith("CONV_2D") and options.dilationWFactor != options.dilationHFactor:
        yield "has different dilations in x and y"
    if name == "CONV_2D" and graph.get_shape(inputs[0])[-1] != graph.get_shape(inputs[1])[-1]:
        yield "is grouped"
    if name == "FULLY_CONNECTED":
        scales = getattr(graph.tensors[inputs[1]].quantization, "scale", None)
        if scales is not None and len(scales) > 1:
            yield "has a scale for each output"
    if name == "PRELU" and any(side > 1 for side in graph.get_shape(inputs[1])[:-1]):
        yield "has a slope that varies in x or y"
    if name == "CONCATENATION":
        yield from _check_concatenation(graph, operator)
    if name == "MEAN":
        yield from _check_mean(graph, operator)


def find_unmappable_operators(content: bytes) -> list[str]:
    """Describe each kind of operator that will stay on the CPU, with its count."""
    graph = Graph(content)
    counts = Counter(
        f"{graph.get_name(operator)} {problem}"
        for operator in graph.operators
        for problem in sorted(set(_check_operator(graph, operator)))
    )
    return [f"{problem} ({count}x)" for problem, count in counts.items()]
