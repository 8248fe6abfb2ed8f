"""DeepID's patches, cut from aligned crops."""

import torch
from torch import Tensor

from ..augmentation.primitives import make_axes, resample, to_luma
from ..networks.deepid import Patch


def cut_patches(patch: Patch, crops: Tensor, landmarks: Tensor) -> Tensor:
    """Network inputs from -1 to 1, for (n, 3, 112, 112) RGB floats from 0 to 1."""
    height, width = patch.shape
    x, y = make_axes(max(patch.shape), crops.device)
    x = (x[..., :width] - (width - 1) / 2) * patch.step
    y = (y[..., :height, :] - (height - 1) / 2) * patch.step
    if patch.landmark is None:
        zeros = torch.zeros_like(crops[:, :1, :1, :1])
        centre_x, centre_y = (zeros + value - 0.5 for value in patch.centre)
    else:
        centre_x, centre_y = landmarks[:, patch.landmark].T.reshape(2, -1, 1, 1, 1)
    patches = resample(crops, x + centre_x, y + centre_y)
    patches = to_luma(patches) if patch.grey else patches
    return (patches * 2 - 1).contiguous(memory_format=torch.channels_last)
