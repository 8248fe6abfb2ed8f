"""New identities, blended from faces of one pose. A teacher labels them."""

import torch
from torch import Tensor

from .primitives import draw_bernoulli, draw_field, draw_uniform, make_axes, resample, smooth_step

BAND_EDGES = ((43, 0.35), (62, 0.7), (82, 0.5))
"""Rows at the brow, under the eyes and under the nose, with the odds of changing face there."""


def _match_colour(crops: Tensor, reference: Tensor) -> Tensor:
    current, target = (
        images[..., 45:100, 32:80].mean((2, 3), keepdim=True) + 0.03
        for images in (crops, reference)
    )
    return crops * (target / current) ** draw_uniform(crops, 0.5, 1)


def _draw_symmetric_alpha(crops: Tensor) -> Tensor:
    field = draw_field(crops, 1, 7)
    return torch.sigmoid((field + field.flip(3)) * 3)


def blend_faces(first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    """Blend 112x112 crops through smooth alpha masks, then deform the result."""
    x, y = make_axes(first.shape[-1], first.device)
    sign = torch.ones_like(y)
    for row, probability in BAND_EDGES:
        edge = smooth_step(y - row - draw_uniform(first, -4, 4), 2.5)
        sign = sign * (1 - 2 * draw_bernoulli(first, probability) * edge)
    bands = 0.5 + 0.5 * sign * draw_uniform(first, 0.6, 1.3).clamp(max=1)
    alpha = torch.lerp(_draw_symmetric_alpha(first), bands, draw_bernoulli(first, 0.65))
    crops = torch.lerp(first, _match_colour(second, first), alpha * draw_bernoulli(first, 0.88))
    alpha = _draw_symmetric_alpha(first) ** 2 * draw_bernoulli(first, 0.3)
    crops = torch.lerp(crops, _match_colour(third, first), alpha)
    shift = 0.8 * draw_field(first, 2, 7) * draw_uniform(first, 0.3, 1.5)
    mirrored = shift.flip(3) * draw_uniform(first, 0.4, 1)
    x, y = x + shift[:, :1] - mirrored[:, :1], y + shift[:, 1:] + mirrored[:, 1:]
    return resample(crops, x, y, "bicubic").clamp(0, 1)
