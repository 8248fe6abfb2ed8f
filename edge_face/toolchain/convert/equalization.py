"""Cross-layer equalization of each activation's channels, which share one int8 scale.

A channel can be scaled up in its producer and down again in its consumers,
since ReLU and PReLU commute with that (Nagel et al., 2019). MobileNets need it.
"""

from typing import Any

import numpy as np

from ...arrays import Array
from .graph import Graph
from .quantizing import trace_activations

MAX_GAIN = 32
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")


def _commutes_with_scaling(operator: Any) -> bool:
    return getattr(operator.builtinOptions, "fusedActivationFunction", 0) in (0, 1)


def _get_weights(graph: Graph, operator: Any, input_index: int) -> Array:
    values = graph.get_constant(operator.inputs[input_index])
    assert values is not None
    return values.reshape(graph.get_shape(operator.inputs[input_index]))


def _is_constant_convolution(graph: Graph, operator: Any) -> bool:
    if graph.get_name(operator) not in _CONVOLUTIONS or min(operator.inputs) < 0:
        return False
    return all(graph.get_constant(tensor) is not None for tensor in operator.inputs[1:])


def _is_plain_convolution(graph: Graph, operator: Any) -> bool:
    """Whether the weights' last axis is the input channel: no groups and no depth multiplier."""
    return (
        _is_constant_convolution(graph, operator)
        and graph.get_shape(operator.inputs[1])[3] == graph.get_shape(operator.inputs[0])[3]
    )


def _is_part_of_prelu(graph: Graph, operator: Any) -> bool:
    if graph.get_name(operator) != "DEPTHWISE_CONV_2D" or not _is_plain_convolution(
        graph, operator
    ):
        return False
    return (
        graph.get_shape(operator.inputs[1])[1:3] == [1, 1]
        and not _get_weights(graph, operator, 2).any()
    )


def _find_consumers(graph: Graph, producer: Any) -> list[Any]:
    """Return the convolutions that can undo a scaling of `producer`, or [] if any path cannot."""
    scaled, consumers = {int(producer.outputs[0])}, []
    for operator in graph.operators:
        if scaled.isdisjoint(operator.inputs):
            continue
        name = graph.get_name(operator)
        preserves_scale = name in ("PAD", "MAX_POOL_2D") or (
            name == "ADD" and scaled.issuperset(operator.inputs)
        )
        if (preserves_scale or _is_part_of_prelu(graph, operator)) and _commutes_with_scaling(
            operator
        ):
            scaled.add(int(operator.outputs[0]))
        elif _is_plain_convolution(graph, operator):
            consumers.append(operator)
        else:
            return []
    return consumers if scaled.isdisjoint(graph.main.outputs) else []


def _scale_constant(graph: Graph, operator: Any, input_index: int, factors: Array) -> None:
    inputs = list(operator.inputs)
    inputs[input_index] = graph.add_constant(_get_weights(graph, operator, input_index) * factors)
    operator.inputs = inputs


def equalize_channels(graph: Graph, inputs: Array) -> None:
    traces = trace_activations(graph.to_bytes(), inputs)
    peaks = [
        [np.abs(a).reshape(-1, a.shape[-1] if a.ndim else 1).max(0) for a in activations]
        for activations in traces
    ]
    by_tensor = {
        t: np.max(tensor_peaks, 0)
        for t, tensor_peaks in zip(graph.list_activations(), zip(*peaks, strict=True), strict=True)
    }
    for producer in graph.operators:
        if (
            not _is_constant_convolution(graph, producer)
            or not _commutes_with_scaling(producer)
            or not (consumers := _find_consumers(graph, producer))
        ):
            continue
        peak = by_tensor[int(producer.outputs[0])]
        gains = np.minimum(peak.max() / (peak + 1e-12), MAX_GAIN).clip(1)
        # Only a depthwise consumer has a scale for each input channel. In any other, the inverse
        # gains cost weight precision, so the imbalance is split between the two layers.
        if any(graph.get_name(consumer) == "CONV_2D" for consumer in consumers):
            gains = np.sqrt(gains)
        _scale_constant(
            graph,
            producer,
            1,
            gains[:, None, None, None] if graph.get_name(producer) == "CONV_2D" else gains,
        )
        _scale_constant(graph, producer, 2, gains)
        for consumer in consumers:
            _scale_constant(graph, consumer, 1, 1 / gains)
    graph.set_outputs(graph.main.outputs)
    graph.anonymize_tensors()
