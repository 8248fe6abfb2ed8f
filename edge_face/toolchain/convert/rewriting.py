"""Rewrites that preserve a float graph's output, and make it fast and accurate in int8."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ...arrays import Array, l2_normalize
from .graph import Graph
from .quantizing import trace_activations


def rewrite_dense_as_convolution(graph: Graph) -> None:
    """A dense layer over a whole map is a convolution, which can have a scale for each output."""
    dense = graph.operators[-1]
    flatten = graph.get_producer(dense.inputs[0])
    if (
        graph.get_name(dense) != "FULLY_CONNECTED"
        or not flatten
        or graph.get_name(flatten) != "RESHAPE"
    ):
        return
    source, weights = flatten.inputs[0], graph.get_constant(dense.inputs[1])
    if len(graph.get_shape(source)) != 4 or weights is None:
        return
    weights, producer = (
        weights.reshape(-1, *graph.get_shape(source)[1:]),
        graph.get_producer(source),
    )
    if graph.get_name(producer) == "TRANSPOSE" and np.all(
        graph.get_constant(producer.inputs[1], "i4") == np.array([0, 3, 1, 2])
    ):
        source, weights = producer.inputs[0], weights.transpose(0, 2, 3, 1)
    options = schema.Conv2DOptionsT()
    options.padding, options.strideH, options.strideW = schema.Padding.VALID, 1, 1
    options.fusedActivationFunction = dense.builtinOptions.fusedActivationFunction
    bias = dense.inputs[2] if dense.inputs[2] >= 0 else graph.add_constant(np.zeros(len(weights)))
    graph.replace_operator(dense, "CONV_2D", options, [source, graph.add_constant(weights), bias])
    graph.tensors[dense.outputs[0]].shape = [1, 1, 1, len(weights)]


def find_unnormalized_output(graph: Graph) -> int:
    """Return the first activation that is parallel to the output.

    Later operators only normalize it. That is inaccurate in int8, so the runtime does it in floats.
    """
    image = np.random.default_rng(0).uniform(-1, 1, graph.get_shape(graph.main.inputs[0])[1:])
    (values,) = trace_activations(graph.to_bytes(), [image.astype(np.float32)])
    by_tensor = {
        t: l2_normalize(value.ravel())
        for t, value in zip(graph.list_activations(), values, strict=True)
    }
    output = int(graph.main.outputs[0])
    output_direction = by_tensor[output]
    parallel_tensors = (
        t
        for t, direction in by_tensor.items()
        if direction.shape == output_direction.shape
        and np.allclose(direction, output_direction, atol=1e-6)
    )
    return next(parallel_tensors, output)


def _scale_channels(graph: Graph, operator: Any, source: int, factors: Array, relu: bool) -> None:
    """Turn an operator into a 1x1 depthwise convolution."""
    options = schema.DepthwiseConv2DOptionsT()
    options.padding, options.strideH, options.strideW = schema.Padding.VALID, 1, 1
    options.depthMultiplier, options.fusedActivationFunction = 1, int(relu)
    constants = graph.add_constant(factors.reshape(1, 1, 1, -1)), graph.add_constant(factors * 0)
    graph.replace_operator(operator, "DEPTHWISE_CONV_2D", options, [source, *constants])


def rewrite_prelus(graph: Graph) -> None:
    """PReLU is lowered to `relu(x) - a * relu(-x)`, whose multiplications are very slow in int8.

    It equals `x + (1 - a) * relu(-x)`: one depthwise convolution and an addition.
    """
    for subtraction in [
        operator for operator in graph.operators if graph.get_name(operator) == "SUB"
    ]:
        positive, sloped = (graph.get_producer(tensor) for tensor in subtraction.inputs)
        negative = sloped and graph.get_producer(sloped.inputs[0])
        if [op and graph.get_name(op) for op in (positive, sloped, negative)] != [
            "RELU",
            "MUL",
            "MUL",
        ]:
            continue
        x, slope = positive.inputs[0], graph.get_constant(sloped.inputs[1])
        shape, rectified = graph.get_shape(x), negative.builtinOptions.fusedActivationFunction == 1
        negated = negative.inputs[0] == x and np.all(graph.get_constant(negative.inputs[1]) == -1)
        if (
            not (negated and rectified)
            or slope is None
            or len(shape) != 4
            or slope.size not in (1, shape[3])
        ):
            continue
        gains, term = np.resize(1 - slope, shape[3]), negative.outputs[0]
        _scale_channels(graph, negative, x, -np.abs(gains), relu=True)
        if (gains < 0).any():
            _scale_channels(graph, sloped, term, np.sign(gains), relu=False)
            term = sloped.outputs[0]
        options = schema.AddOptionsT()
        options.fusedActivationFunction = subtraction.builtinOptions.fusedActivationFunction
        graph.replace_operator(subtraction, "ADD", options, [x, term])
    graph.set_outputs(graph.main.outputs)
