"""The network's window on an aligned crop, exact or with alignment errors."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...vision.geometry import CROP
from ..networks.layers import FACE_WINDOW
from .primitives import draw_bernoulli, draw_normal, draw_uniform, make_axes, resample

INPUT_SIDE = 96
"""Augmentation works at the largest NNS input size; other networks get a resized copy."""
DISTORTED_FRACTION, MAX_LOG_ASPECT = 0.13, 0.19
"""The width is scaled by up to exp(MAX_LOG_ASPECT), and the height by its inverse."""


def _make_centred_axes(device: torch.device) -> tuple[Tensor, Tensor]:
    x, y = make_axes(INPUT_SIDE, device)
    return x - (INPUT_SIDE - 1) / 2, y - (INPUT_SIDE - 1) / 2


def _rotate(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()


def sample_window(crops: Tensor, jitter: Tensor, strength: float = 1) -> Tensor:
    """The window, mirrored and perturbed as by landmark error, aspect ratio and frame edges.

    `jitter` scales each crop's landmark error, and `strength` the odds of the other errors.
    """
    left, top, side, _ = FACE_WINDOW
    x, y = _make_centred_axes(crops.device)
    jitter = jitter * (0.7 + 0.9 * draw_bernoulli(crops, 0.15 * strength))
    scale = side / INPUT_SIDE * torch.exp(0.03 * jitter * draw_normal(crops))
    is_distorted = draw_bernoulli(crops, DISTORTED_FRACTION * strength)
    distortion = is_distorted * draw_uniform(crops, -MAX_LOG_ASPECT, MAX_LOG_ASPECT)
    aspect = torch.exp(0.01 * draw_normal(crops) + distortion)
    shear = draw_bernoulli(crops, 0.03 * strength) * draw_uniform(crops, -0.2, 0.2)
    x = (x * (1 - 2 * draw_bernoulli(crops, 0.5)) + y * shear) * scale * aspect
    x, y = _rotate(x, y * scale / aspect, 0.035 * jitter * draw_normal(crops))
    x = x + left + side / 2 - 0.5 + 1.3 * jitter * draw_normal(crops)
    y = y + top + side / 2 - 0.5 + 1.3 * jitter * draw_normal(crops)
    is_tight = draw_bernoulli(crops, 0.07 * strength)
    margins = [
        torch.maximum(draw_bernoulli(crops, 0.025 * strength), is_tight)
        * draw_uniform(crops, 6, max_margin)
        for max_margin in (28, 28, 40, 16)
    ]
    x, y = x.clamp(margins[0], CROP - 1 - margins[1]), y.clamp(margins[2], CROP - 1 - margins[3])
    return resample(crops, x, y)


def resize_windows(windows: Tensor, side: int) -> Tensor:
    return windows if side == windows.shape[-1] else F.interpolate(windows, side, mode="bilinear")


def misalign(windows: Tensor) -> Tensor:
    """Rotate, zoom and shift so far that the result is not an aligned face."""
    x, y = _make_centred_axes(windows.device)
    x, y = _rotate(x, y, draw_uniform(windows, 1.1, 2 * math.pi - 1.1))
    scale = draw_uniform(windows, 0.3, 1.3)
    return resample(
        windows,
        x * scale + draw_uniform(windows, 25, 70),
        y * scale + draw_uniform(windows, 25, 70),
    )
