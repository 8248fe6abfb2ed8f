"""A teacher network that labels aligned crops."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...arrays import Array, l2_normalize
from ..float_model import FloatModel
from ..inference import compile_on_cuda, select_device


class Teacher:
    def __init__(self, model: FloatModel) -> None:
        self._info, (self.device, precision) = model.info, select_device()
        is_cuda = self.device.type == "cuda"
        self._precision = torch.float16 if is_cuda else precision
        self.batch_size = 256 if is_cuda else 8
        """Larger batches fall out of a CPU's cache."""
        self._network = model.network.requires_grad_(False).to(self.device, self._precision)
        self._mean, self._std = (
            torch.tensor(values, device=self.device).view(1, -1, 1, 1)
            for values in (model.info.mean, model.info.std)
        )
        self._run_compiled = compile_on_cuda(self._run)

    def _run(self, crops: Tensor) -> Tensor:
        x, y, width, height = self._info.window
        images = crops[..., y : y + height, x : x + width]
        if (height, width) != self._info.size:
            images = F.interpolate(images, self._info.size, mode="bilinear")
        images = images.flip(1) if self._info.colour == "bgr" else images
        images = ((images * 255 - self._mean) / self._std).to(self._precision)
        outputs: Tensor = self._network(images.contiguous(memory_format=torch.channels_last))
        return outputs.flatten(1).float().nan_to_num(0, 0, 0)

    @torch.no_grad()
    def __call__(self, crops: Tensor) -> Tensor:
        """Raw outputs for (n, 3, 112, 112) RGB floats from 0 to 1."""
        outputs = []
        with torch.autocast(self.device.type, enabled=False):
            for part in crops.split(self.batch_size):
                # The compiled function has one input shape.
                padding = (self.batch_size - len(part)) * crops.is_cuda
                padded = F.pad(part, (0, 0, 0, 0, 0, 0, 0, padding)).contiguous()
                outputs.append(self._run_compiled(padded)[: len(part)])
        return torch.cat(outputs)

    def label_tiles(self, tiles: Tensor) -> Tensor:
        """Raw outputs for (n, 112, 112, 3) RGB bytes, averaged with those of the mirror images."""
        outputs = []
        for part in tiles.split(self.batch_size):
            crops = part.to(self.device).permute(0, 3, 1, 2) / 255
            first, second = self(crops), self(crops.flip(3))
            length = (first.norm(dim=1, keepdim=True) + second.norm(dim=1, keepdim=True)) / 2
            outputs.append(F.normalize(first + second) * length)
        return torch.cat(outputs)

    def embed(self, tiles: Sequence[Array] | Array) -> Array:
        """Unit embeddings."""
        return l2_normalize(self.label_tiles(torch.from_numpy(np.asarray(tiles))).cpu().numpy())


def project(vectors: Array, mean: Array, basis: Array) -> Array:
    return l2_normalize((vectors - mean) @ basis.astype(np.float32))
