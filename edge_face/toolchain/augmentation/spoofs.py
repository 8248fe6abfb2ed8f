"""Synthetic attacks: a portrait shown on paper or on a screen, in front of a background."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .context import View, draw_view
from .primitives import draw_bernoulli, draw_field, draw_normal, draw_uniform, smooth_step, to_luma

EDGE_SOFTNESS = 0.009
"""In face sizes: about half a pixel."""


def _tilt_and_bend(view: View) -> View:
    """The view of a sheet that is rolled, seen in perspective, and sometimes curved."""
    like = view.faces
    strength = draw_uniform(like, 0, 1)
    roll = 0.12 * strength * draw_normal(like)
    u, v = view.u * roll.cos() - view.v * roll.sin(), view.u * roll.sin() + view.v * roll.cos()
    depth = (1 + 0.07 * strength * (u * draw_normal(like) + v * draw_normal(like))).clamp(min=0.5)
    bend = draw_bernoulli(like, 0.35) * 0.06
    u, v = u / depth * torch.exp(0.1 * strength * draw_normal(like)), v / depth
    u, v = (
        u * (1 + bend * (u.square() * draw_uniform(like, 0, 1.5) + v * draw_normal(like))),
        v + bend * u.square() * (draw_normal(like) + v * draw_normal(like)),
    )
    return View(u, v, like)


def _draw_outline(view: View, is_bounded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distance inside the picture's rectangle, and the u of its left and right edges."""
    like = view.faces
    x, y, size = like.split(1, 1)
    growth = draw_uniform(like, 0, 0.75) + 2 * draw_bernoulli(like, 0.15)

    def draw_extent(minimum: float, spread: float, source_extent: Tensor) -> Tensor:
        extent = minimum + growth + draw_uniform(like, 0, spread)
        return torch.lerp(extent, extent.minimum(source_extent / size), is_bounded)

    left, right = draw_extent(0.52, 0.4, 1 + x), draw_extent(0.52, 0.4, 1 - x)
    top, bottom = draw_extent(0.7, 0.6, 1 + y), draw_extent(0.65, 0.9, 1 - y)
    horizontal = torch.minimum(view.u + left, right - view.u)
    return horizontal.minimum(torch.minimum(view.v + top, bottom - view.v)), -left, right


def _draw_gloss(images: Tensor, view: View, probability: float) -> Tensor:
    """The opacity of a lamp's reflection: a streak or a patch."""
    angle = draw_normal(images) * 0.7
    across = view.u * angle.cos() + view.v * angle.sin() - draw_uniform(images, -1.1, 1.1)
    streak = torch.exp(-(across / draw_uniform(images, 0.06, 0.7)).square())
    opacity = streak * smooth_step(draw_field(images, 1, 4) + 0.3, 0.5)
    return opacity * draw_uniform(images, 0.1, 0.8) * draw_bernoulli(images, probability)


def _soften(images: Tensor) -> Tensor:
    blurred = F.avg_pool2d(F.pad(images, (1,) * 4, "replicate"), 3, 1)
    return torch.lerp(images, blurred, draw_uniform(images, -0.3, 1.3).clamp(0, 1))


def _render_paper(images: Tensor, view: View) -> Tensor:
    """Ink has a narrow gamut and no true black, and the sheet is lit as one flat surface."""
    images = _soften(images).clamp(1e-4, 1)
    images = images / to_luma(images).amax((2, 3), keepdim=True) ** draw_uniform(images, 0, 1)
    images = images ** torch.exp(
        draw_uniform(images, -0.55, 0.3) + 0.07 * draw_normal(images, 3, 1, 1)
    )
    shoulder = draw_uniform(images, 0.2, 2)
    images = torch.tanh(images * shoulder) / torch.tanh(shoulder)
    images = torch.lerp(images, to_luma(images), draw_uniform(images, -0.3, 0.6))
    grain = torch.randn_like(images[:, :1]) * draw_uniform(images, -0.01, 0.018).clamp(min=0)
    bands = torch.sin(view.v * draw_uniform(images, 15, 70)) * draw_uniform(
        images, -0.05, 0.015
    ).clamp(min=0)
    black = draw_uniform(images, 0.04, 0.36) * (1 + 0.12 * draw_normal(images, 3, 1, 1))
    black = black * (1 + 0.2 * draw_field(images, 1, 3))
    light = draw_uniform(images, 0.55, 1.08) * (1 + 0.045 * draw_normal(images, 3, 1, 1))
    light = light * torch.exp(0.08 * (view.u * draw_normal(images) + view.v * draw_normal(images)))
    images = (black + (1 - black) * (images + grain + bands)) * light
    return images + (1 - images) * _draw_gloss(images, view, 0.4)


def _render_screen(images: Tensor, view: View, reflections: Tensor) -> Tensor:
    """A screen clips highlights, is bluish, beats against the sensor and mirrors the room."""
    images = _soften(images).clamp(1e-4, 1) ** torch.exp(draw_uniform(images, -0.2, 0.55))
    images = torch.lerp(images, to_luma(images), draw_uniform(images, -0.45, 0.3))
    blue = draw_uniform(images, -0.03, 0.16)
    gain = draw_uniform(images, 0.85, 1.7) * torch.cat([1 - blue, 1 + 0.3 * blue, 1 + blue], 1)
    angle = draw_uniform(images, 0, math.pi)
    phase = (view.u * angle.cos() + view.v * angle.sin()) * draw_uniform(images, 15, 120)
    phase = phase + 4 * draw_field(images, 1, 3) + draw_normal(images, 3, 1, 1)
    moire = 1 + torch.sin(phase) * draw_uniform(images, -0.08, 0.07).clamp(min=0)
    glow = draw_uniform(images, 0, 0.16) * torch.cat([1 - 2 * blue, 1 + 0 * blue, 1 + 4 * blue], 1)
    mirrored = reflections * draw_uniform(images, -0.2, 0.25).clamp(min=0)
    images = (images * gain * moire + glow + mirrored).clamp(0, 1)
    return images + (1 - images) * _draw_gloss(images, view, 0.25)


def _add_fingers(images: Tensor, view: View, edge: Tensor, skin: Tensor) -> Tensor:
    """One to four shaded fingertips that reach over the vertical edge at u = `edge`."""
    width = draw_uniform(images, 0.12, 0.38)
    inwards = (edge - view.u) * edge.sign() - draw_uniform(images, -0.12, 0.15)
    along = (
        view.v - draw_uniform(images, -0.6, 0.9) + 0.35 * inwards * draw_normal(images)
    ) / width
    radius = (2 * along.remainder(1) - 1).square() + (2 * inwards / width + 1).clamp(min=0).square()
    alpha = (
        smooth_step(1.1 - radius, 0.1) * (along > 0) * (along < draw_uniform(images, 1, 5).floor())
    )
    alpha = alpha * smooth_step(inwards + draw_uniform(images, 0.4, 1.5), 0.05)
    shading = (1.1 - 0.5 * radius.clamp(max=1.2)) * (1 + 0.12 * draw_field(images, 1, 8))
    return torch.lerp(images, skin * shading, alpha * draw_bernoulli(images, 0.35))


def compose_spoofs(sources: Tensor, faces: Tensor, backgrounds: Tensor, is_screen: bool) -> Tensor:
    """Show each of `sources`, with its face at `faces`, on a screen or on paper."""
    # A source with little context is seen from afar, as a picture that ends where the source does.
    is_bounded = draw_bernoulli(sources, 0.55)
    view = _tilt_and_bend(draw_view(faces, backgrounds.shape[-1], is_bounded))
    portraits = view.sample(sources)
    inside, left, right = _draw_outline(view, is_bounded)
    face_weights = (view.u.square() + view.v.square() < 0.09).float()
    skin = (portraits * face_weights).sum((2, 3), keepdim=True)
    skin = skin / face_weights.sum((2, 3), keepdim=True).clamp(min=1) * draw_uniform(skin, 0.5, 1.2)

    # The margin is unprinted paper, or the unused part of the screen.
    margin = draw_bernoulli(sources, 0.3) * draw_uniform(sources, 0.03, 0.4)
    margin_colour = draw_bernoulli(sources, 0.35 if is_screen else 1)
    pictures = torch.lerp(margin_colour, portraits, smooth_step(inside, EDGE_SOFTNESS))
    rendered = (
        _render_screen(pictures, view, backgrounds.roll(1, 0))
        if is_screen
        else _render_paper(pictures, view)
    )
    # A faithful reproduction is recognizable only if its edges are in view.
    has_edges = ((inside < 0).float().mean((2, 3), keepdim=True) > 0.3).float()
    pictures = torch.lerp(rendered, pictures, has_edges * draw_bernoulli(sources, 0.2))

    # The frame is a bezel, or a picture frame.
    frame = draw_bernoulli(sources, 0.9 if is_screen else 0.15) * draw_uniform(sources, 0.03, 0.3)
    frame_colour = draw_uniform(sources, 0.3, 0.98) ** (6 if is_screen else 2)
    frame_colour = frame_colour * (1 + 0.12 * draw_normal(sources, 3, 1, 1))
    outer = inside + margin + frame
    shadow = 1 - draw_uniform(sources, -0.3, 0.5).clamp(min=0) * smooth_step(outer + 0.04, 0.04)
    images = backgrounds * shadow * draw_uniform(sources, 0.3 if is_screen else 0.8, 1.1)
    softness = EDGE_SOFTNESS * draw_uniform(sources, 0.7, 2.2)
    images = torch.lerp(images, frame_colour, smooth_step(outer, softness) * (frame > 0))
    images = torch.lerp(images, pictures, smooth_step(inside + margin, softness))
    for edge in left - margin - frame, right + margin + frame:
        images = _add_fingers(images, view, edge, skin)
    return images.clamp(0, 1)
