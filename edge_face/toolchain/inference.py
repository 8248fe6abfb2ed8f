"""Device selection, and batched inference with our float networks."""

import os
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Array

INFERENCE_BATCH_SIZE = 128


def select_device() -> tuple[torch.device, torch.dtype]:
    """The device to train on, and the fastest precision that it supports natively."""
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        return device, torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    # An emulated bfloat16 is far slower than float32.
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    return torch.device("cpu"), torch.bfloat16 if has_bfloat16 else torch.float32


def compile_on_cuda(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Fuse the kernels of `function` on a GPU. On a CPU, compilation does not repay its time."""
    return torch.compile(function, dynamic=False) if torch.cuda.is_available() else function


def to_input_tensor(images: Array | Tensor, network: nn.Module) -> Tensor:
    """Convert (n, height, width, 3) bytes to channels-first floats from -1 to 1."""
    pixels = torch.as_tensor(images, device=next(network.parameters()).device)
    return pixels.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


@torch.no_grad()
def predict(network: nn.Module, images: Array) -> Array:
    parts = np.array_split(images, len(images) // INFERENCE_BATCH_SIZE + 1)
    outputs = [network(to_input_tensor(part, network)) for part in parts]
    return torch.cat(outputs).float().cpu().numpy()
