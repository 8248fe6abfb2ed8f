"""Random views of a face with its surroundings, and the scenery and cameras that they come with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ...vision.liveness import CONTEXT_SCALE
from . import camera
from .primitives import (
    draw_bernoulli,
    draw_field,
    draw_normal,
    draw_rows,
    draw_uniform,
    make_axes,
    smooth_step,
)

Degradations = list[tuple[float, Callable[[Tensor], Tensor]]]
"""Transforms, each with the fraction of a batch that it applies to."""


@dataclass(frozen=True)
class View:
    """The position of each output pixel, in face sizes from the centre of the face."""

    u: Tensor
    v: Tensor
    faces: Tensor
    """(n, 3, 1, 1): the face's centre x, y and its size, where the source spans -1 to 1."""

    def sample(self, sources: Tensor) -> Tensor:
        x, y, size = self.faces.split(1, 1)
        grid = torch.stack([x + self.u * size, y + self.v * size], -1)[:, 0]
        return F.grid_sample(sources, grid, "bilinear", "reflection", False).clamp(0, 1)


def draw_view(faces: Tensor, side: int, is_unbounded: Tensor | float = 0) -> View:
    """A perturbed `vision.liveness.crop_context`, inside the source unless `is_unbounded` is 1."""
    faces = faces[..., None, None]
    face_x, face_y, size = faces.split(1, 1)
    limit = 1 + 10 * is_unbounded
    zoom = 1 - draw_bernoulli(faces, 0.2) * draw_uniform(faces, 0, 0.45)
    radius = size * CONTEXT_SCALE / 2 * torch.exp(0.08 * draw_normal(faces)) * zoom
    radius = torch.minimum(radius.maximum(0.6 * size), limit * draw_uniform(faces, 0.88, 1))
    # A face near the edge of the frame is far from the centre of its crop.
    spread = 0.04 * size + draw_bernoulli(faces, 0.15) * (radius - size / 2).clamp(min=0) * 0.45
    centre_u, centre_v = (
        ((centre + spread * draw_normal(faces)).clamp(radius - limit, limit - radius) - centre)
        / size
        for centre in (face_x, face_y)
    )
    x, y = ((axis + 0.5) * 2 / side - 1 for axis in make_axes(side, faces.device))
    aspect = torch.exp(draw_normal(faces) * (0.015 + 0.1 * draw_bernoulli(faces, 0.1)))
    x = x * (1 - 2 * draw_bernoulli(faces, 0.5)) * radius / size * aspect
    y = y * radius / size / aspect
    roll = draw_normal(faces) * (0.025 + 0.12 * draw_bernoulli(faces, 0.15))
    u, v = x * roll.cos() - y * roll.sin(), x * roll.sin() + y * roll.cos()
    return View(u + centre_u, v + centre_v, faces)


def draw_backgrounds(sources: Tensor, side: int) -> Tensor:
    """Random regions of `sources`, under random light."""
    x, y = (axis * 2 / side - 1 for axis in make_axes(side, sources.device))
    radius = draw_uniform(sources, 0.25, 0.9)
    x = x * (1 - 2 * draw_bernoulli(sources, 0.5)) * radius + draw_uniform(sources, -0.6, 0.6)
    y = y * radius + draw_uniform(sources, -0.4, 0.4)
    grid = torch.stack(torch.broadcast_tensors(x, y), -1)[:, 0]
    images = F.grid_sample(sources, grid, "bilinear", "reflection", False)
    images = torch.lerp(images, images.mean(1, keepdim=True), draw_uniform(images, 0, 0.6))
    return (images * torch.exp(draw_uniform(images, -0.8, 0.4))).clamp(max=1)


def replace_scenery(images: Tensor, view: View, backgrounds: Tensor) -> Tensor:
    """Put some people in another room, or in a doorway, whose edges resemble a print's.

    The difference is that the shoulders pass in front of a doorway.
    """
    u, v = view.u, view.v
    head = 1 - ((u / 0.72).square() + ((v + 0.08) / 0.88).square()).sqrt()
    shoulders = v - 0.4 - 0.22 * u.square()
    body = smooth_step(torch.maximum(head, shoulders), 0.04)
    inside = torch.minimum(
        draw_uniform(images, 0.6, 1.4) - (u - draw_uniform(images, -0.4, 0.4)).abs(),
        v + draw_uniform(images, 0.8, 2.2),
    )
    frame = smooth_step(inside + draw_uniform(images, 0, 0.3), 0.012)
    has_doorway = draw_bernoulli(images, 0.5)
    scenery = torch.lerp(backgrounds, draw_uniform(images, 0, 1), frame * has_doorway)
    opening = images + draw_bernoulli(images, 0.3) * draw_uniform(images, 0.2, 1)
    scenery = torch.lerp(scenery, opening.clamp(max=1), smooth_step(inside, 0.012) * has_doorway)
    return torch.lerp(images, scenery, (1 - body) * draw_bernoulli(images, 0.2))


def occlude_side(images: Tensor) -> Tensor:
    """A wall or a door close to the camera."""
    side = images.shape[-1]
    x, y = (axis / side - 0.5 for axis in make_axes(side, images.device))
    distance = x * (1 - 2 * draw_bernoulli(images, 0.5)) + 0.05 * y * draw_normal(images)
    alpha = smooth_step(distance - draw_uniform(images, 0.27, 0.48), 0.005)
    colour = draw_uniform(images, 0, 0.9) * (1 + 0.08 * draw_normal(images, 3, 1, 1))
    return torch.lerp(images, colour * (1 + 0.1 * draw_field(images, 1, 3)), alpha)


def add_letterbox(images: Tensor) -> Tensor:
    """The black bar at one edge of a padded video."""
    side = images.shape[-1]
    x, y = (axis / side - 0.5 for axis in make_axes(side, images.device))
    distance = torch.where(draw_uniform(images, 0, 1) < 0.5, x, y)
    distance = distance * (1 - 2 * draw_bernoulli(images, 0.5))
    return images * (distance < draw_uniform(images, 0.3, 0.48))


def darken(images: Tensor) -> Tensor:
    """Night, or a face exposed for the bright scene behind it."""
    images = images.clamp(min=1e-4) ** draw_uniform(images, 0.9, 1.9)
    images = images * draw_uniform(images, 0.25, 0.9) + draw_uniform(images, 0, 0.1)
    return camera.add_noise(images, 0.02)


def add_veiling_glare(images: Tensor) -> Tensor:
    """The haze of a backlit scene. It lifts black as a print does, but highlights stay white."""
    veil = draw_uniform(images, 0.05, 0.35) * torch.exp(0.3 * draw_field(images, 1, 2))
    veil = (veil * (1 + 0.1 * draw_normal(images, 3, 1, 1))).clamp(0, 0.6)
    return images + (1 - images) * veil


def denoise(images: Tensor) -> Tensor:
    """Remove low-contrast texture and keep edges, as a video codec does."""
    smoothed = F.avg_pool2d(F.pad(images, (1,) * 4, "replicate"), 3, 1)
    detail, threshold = images - smoothed, draw_uniform(images, 0.005, 0.04)
    return smoothed + detail * detail.square() / (detail.square() + threshold.square())


MILD_DEGRADATIONS: Degradations = [
    (0.1, camera.relight),
    (0.15, camera.sharpen),
    (0.2, partial(camera.add_noise, max_deviation=0.02)),
]
SEVERE_DEGRADATIONS: Degradations = [
    (0.05, occlude_side),
    (0.12, camera.cast_colour),
    (0.06, camera.overexpose),
    (0.04, camera.add_flare),
    (0.1, add_veiling_glare),
    (0.06, camera.to_monochrome),
    (0.12, darken),
    (0.04, camera.blur),
    (0.2, denoise),
    *((0.04, partial(camera.reduce_resolution, side=side)) for side in (40, 48, 64, 80)),
    (0.05, camera.add_noise),
    (0.12, camera.compress),
    (0.02, add_letterbox),
]


def degrade(images: Tensor, degradations: Degradations) -> Tensor:
    images = images.clamp(0, 1)
    for fraction, transform in degradations:
        if len(rows := draw_rows(images, fraction)):
            images[rows] = transform(images[rows]).clamp(0, 1)
    return images
