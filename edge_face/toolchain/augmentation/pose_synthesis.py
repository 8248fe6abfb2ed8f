"""Profiles from half-turned faces, by projecting them onto an average head and rotating it.

A yaw keeps each point in its row, so the head is a stack of outlines, one for each row. Its
lengths are in units of 1/96 of the crop, about 2 mm each, and depths are ahead of the eyes.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array
from ...vision.geometry import CROP
from .primitives import draw_uniform, make_axes, resample

YAW_STEP_DEGREES = 5
NOSE_OFFSET_IN_PROFILE = 0.41
"""The nose's distance from the midline at 90 degrees, over the eyes' height above the mouth."""
MIN_YAW_DEGREES, MAX_YAW_DEGREES = 15, 60
"""The yaws to start from. A frontal face shows too little of its cheek."""
PROFILE_EYE_DISTANCE = 0.6
"""A face is in profile if its eyes' distance, over their height above the mouth, is below this."""
_HEAD_SIDE = 96
_FEATURE_ROWS = (0, 44, 62, 79.5, _HEAD_SIDE)
"""The head's top, eyes, nose, mouth and bottom."""


@cache
def _get_outlines() -> tuple[Array, Array]:
    """Lateral and forward coordinates for each row, from the back of the head round by the face."""

    def interpolate_rows(rows: list[float], values: list[float]) -> Array:
        return np.interp(np.arange(_HEAD_SIDE), rows, values)[:, None]

    half_width = interpolate_rows([0, 20, 48, 65, 80, 95], [29, 35, 36, 34, 30, 24])
    front = interpolate_rows([0, 15, 35, 44, 56, 70, 80, 95], [-4, 3, 6, 1.5, 4, 5, 3.5, 2])
    ridge = interpolate_rows(
        [34, 43, 52, 62, 66, 69, 76, 80, 83, 89, 95], [1, 3.5, 7, 12, 9, 3, 5, 4, 5, 2, 4]
    )
    ridge_width = interpolate_rows([34, 43, 64, 72, 95], [8, 4, 6, 9, 10])
    angle = np.linspace(-np.pi, np.pi, 721)
    lateral, ear_depth, cos = half_width * np.sin(angle), -36, np.cos(angle)
    forward = ear_depth + (front - ear_depth) * np.sign(cos) * np.abs(cos) ** 0.9
    return lateral, forward + ridge * np.exp(-np.square(lateral / ridge_width)) * (cos > 0)


def _project_outlines(yaw: int) -> Array:
    """The outlines' columns in the aligned crop of a head that looks to the right."""
    lateral, forward = _get_outlines()
    sin, cos = np.sin(np.radians(yaw)), np.cos(np.radians(yaw))
    return np.asarray((_HEAD_SIDE / 2 + lateral * cos + (forward - 5) * sin) * CROP / _HEAD_SIDE)


def _map_columns(yaw: int, target_yaw: int) -> Array:
    """For each pixel of the head at `target_yaw`, its column in the head at `yaw`."""
    table = []
    for source, target in zip(_project_outlines(yaw), _project_outlines(target_yaw), strict=True):
        # From the near edge to the far one, a point is hidden unless it passes all before it.
        near_edge = target.argmin()
        source, target = np.maximum.accumulate(source[near_edge:]), target[near_edge:]
        is_visible = target >= np.maximum.accumulate(target)
        # The background is taken from beyond the far edge, with a margin for wider heads.
        far_edge, background = target.max(), source.max() + 4.5
        table.append(
            np.interp(
                np.arange(CROP),
                [*target[is_visible], far_edge + 0.5, CROP],
                [*source[is_visible], background, max(background, CROP)],
            )
        )
    return np.array(table)


@cache
def build_yaw_tables() -> Tensor:
    """Source columns, indexed by yaw step, target yaw step, head row and crop column."""
    step_count = 90 // YAW_STEP_DEGREES + 1
    tables = np.tile(np.arange(CROP, dtype="f4"), (step_count, step_count, _HEAD_SIDE, 1))
    for step in range(MIN_YAW_DEGREES // YAW_STEP_DEGREES, MAX_YAW_DEGREES // YAW_STEP_DEGREES + 1):
        for target in range(step + 2, step_count):
            tables[step, target] = _map_columns(step * YAW_STEP_DEGREES, target * YAW_STEP_DEGREES)
    return torch.from_numpy(tables)


def increase_yaw(crops: Tensor, landmarks: Tensor, tables: Tensor) -> Tensor:
    """Rotate each half-turned face 15 to 50 degrees further. Other faces are unchanged."""
    eyes, nose, mouth = landmarks[:, :2].mean(1), landmarks[:, 2], landmarks[:, 3:].mean(1)
    height = (mouth - eyes).norm(dim=1).clamp(min=1)
    offset = (nose[:, 0] - (eyes[:, 0] + mouth[:, 0]) / 2) / height
    yaw = torch.rad2deg(torch.asin((offset.abs() / NOSE_OFFSET_IN_PROFILE).clamp(max=1)))
    eye_distance = (landmarks[:, 0] - landmarks[:, 1]).norm(dim=1) / height
    is_suitable = (yaw > MIN_YAW_DEGREES) & (yaw < MAX_YAW_DEGREES)
    is_suitable &= eye_distance > PROFILE_EYE_DISTANCE
    target_yaw = (yaw + draw_uniform(crops, 15, 50, 1)[:, 0]).clamp(max=90)
    x, y = make_axes(CROP, crops.device)
    top = torch.zeros_like(eyes[:, 1:])
    knots = top, eyes[:, 1:], nose[:, 1:], mouth[:, 1:], top + CROP
    rows = torch.zeros_like(top)
    for index, length in enumerate(np.diff(_FEATURE_ROWS).tolist()):
        low, high = knots[index : index + 2]
        rows = rows + length * ((y.view(1, -1) - low) / (high - low).clamp(min=1)).clamp(0, 1)
    steps = [(angle / YAW_STEP_DEGREES).round().long()[:, None] for angle in (yaw, target_yaw)]
    columns = tables[steps[0], steps[1], rows.long().clamp(max=_HEAD_SIDE - 1)][:, None]
    columns = torch.where(offset.view(-1, 1, 1, 1) < 0, CROP - 1 - columns.flip(3), columns)
    return resample(crops, torch.where(is_suitable.view(-1, 1, 1, 1), columns, x), y)
