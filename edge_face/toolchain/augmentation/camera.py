"""Degradations by lighting, optics, the sensor and compression."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...vision.embed import DARK
from .primitives import (
    draw_bernoulli,
    draw_field,
    draw_normal,
    draw_uniform,
    make_axes,
    smooth_step,
    to_luma,
)


def jitter_exposure(images: Tensor) -> Tensor:
    """Small changes of gamma, gain, offset and white balance."""
    images = images.clamp(1e-4, 1) ** torch.exp(0.13 * draw_normal(images))
    gain = draw_uniform(images, 0.8, 1.15) * (1 + 0.035 * draw_normal(images, 3, 1, 1))
    return torch.addcmul(draw_uniform(images, -0.05, 0.05), images, gain)


def relight(images: Tensor) -> Tensor:
    """Uneven light, and the edge of a shadow."""
    side = images.shape[-1]
    x, y = (axis / side - 0.5 for axis in make_axes(side, images.device))
    distance = x * draw_normal(images) + 0.6 * y * draw_normal(images) + 0.15 * draw_normal(images)
    shadow = smooth_step(distance, draw_uniform(images, 0.01, 0.11))
    shadow = shadow * draw_uniform(images, -0.3, 0.65).clamp(min=0)
    return images * torch.exp(0.22 * draw_field(images, 1, 4)) * (1.1 - shadow)


def to_monochrome(images: Tensor) -> Tensor:
    """Grey from random channel weights, which favour red as an infrared camera does."""
    ranges = (0.2, 1.2), (0, 1), (0, 0.3)
    weights = torch.cat([draw_uniform(images, low, high) for low, high in ranges], 1).square()
    grey = (images * weights / weights.sum(1, keepdim=True)).sum(1, keepdim=True)
    return grey.expand(-1, 3, -1, -1)


def cast_colour(images: Tensor) -> Tensor:
    images = torch.lerp(images, images.mean(1, keepdim=True), draw_uniform(images, -0.5, 0.8))
    return images * torch.exp(0.2 * draw_normal(images, 3, 1, 1))


def overexpose(images: Tensor) -> Tensor:
    return (images * draw_uniform(images, 1.2, 1.9)).clamp(max=1)


def add_flare(images: Tensor) -> Tensor:
    """The low contrast of a backlit scene or a dirty lens."""
    return images * draw_uniform(images, 0.3, 0.7) + draw_uniform(images, 0.1, 0.35)


def add_noise(images: Tensor, max_deviation: float = 0.035) -> Tensor:
    noise = torch.randn_like(images)
    noise = torch.lerp(noise, noise[:, :1], draw_bernoulli(images, 0.6))
    return images + noise * draw_uniform(images, 0, max_deviation)


def underexpose(images: Tensor) -> Tensor:
    """Darken, add sensor noise, and brighten again as `vision.embed` does."""
    images = images * draw_uniform(images, 0.15, 0.65) + draw_uniform(images, 0, 0.04)
    images = (add_noise(images, 0.015).clamp(0, 1) * 255).round() / 255
    margin = images.shape[-1] // 5
    brightness = images[..., margin:-margin, margin:-margin].mean((1, 2, 3), keepdim=True)
    return images * (DARK / 255 / brightness.clamp(min=0.01)).clamp(1, 4)


def blur(images: Tensor) -> Tensor:
    """An anisotropic Gaussian, which covers defocus and motion."""
    x, y = (axis - 5 for axis in make_axes(11, images.device))
    angle = draw_uniform(images, 0, math.pi)
    along = (x * angle.cos() + y * angle.sin()) / draw_uniform(images, 0.7, 3.5)
    across = (y * angle.cos() - x * angle.sin()) / draw_uniform(images, 0.4, 1.8)
    kernels = torch.exp(-0.5 * (along.square() + across.square()))
    kernels = kernels / kernels.sum((2, 3), keepdim=True)
    padded = F.pad(images, (5,) * 4, "replicate").transpose(0, 1).contiguous()
    return F.conv2d(padded, kernels, groups=len(images)).transpose(0, 1)


def sharpen(images: Tensor) -> Tensor:
    smoothed = F.avg_pool2d(F.pad(images, (2,) * 4, "replicate"), 5, 1)
    return images + (images - smoothed) * draw_uniform(images, 0.3, 2)


def compress(images: Tensor) -> Tensor:
    """Like JPEG: quantized 8x8 luma blocks and subsampled chroma. The side is a multiple of 8."""
    count, _, side, _ = images.shape
    k, n = make_axes(8, images.device)
    basis = (torch.cos((2 * k + 1) * n * math.pi / 16) * 0.5 * 0.5 ** ((n == 0) / 2))[0, 0]
    luma = to_luma(images)
    chroma = F.interpolate(F.avg_pool2d(images - luma, 2), side, mode="bilinear")
    blocks = luma.reshape(count, side // 8, 8, side // 8, 8).transpose(2, 3)
    table = (11 + 2 * (k + n) + 0.7 * (k + n).square()).clamp(max=110) / 255
    steps = (table * draw_uniform(images, 0.2, 1.7))[:, None]
    blocks = basis.T @ (((basis @ blocks @ basis.T) / steps).round() * steps) @ basis
    return blocks.transpose(2, 3).reshape(count, 1, side, side) + chroma


def reduce_resolution(images: Tensor, side: int) -> Tensor:
    """The images as a cheap camera gives them at `side` pixels, by day or by night."""
    small = F.interpolate(images.clamp(0, 1), side, mode="bilinear", antialias=side < 48)
    night = to_monochrome(add_noise(small * draw_uniform(small, 0.6, 1.1), 0.06))
    small = torch.lerp(add_noise(small, 0.015), night, draw_bernoulli(small, 0.35)).clamp(0, 1)
    small = torch.lerp(small, compress(small), draw_bernoulli(small, 0.6))
    return F.interpolate(small, images.shape[-1], mode="bilinear")
