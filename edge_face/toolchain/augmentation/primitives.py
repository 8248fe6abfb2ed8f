"""Random values for each image of a batch, pixel coordinates and resampling."""

import torch
import torch.nn.functional as F
from torch import Tensor


def draw_uniform(images: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """One value for each image, which broadcasts over it; or values of `shape` for each."""
    return torch.rand(len(images), *(shape or (1, 1, 1)), device=images.device) * (high - low) + low


def draw_bernoulli(images: Tensor, probability: float) -> Tensor:
    return (draw_uniform(images, 0, 1) < probability).float()


def draw_normal(images: Tensor, *shape: int) -> Tensor:
    return torch.randn(len(images), *(shape or (1, 1, 1)), device=images.device)


def draw_field(images: Tensor, channel_count: int, cell_count: int) -> Tensor:
    """Smooth Gaussian noise at the resolution of `images`."""
    noise = draw_normal(images, channel_count, cell_count, cell_count)
    return F.interpolate(noise, images.shape[-2:], mode="bilinear", align_corners=True)


def draw_rows(images: Tensor, fraction: float) -> Tensor:
    """The indices of a random `fraction` of the batch. On a GPU their count is constant."""
    rounding = 0.5 if images.is_cuda else torch.rand(()).item()
    count = min(len(images), int(fraction * len(images) + rounding))
    return torch.rand(len(images), device=images.device).topk(count).indices


def make_axes(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Column and row indices that broadcast over a batch."""
    axis = torch.arange(side, device=device, dtype=torch.float32)
    return axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)


def resample(images: Tensor, x: Tensor, y: Tensor, mode: str = "bilinear") -> Tensor:
    """Sample at pixel coordinates, replicating the border."""
    grid = torch.stack(torch.broadcast_tensors(x, y), -1)[:, 0]
    return F.grid_sample(images, (grid + 0.5) * (2 / images.shape[-1]) - 1, mode, "border", False)


def smooth_step(distance: Tensor, softness: float | Tensor = 0.02) -> Tensor:
    """1 where `distance` is positive and 0 where it is negative, with an antialiased edge."""
    return torch.sigmoid(distance / softness)


def to_luma(images: Tensor) -> Tensor:
    return 0.299 * images[:, :1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:]
