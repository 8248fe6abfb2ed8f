"""Masks, glasses, caps and other occluders, drawn on 112x112 aligned crops."""

import math

import torch
from torch import Tensor

from .primitives import draw_bernoulli, draw_field, draw_uniform, make_axes, smooth_step


def _get_face_axes(images: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Pixel coordinates u and v, and the landmarks: 0 is between the eyes, v = 1 at the mouth."""
    x, y = make_axes(images.shape[-1], images.device)
    eyes, mouth = landmarks[:, :2].mean(1), landmarks[:, 3:].mean(1)
    scale = (mouth[:, 1] - eyes[:, 1]).clamp(30, 60).view(-1, 1, 1, 1)
    origin = torch.stack([(eyes[:, 0] + mouth[:, 0]) / 2, eyes[:, 1]], 1)
    u = (x - origin[:, 0].view(-1, 1, 1, 1)) / scale
    v = (y - origin[:, 1].view(-1, 1, 1, 1)) / scale
    return u, v, ((landmarks - origin[:, None]) / scale[:, 0])[..., None, None, None]


def _make_fabric(images: Tensor) -> Tensor:
    grey = draw_uniform(images, 0, 1).square().expand(-1, 3, -1, -1)
    saturation = draw_uniform(images, 0, 1).square()
    colour = torch.lerp(grey, draw_uniform(images, 0, 1, 3, 1, 1), saturation)
    pattern = draw_field(images, 3, 24) * 0.12 * draw_uniform(images, 0, 1) ** 4
    return colour * (1 + 0.15 * draw_field(images, 1, 6)) + pattern


def _make_surgical_mask(images: Tensor, u: Tensor, v: Tensor) -> Tensor:
    ranges = (0.65, 1), (0.88, 1), (0.95, 1.05)
    colour = torch.cat([draw_uniform(images, low, high) for low, high in ranges], 1)
    pleats = torch.sin((v - 0.15 * u * u) * draw_uniform(images, 14, 32))
    pleats = pleats * draw_uniform(images, -0.03, 0.07).clamp(min=0)
    creases = draw_field(images, 1, 5) * draw_uniform(images, -0.02, 0.1).clamp(min=0)
    return colour * draw_uniform(images, 0.6, 1) * (1 + pleats + creases)


def add_mask(images: Tensor, landmarks: Tensor, templates: Tensor) -> Tensor:
    """A drawn mask, or one cut from `templates`, which holds zero or more masked crops."""
    u, v, points = _get_face_axes(images, landmarks)
    nose = points[:, 2, 0]
    uses_template = draw_bernoulli(images, 0.55 if len(templates) else 0)
    top = draw_uniform(images, 0.1, 0.42) + 0.4 * draw_bernoulli(images, 0.1)
    top = torch.lerp(top, draw_uniform(images, 0.22, 0.36), uses_template)
    slope = ((u - 0.6 * nose).abs() / draw_uniform(images, 0.35, 0.7)).clamp(max=1)
    top = top + draw_uniform(images, 0, 0.22) * slope
    across = ((u + 0.5 * nose) / draw_uniform(images, 0.85, 1.25)).abs()
    down = (v - 0.55) / draw_uniform(images, 1.1, 1.35)
    alpha = smooth_step(v - top) * smooth_step(1 - across**3 - down.square(), 0.04)
    strap = smooth_step(0.025 - (v - top + 0.55 * (across - 0.9)).abs(), 0.01)
    alpha = torch.maximum(alpha, strap * smooth_step(across - 0.9) * draw_bernoulli(images, 0.5))
    surgical = _make_surgical_mask(images, u, v)
    texture = torch.lerp(_make_fabric(images), surgical, draw_bernoulli(images, 0.55))
    if len(templates):
        rows = torch.randint(len(templates), (len(images),), device=images.device)
        texture = torch.lerp(texture, templates[rows] / 255, uses_template)
    return torch.lerp(images, texture, alpha)


def add_glasses(images: Tensor, landmarks: Tensor, is_tinted: bool) -> Tensor:
    u, v, points = _get_face_axes(images, landmarks)
    eye_distance = (points[:, 1, 0] - points[:, 0, 0]).abs().clamp(0.5, 1)
    width = eye_distance * draw_uniform(images, 0.36, 0.52)
    height = draw_uniform(images, 0.2, 0.38) if is_tinted else draw_uniform(images, 0.15, 0.34)
    power, drop = draw_uniform(images, 2, 4), draw_uniform(images, -0.02, 0.1)
    left, right = (
        ((u - points[:, eye, 0]) / width).abs() ** power
        + ((v - points[:, eye, 1] - drop) / height).abs() ** power
        for eye in (0, 1)
    )
    radius = torch.minimum(left, right) ** (1 / power)
    glare = smooth_step(draw_field(images, 1, 9) - 1.3, 0.25)
    glare = glare * draw_uniform(images, -0.4, 0.7).clamp(min=0)
    if is_tinted:
        tint = draw_uniform(images, 0, 0.35, 3, 1, 1) * draw_bernoulli(images, 0.3)
        colour = draw_uniform(images, 0, 0.14) + tint + glare
        opacity = draw_uniform(images, 0.65, 1.35).clamp(max=1)
    else:
        colour, opacity = draw_uniform(images, 0.7, 1, 3, 1, 1), glare
    images = torch.lerp(images, colour, smooth_step(1 - radius, 0.03) * opacity)
    thickness = draw_uniform(images, 0.03, 0.22)
    bridge = smooth_step(thickness * 0.4 - (v + draw_uniform(images, 0, 0.1)).abs(), 0.01)
    bridge = bridge * smooth_step(radius - 1) * smooth_step(0.95 - u.abs())
    rim = torch.maximum(smooth_step(thickness - (radius - 1).abs(), 0.025), bridge)
    rim_colour = draw_uniform(images, 0, 1) ** 4 * draw_uniform(images, 0.6, 1, 3, 1, 1)
    return torch.lerp(images, rim_colour, rim)


def add_cap(images: Tensor, landmarks: Tensor) -> Tensor:
    u, v, _ = _get_face_axes(images, landmarks)
    curve = draw_uniform(images, -0.05, 0.35) * u * u + draw_uniform(images, -0.1, 0.1) * u
    brim = draw_uniform(images, -0.55, -0.1) + curve
    shadow = draw_uniform(images, 0, 0.7) * smooth_step(
        brim + draw_uniform(images, 0, 0.6) - v, 0.08
    )
    return torch.lerp(images * (1 - shadow), _make_fabric(images), smooth_step(brim - v))


def add_occluder(images: Tensor, landmarks: Tensor) -> Tensor:
    """A hand, a phone or another head: a rotated ellipse of skin, fabric or another crop."""
    u, v, _ = _get_face_axes(images, landmarks)
    u, v = u - draw_uniform(images, -1, 1), v - draw_uniform(images, 0, 1.5)
    angle = draw_uniform(images, 0, math.pi)
    along, across = u * angle.cos() + v * angle.sin(), v * angle.cos() - u * angle.sin()
    length, width = draw_uniform(images, 0.5, 1.3), draw_uniform(images, 0.2, 0.6)
    alpha = smooth_step(1 - (along / length).square() - (across / width).square(), 0.05)
    skin = images[..., 60:80, 36:76].mean((2, 3), keepdim=True) * draw_uniform(images, 0.8, 1.2)
    fingers = 0.3 * torch.sin(across * draw_uniform(images, 12, 20)) ** 8
    skin = skin * (1 + 0.1 * draw_field(images, 1, 7) - fingers)
    other_crop = images.roll(1, 0).transpose(2, 3).roll(40, 3)
    texture = torch.lerp(_make_fabric(images), other_crop, draw_bernoulli(images, 0.5))
    return torch.lerp(images, torch.lerp(texture, skin, draw_bernoulli(images, 0.5)), alpha)
