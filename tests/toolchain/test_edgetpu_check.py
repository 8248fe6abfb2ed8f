import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from edge_face.toolchain.convert.edgetpu_check import find_unmappable_operators
from edge_face.toolchain.convert.graph import Graph
from edge_face.vision.model_file import read_model


@pytest.fixture
def graph():
    return Graph(read_model("nns2").content)


def find_operator(graph, name):
    return next(operator for operator in graph.operators if graph.get_name(operator) == name)


def check_graph(graph):
    return "; ".join(find_unmappable_operators(graph.to_bytes()))


@pytest.mark.parametrize("name", ["MAXIMUM", "MINIMUM", "L2_NORMALIZATION", "RESIZE_BILINEAR"])
def test_supported_operator_is_accepted(graph, name):
    code = graph.model.operatorCodes[find_operator(graph, "PAD").opcodeIndex]
    code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
    assert check_graph(graph) == ""


@pytest.mark.parametrize(("x_dilation", "is_mapped"), [(2, True), (1, False)])
def test_dilations_must_be_equal(graph, x_dilation, is_mapped):
    options = find_operator(graph, "CONV_2D").builtinOptions
    options.dilationWFactor, options.dilationHFactor = x_dilation, 2
    assert ("dilations" not in check_graph(graph)) == is_mapped


@pytest.mark.parametrize(
    ("level", "other_input_count", "is_mapped"), [(-5, 1, True), (0, 1, False), (-5, 2, False)]
)
def test_concatenated_constant_must_be_zero_padding(graph, level, other_input_count, is_mapped):
    operator = find_operator(graph, "CONCATENATION")
    tensor = graph.tensors[index := graph.add_constant(np.zeros(1))]
    tensor.type, tensor.buffer = schema.TensorType.INT8, graph.add_buffer(np.int8(level).tobytes())
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.zeroPoint = [-5]
    operator.inputs = [*operator.inputs[:other_input_count], index]
    assert ("constant input" not in check_graph(graph)) == is_mapped


@pytest.mark.parametrize(
    ("axis", "channel_count", "expected"),
    [(1, 3, ""), (3, 8, ""), (-1, 3, "multiple of 4"), (-4, 8, "batch")],
)
def test_mean_axes(graph, axis, channel_count, expected):
    operator = find_operator(graph, "PAD")
    graph.tensors[operator.inputs[0]].shape = [1, 8, 8, channel_count]
    inputs = [operator.inputs[0], graph.add_constant(np.zeros(1))]
    graph.tensors[inputs[1]].buffer = graph.add_buffer(np.int32(axis).tobytes())
    graph.replace_operator(operator, "MEAN", schema.ReducerOptionsT(), inputs)
    problems = [problem for problem in check_graph(graph).split("; ") if "MEAN" in problem]
    assert [expected in problem for problem in problems] == ([True] if expected else [])
