"""The liveness teacher: MiniFASNetV2, from Minivision's Silent-Face-Anti-Spoofing."""

import runpy
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor, nn

from ...errors import ModelError
from ..tensor_file import read_tensors

SOURCE_PATH = "src/model_lib/MiniFASNet.py"
WEIGHTS_PATH = "resources/anti_spoof_models/2.7_80x80_MiniFASNetV2.pth"
INPUT_SIZE = 80


class LivenessTeacher(nn.Module):
    feature_count = 128

    def __init__(self, directory: Path) -> None:
        """`directory` is a checkout of that repository, whose network code is executed."""
        super().__init__()
        if not (directory / SOURCE_PATH).is_file():
            raise ModelError(f"{directory} does not contain {SOURCE_PATH}.")
        build_network = runpy.run_path(str(directory / SOURCE_PATH))["MiniFASNetV2"]
        self.body = build_network(conv6_kernel=(5, 5))
        weights = read_tensors(directory / WEIGHTS_PATH)
        self.body.load_state_dict({key.removeprefix("module."): x for key, x in weights.items()})
        self.head, self.body.prob = self.body.prob, nn.Identity()
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of the live class, and the embedding, for RGB images from 0 to 1."""
        pixels = F.interpolate(images, INPUT_SIZE, mode="bilinear").flip(1) * 255
        features = self.body(pixels.contiguous())
        scores = self.head(features)
        return scores[:, 1] - scores[:, ::2].logsumexp(1), features
