"""The embedders' augmentation: which transforms apply, and to what fraction of a batch."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from . import camera, occlusion
from .alignment import misalign, sample_window
from .pose_synthesis import build_yaw_tables, increase_yaw
from .primitives import draw_rows

DEGRADATIONS: list[tuple[float, Callable[[Tensor], Tensor]]] = [
    (0.12, camera.relight),
    (0.06, camera.to_monochrome),
    (0.06, camera.cast_colour),
    (0.04, camera.overexpose),
    (0.05, camera.add_flare),
    (0.06, camera.underexpose),
    (0.06, camera.blur),
    *(
        (fraction, partial(camera.reduce_resolution, side=side))
        for side, fraction in {16: 0.01, 24: 0.03, 32: 0.05, 40: 0.05, 48: 0.035, 64: 0.03}.items()
    ),
    (0.05, camera.sharpen),
    (0.06, camera.add_noise),
    (0.05, camera.compress),
]
MISALIGNED_FRACTION = 0.012


class Augmenter(nn.Module):
    mask_templates: Tensor
    yaw_tables: Tensor

    def __init__(self, mask_templates: Tensor, strength: float = 1) -> None:
        """`strength` scales the fraction of the batch that each transform applies to."""
        super().__init__()
        self.strength = strength
        self.register_buffer("mask_templates", mask_templates, persistent=False)
        self.register_buffer("yaw_tables", build_yaw_tables(), persistent=False)

    def forward(
        self, crops: Tensor, landmarks: Tensor, labelled_count: int = 0
    ) -> tuple[Tensor, Tensor]:
        """Network inputs from -1 to 1, and for each whether it still shows an aligned face.

        `crops` is overwritten. Its first `labelled_count` rows always stay aligned faces.
        """
        # The last column scales the landmark error, which an occluded face makes larger.
        transforms: list[tuple[float, Callable[[Tensor, Tensor], Tensor], float]] = [
            (0.06, partial(occlusion.add_glasses, is_tinted=False), 1),
            (0.065, partial(occlusion.add_glasses, is_tinted=True), 1.3),
            (0.11, partial(occlusion.add_mask, templates=self.mask_templates), 1.7),
            (0.05, occlusion.add_cap, 1),
            (0.05, occlusion.add_occluder, 1),
            (0.3, partial(increase_yaw, tables=self.yaw_tables), 1),
        ]
        jitter = torch.ones_like(crops[:, :1, :1, :1])
        for fraction, transform, jitter_scale in transforms:
            if len(rows := draw_rows(crops, fraction * self.strength)):
                crops[rows] = transform(crops[rows], landmarks[rows]).clamp(0, 1)
                jitter[rows] *= jitter_scale
        windows = camera.jitter_exposure(sample_window(crops, jitter, self.strength))
        for fraction, degrade in DEGRADATIONS:
            if len(rows := draw_rows(windows, fraction * self.strength)):
                windows[rows] = degrade(windows[rows]).clamp(0, 1)
        if len(rows := draw_rows(windows[labelled_count:], MISALIGNED_FRACTION) + labelled_count):
            windows[rows] = misalign(windows[rows])
        is_face = torch.ones_like(jitter).view(-1).index_fill_(0, rows, 0)
        return windows.clamp(0, 1) * 2 - 1, is_face
