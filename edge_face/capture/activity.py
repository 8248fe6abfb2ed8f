"""Two inexpensive tests for activity in a video: image differences, and packet sizes."""

import math
from collections import deque

import cv2
import numpy as np

from ..arrays import Array

GRID_SIZE = (64, 36)
SAMPLES_PER_CELL_SIDE = 8
OVERLAY_ROW_COUNT = 4
"""Grid rows at the top and at the bottom, where cameras draw a clock that changes every second."""
MIN_CHANGE, MAX_NOISE = 2.0, 12.0
"""Gray levels."""
NOISE_FACTOR, RELATIVE_CHANGE = 5.0, 0.05

WINDOW_PACKET_COUNT = 8
"""Sizes are averaged over this many packets, which spans the usual patterns of P and B frames."""
HISTORY_DURATION = 3.0
"""Seconds. It covers a short keyframe interval, over which a still scene's sizes vary."""
SIZE_MARGIN, SIZE_MARGIN_BYTES = 1.25, 8
MAX_CONCLUSIVE_BITS_PER_PIXEL = 0.002
"""Above this, noise or a constant bit rate can hide a person in the packet sizes."""


def _make_mask(region: tuple[float, ...] | None, rotation: int) -> Array:
    """Return the grid cells to compare, for a `region` of the frame after its `rotation`."""
    mask = np.zeros(GRID_SIZE[::-1], bool)
    upright = np.rot90(mask, -rotation // 90)  # A view, so writing to it fills `mask`.
    x, y, width, height = region or (0, 0, 1, 1)
    row_count, column_count = upright.shape
    upright[
        int(y * row_count) : math.ceil((y + height) * row_count),
        int(x * column_count) : math.ceil((x + width) * column_count),
    ] = True
    without_overlay = mask.copy()
    without_overlay[:OVERLAY_ROW_COUNT] = without_overlay[-OVERLAY_ROW_COUNT:] = False
    return without_overlay if 2 * without_overlay.sum() > mask.sum() else mask


class ChangeDetector:
    """Compares with a reference frame, so that a slow change accumulates."""

    def __init__(self, region: tuple[float, ...] | None, rotation: int) -> None:
        self._mask = _make_mask(region, rotation)
        self._reference: Array | None = None

    def detect_change(self, luma: Array) -> bool:
        """Whether `luma` differs from the reference. If it does, it becomes the reference."""
        cells = self._compute_cells(luma)
        if has_changed := self._differs_from_reference(cells):
            self._reference = cells
        return has_changed

    def confirm_still(self, luma: Array) -> bool:
        """Whether `luma` matches the reference. If it does, it replaces it, to follow daylight."""
        cells = self._compute_cells(luma)
        if is_still := not self._differs_from_reference(cells):
            self._reference = cells
        return is_still

    def _compute_cells(self, luma: Array) -> Array:
        size = GRID_SIZE[0] * SAMPLES_PER_CELL_SIDE, GRID_SIZE[1] * SAMPLES_PER_CELL_SIDE
        samples = cv2.resize(luma, size, interpolation=cv2.INTER_NEAREST)
        grid = cv2.resize(samples, GRID_SIZE, interpolation=cv2.INTER_AREA)
        return grid[self._mask].astype(np.float32)

    def _differs_from_reference(self, cells: Array) -> bool:
        if self._reference is None:
            return True
        difference = np.abs(cells - self._reference)
        noise = min(NOISE_FACTOR * float(difference.mean()), MAX_NOISE)
        return bool((difference > noise + MIN_CHANGE + RELATIVE_CHANGE * cells).any())


class PacketSizeMonitor:
    """Compares the sizes of predicted frames with the largest that a still scene produced."""

    def __init__(self) -> None:
        self._sizes: deque[int] = deque(maxlen=WINDOW_PACKET_COUNT)
        self._history: deque[tuple[float, float]] = deque(maxlen=1000)
        self._threshold = math.inf

    def add_packet(self, time: float, size: int) -> None:
        self._sizes.append(size)
        self._history.append((time, sum(self._sizes) / len(self._sizes)))
        while self._history[0][0] < time - HISTORY_DURATION:
            self._history.popleft()

    def calibrate_threshold(self, still_since: float) -> None:
        """Call this only when decoded frames have shown no change from `still_since` until now."""
        peak = max((size for time, size in self._history if time >= still_since), default=math.inf)
        self._threshold = peak * SIZE_MARGIN + SIZE_MARGIN_BYTES

    def has_risen(self) -> bool:
        return bool(self._history) and self._history[-1][1] > self._threshold

    def is_conclusive(self, pixel_count: int) -> bool:
        """Whether sizes under the threshold show that nobody has entered."""
        return 8 * self._threshold <= MAX_CONCLUSIVE_BITS_PER_PIXEL * pixel_count
