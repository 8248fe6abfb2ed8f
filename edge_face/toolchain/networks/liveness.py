"""The liveness network: a small Inception classifier over a face and its surroundings."""

from collections import OrderedDict

from torch import nn

from ...vision.metadata import ModelInfo
from .layers import InceptionBlock, build_convolution

LIVENESS = ModelInfo("liveness", "liveness", (96, 96))
STEM_WIDTH = 16
STAGES = ((32, 1), (64, 2), (128, 3), (192, 1))
"""The width and the number of blocks of each stage, which starts by halving the resolution."""
FEATURE_COUNT = 256
OUTPUT_COUNT = 2
"""One logit is trained on the labels, and one on the teacher's logit."""


def build_liveness_network() -> nn.Sequential:
    layers: list[nn.Module] = [build_convolution(3, STEM_WIDTH, 3, 2)]
    width = STEM_WIDTH
    for stage_width, depth in STAGES:
        layers.append(build_convolution(width, stage_width, 3, 2))
        layers += [InceptionBlock(stage_width) for _ in range(depth)]
        width = stage_width
    side = LIVENESS.size[0] >> (len(STAGES) + 1)
    body = nn.Sequential(
        *layers, build_convolution(width, FEATURE_COUNT, 1), nn.AvgPool2d(side), nn.Flatten()
    )
    return nn.Sequential(OrderedDict(body=body, head=nn.Linear(FEATURE_COUNT, OUTPUT_COUNT)))
