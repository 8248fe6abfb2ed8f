"""Building blocks that are fast in int8 and map to an Edge TPU."""

import torch
from torch import Tensor, nn

# The middle of the 112x112 crop, moved down: many training crops have a smeared top.
FACE_WINDOW = (11, 20, 90, 90)


def build_convolution(
    inputs: int,
    outputs: int,
    kernel: int,
    stride: int = 1,
    *,
    relu: bool = True,
    padded: bool = True,
) -> nn.Sequential:
    """Convolution, batch norm and ReLU, which conversion folds into one operator."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * padded, bias=False),
        nn.BatchNorm2d(outputs),
        *([nn.ReLU(inplace=True)] if relu else []),
    )


def concatenate_channels(branches: list[Tensor]) -> Tensor:
    """Concatenate along channels."""
    for branch in branches:
        if branch.requires_grad and not branch.is_cuda:
            # A sliced gradient sends ReLU and batch norm down a path ten times slower.
            branch.register_hook(lambda g: g.contiguous(memory_format=torch.channels_last))
    return torch.cat(branches, 1)


class InceptionBlock(nn.Module):
    """Joins a 1x1 branch and a 1x1-then-3x3 branch, projects back, and adds the input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        point, spatial = max(width // 48, 1) * 16, width // 2
        self.point = build_convolution(width, point, 1)
        self.spatial = nn.Sequential(
            build_convolution(width, spatial, 1), build_convolution(spatial, spatial, 3)
        )
        self.project = build_convolution(point + spatial, width, 1, relu=False)
        nn.init.constant_(self.project.get_parameter("1.weight"), 0.2)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.project(concatenate_channels([self.point(x), self.spatial(x)])))
