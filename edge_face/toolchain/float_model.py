"""A PyTorch network behind the runtime's `Model` interface."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Array
from ..vision.metadata import ModelInfo


class FloatModel:
    def __init__(self, network: nn.Module, info: ModelInfo) -> None:
        self.network, self.info = network, info

    def prepare(self, images: Array) -> Tensor:
        """Convert a batch of BGR images to the network's normalized NCHW input."""
        ordered = images[..., ::-1] if self.info.colour == "rgb" else images
        scaled = (ordered - np.array(self.info.mean, "f4")) / np.array(self.info.std, "f4")
        return torch.from_numpy(scaled).permute(0, 3, 1, 2)

    @torch.no_grad()
    def __call__(self, image: Array) -> list[Array]:
        device = next(iter(self.network.state_dict().values())).device
        outputs = self.network(self.prepare(image[None]).to(device))
        outputs = [outputs] if isinstance(outputs, Tensor) else outputs
        return [output[0].movedim(0, -1).float().cpu().numpy() for output in outputs]
