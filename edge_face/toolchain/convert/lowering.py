"""Lowers a PyTorch network to a float TFLite graph, rewritten for int8 and the Edge TPU."""

import os
import re

import torch
from torch import Tensor, nn

from ...errors import ModelError
from ..float_model import FloatModel
from ..output_suppression import suppress_library_output
from ..tensor_file import summarize_error
from .graph import Graph
from .rewriting import find_unnormalized_output, rewrite_dense_as_convolution, rewrite_prelus


class _ChannelsLast(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network, self.training = network, False

    def forward(self, image: Tensor) -> list[Tensor]:
        outputs = self.network(image.permute(0, 3, 1, 2))
        outputs = [outputs] if isinstance(outputs, Tensor) else outputs
        return [out.permute(0, 2, 3, 1) if out.ndim == 4 else out for out in outputs]


def lower_to_tflite(model: FloatModel) -> tuple[Graph, list[str]]:
    """Return the graph, and a label for each of its activations."""
    os.environ["LITERT_TORCH_SHOW_PROGRESS"] = "n"
    with suppress_library_output():
        import litert_torch

        try:
            converted = litert_torch.convert(
                _ChannelsLast(model.network), (torch.zeros(1, *model.info.size, 3),)
            )
            content = converted.model_content()
        except Exception as error:  # The converter has no error type of its own.
            raise ModelError(
                f"The network uses an unsupported operator: {summarize_error(error)}"
            ) from error
    graph = Graph(content)
    if model.info.kind == "embedder":
        graph.set_outputs([find_unnormalized_output(graph)])
        rewrite_dense_as_convolution(graph)
        rewrite_prelus(graph)
    labels = ["input"]
    for index, operator in enumerate(graph.operators):
        for tensor in operator.outputs:
            scope = graph.tensors[tensor].name.decode().split(";")[0]
            modules = re.findall(
                r"[A-Za-z\d]+_([^/]+)", "/".join(p.split(".")[-1] for p in scope.split("/")[2:])
            )
            labels.append(f"{index} {graph.get_name(operator)} {'.'.join(modules)}".strip())
    graph.anonymize_tensors()
    return graph, labels
