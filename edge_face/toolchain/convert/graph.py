"""Reading, editing and writing TFLite graphs."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ...arrays import Array
from ...vision.metadata import METADATA_KEY, ModelInfo
from ...vision.model_file import BLANK_DIGEST

OPERATOR_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
ALIGNMENT = 16


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """The schema specifies 16-byte alignment, which ARM requires, but its writer ignores it."""

    def Pack(self, builder: flatbuffers.Builder) -> Any:
        if self.data is not None:
            builder.Prep(ALIGNMENT, len(self.data))
        return super().Pack(builder)


class Graph:
    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        for buffer in self.model.buffers:
            if buffer.size:  # Stored after the flatbuffer, which old runtimes do not support.
                buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
        self.main = self.model.subgraphs[0]
        self.tensors, self.operators = self.main.tensors, self.main.operators

    def get_name(self, operator: Any) -> str:
        code = self.model.operatorCodes[operator.opcodeIndex]
        return str(OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)])

    def get_shape(self, tensor: int) -> list[int]:
        shape = self.tensors[tensor].shape
        return [] if shape is None else [int(side) for side in shape]

    def get_constant(self, tensor: int, dtype: str = "f4") -> Array | None:
        data = self.model.buffers[self.tensors[tensor].buffer].data
        return None if data is None or not len(data) else np.frombuffer(data, dtype)

    def get_producer(self, tensor: int) -> Any:
        return next((operator for operator in self.operators if tensor in operator.outputs), None)

    def list_activations(self) -> list[int]:
        """Return the tensor indices of the input, then of each operator's outputs."""
        return [
            int(t) for t in (*self.main.inputs, *(t for op in self.operators for t in op.outputs))
        ]

    def set_outputs(self, tensors: list[int]) -> None:
        """End the graph at these tensors, and drop the operators that they do not need."""
        self.main.outputs, required = tensors, set(tensors)
        for entry, tensor in zip(self.model.signatureDefs[0].outputs, tensors, strict=True):
            entry.tensorIndex = tensor
        for operator in self.operators[::-1]:
            if required.isdisjoint(operator.outputs):
                self.operators.remove(operator)
            else:
                required.update(operator.inputs)
        required = set(self.list_activations()) | {
            t for op in self.operators for t in op.inputs if t >= 0
        }
        new_indices = {old: new for new, old in enumerate(sorted(required))} | {-1: -1}
        self.tensors[:] = [self.tensors[old] for old in sorted(required)]
        for owner in *self.operators, self.main:
            owner.inputs, owner.outputs = (
                [new_indices[t] for t in ts] for ts in (owner.inputs, owner.outputs)
            )
        for entry in *self.model.signatureDefs[0].inputs, *self.model.signatureDefs[0].outputs:
            entry.tensorIndex = new_indices[entry.tensorIndex]

    def add_buffer(self, data: bytes) -> int:
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(data, np.uint8)
        return len(self.model.buffers) - 1

    def add_constant(self, values: Array) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = b"", list(values.shape)
        tensor.buffer = self.add_buffer(values.astype(np.float32).tobytes())
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def replace_operator(self, operator: Any, name: str, options: Any, inputs: list[int]) -> None:
        """Change the operator's type, options and inputs. Its outputs are unchanged."""
        codes, builtin = self.model.operatorCodes, getattr(schema.BuiltinOperator, name)
        if all(code.builtinCode != builtin for code in codes):
            codes.append(schema.OperatorCodeT())
            codes[-1].builtinCode = codes[-1].deprecatedBuiltinCode = builtin
        operator.opcodeIndex = [code.builtinCode for code in codes].index(builtin)
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        operator.builtinOptions, operator.inputs = options, inputs

    def anonymize_tensors(self) -> None:
        """Replace the tensor names, which can contain local paths, with short unique ones."""
        for index, tensor in enumerate(self.tensors):
            tensor.name = f"t{index}"

    def count_multiply_adds(self) -> int:
        total = 0
        for operator in self.operators:
            name = self.get_name(operator)
            if name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
                output, weights = (
                    self.get_shape(operator.outputs[0]),
                    self.get_shape(operator.inputs[1]),
                )
                total += int(np.prod(output[:-1]) * np.prod(weights))
        return total

    def to_bytes(self) -> bytes:
        used = {owner.buffer for owner in (*self.tensors, *(self.model.metadata or ()))}
        for index, buffer in enumerate(self.model.buffers):
            self.model.buffers[index] = _AlignedBuffer()
            self.model.buffers[index].data = buffer.data if index in used else None
        builder = flatbuffers.Builder(1 << 20)
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def add_metadata(content: bytes, info: ModelInfo) -> bytes:
    """Return the model with `info` and the file's SHA-256 in its metadata."""
    graph, entry = Graph(content), schema.MetadataT()
    description = json.dumps({**asdict(info), "digest": BLANK_DIGEST}).encode()
    entry.name, entry.buffer = METADATA_KEY, graph.add_buffer(description)
    graph.model.metadata = [entry]
    unsigned_content = graph.to_bytes()
    digest = hashlib.sha256(unsigned_content).hexdigest()
    return unsigned_content.replace(
        description, description.replace(BLANK_DIGEST.encode(), digest.encode())
    )
