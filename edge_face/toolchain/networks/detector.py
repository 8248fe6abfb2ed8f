"""The single-stage detector, and the refiner that verifies its proposals."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from ...vision.heads import OUTPUT_COUNT
from ...vision.metadata import ModelInfo
from .layers import build_convolution

DETECTOR = ModelInfo(
    "detector",
    "detector",
    (256, 256),
    levels=({"stride": 8, "usual_side": 24}, {"stride": 16, "usual_side": 64}),
)
FACE_SIZE_RANGES = ((10, 38), (28, 136))
"""In pixels, for each output. Larger faces are found in the next level of the image pyramid."""
REFINER = ModelInfo(
    "refiner", "refiner", (48, 48), (-14, -10, 140, 140), levels=({"stride": 48, "usual_side": 32},)
)
INITIAL_LOGIT = -3


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            build_convolution(width, width // 2, 3),
            build_convolution(width // 2, width, 1, relu=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + super().forward(x))


def _build_head(width: int) -> nn.Conv2d:
    layer = nn.Conv2d(width, OUTPUT_COUNT, 1)
    layer.get_parameter("bias").data[0] = INITIAL_LOGIT
    return layer


class Detector(nn.Module):
    """Has no upsampling, which would fix the input's size in the converted file."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Conv2d(3, 24, 4, 4, bias=False), nn.BatchNorm2d(24), nn.ReLU(inplace=True)
        self.fine = nn.Sequential(
            *stem, build_convolution(24, 32, 3, 2), build_convolution(32, 32, 3)
        )
        self.coarse = nn.Sequential(
            build_convolution(32, 64, 3, 2), *(Residual(64) for _ in range(3))
        )
        self.small_faces = nn.Sequential(build_convolution(32, 24, 3), _build_head(24))
        self.large_faces = nn.Sequential(build_convolution(64, 64, 1), _build_head(64))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.fine(x)
        return self.small_faces(x), self.large_faces(self.coarse(x))


def build_refiner() -> nn.Sequential:
    layers: list[nn.Module] = [build_convolution(3, 16, 3, 2)]
    for inputs, width, count in (16, 32, 0), (32, 64, 2), (64, 96, 1):
        layers += [build_convolution(inputs, width, 3, 2), *(Residual(width) for _ in range(count))]
    body = nn.Sequential(
        *layers,
        nn.Flatten(),
        nn.Linear(96 * 3 * 3, 128, bias=False),
        nn.BatchNorm1d(128),
        nn.ReLU(inplace=True),
    )
    # Released checkpoints store the last layer under the key `answer`.
    return nn.Sequential(OrderedDict(body=body, answer=nn.Linear(128, OUTPUT_COUNT)))
