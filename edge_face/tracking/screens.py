"""Finds televisions by their scene cuts: a rectangle whose content changes between two frames.

A face on a television moves as a live one does, and may be far from the bezel, so neither motion
nor the liveness network reveals it reliably.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from .motion import compute_thumbnail

GRID_SIZE = (96, 72)
CHANGE_LEVEL = 8
"""The difference in grey levels from which a cell has changed."""
MAX_FRAME_GAP = 0.35
"""Seconds between frames beyond which ordinary motion looks like a cut."""
MIN_AREA_FRACTION, MAX_AREA_FRACTION = 0.01, 0.8
MIN_RECTANGULARITY, MIN_CHANGED_FRACTION = 0.88, 0.6
"""The change's convex hull over its bounding rectangle (0.79 for an ellipse), and the changed
fraction of that hull."""
MIN_IMPULSE_RATIO = 3.0
"""The median change at a cut, over the changes just before and just after it."""
MIN_CONTRAST, MAX_CORRELATION = 10, 0.7
"""Both shots need this deviation in grey levels, and must be unrelated: a lamp makes no cut."""
FIRST_LIFETIME, LIFETIME_FACTOR, MAX_LIFETIME = 60.0, 4, 12 * 3600.0
"""Seconds for which a screen is remembered after one cut, their factor per cut, and their limit."""
MAX_SCREEN_COUNT = 8
STRIP_HEIGHT = 4
"""The rows of cells below a screen in which the body of a person in front of it appears."""


@dataclass(eq=False)
class Screen:
    bounds: tuple[int, int, int, int]
    """`left, top, right, bottom`, in cells."""
    reference: Array
    """The thumbnail at the last cut."""
    cut_time: float
    lifetime: float = FIRST_LIFETIME
    is_reported: bool = False
    """Whether a `spoof` event was emitted for it."""

    def contains_box(self, box: Array) -> bool:
        """Whether the centre of `box`, in fractions of the frame, is inside, and the box fits."""
        left, top, right, bottom = self.bounds
        x, y = (box[:2] + box[2:] / 2) * GRID_SIZE
        return bool(
            left <= x <= right and top <= y <= bottom and box[2] * GRID_SIZE[0] < right - left
        )


def _is_cut(thumbnails: list[Array], bounds: tuple[int, int, int, int]) -> bool:
    """For four consecutive thumbnails, whether the middle two are different shots."""
    left, top, right, bottom = bounds
    shots = np.array(thumbnails)[:, top:bottom, left:right].reshape(4, -1)
    before, during, after = np.median(np.abs(np.diff(shots, axis=0)), axis=1)
    return bool(
        during > MIN_IMPULSE_RATIO * max(before, after)
        and shots[1:3].std(1).min() > MIN_CONTRAST
        and np.corrcoef(shots[1:3])[0, 1] < MAX_CORRELATION
    )


def _find_changed_rectangle(mask: Array) -> tuple[int, int, int, int] | None:
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(max(contours, key=cv2.contourArea))
    area, (x, y, width, height) = cv2.contourArea(hull), cv2.boundingRect(hull)
    is_rectangle = (
        MIN_AREA_FRACTION < area / mask.size < MAX_AREA_FRACTION
        and area >= MIN_RECTANGULARITY * math.prod(cv2.minAreaRect(hull)[1])
        and closed[y : y + height, x : x + width].sum() >= MIN_CHANGED_FRACTION * area
        # A person reaches the bottom of the frame, and a screen does not.
        and y + height < len(mask) - 1
    )
    return (x, y, x + width, y + height) if is_rectangle else None


class ScreenDetector:
    def __init__(self) -> None:
        self.screens: list[Screen] = []
        self._thumbnails: list[Array] = []
        self._timestamp = -math.inf

    def update_screens(self, image: Array, now: float) -> None:
        """A cut is recognized one frame late, because the frame after it must be calm."""
        history = self._thumbnails[-3:] if now - self._timestamp <= MAX_FRAME_GAP else []
        self._thumbnails = [*history, compute_thumbnail(image, GRID_SIZE, 2)]
        self._timestamp = now
        self.screens = [item for item in self.screens if now - item.cut_time < item.lifetime]
        if len(self._thumbnails) < 4:
            return
        mask = (cv2.absdiff(*self._thumbnails[1:3]) > CHANGE_LEVEL).view(np.uint8)
        if cv2.countNonZero(mask) < MIN_AREA_FRACTION * mask.size:
            return
        if (bounds := _find_changed_rectangle(mask)) and _is_cut(self._thumbnails, bounds):
            self._add_cut(bounds, now)

    def _add_cut(self, bounds: tuple[int, int, int, int], now: float) -> None:
        left, top, right, bottom = bounds
        box = np.array([left, top, 0, 0]) + np.array([right - left, bottom - top, 0, 0]) / 2
        for screen in self.screens:
            if screen.contains_box(box / np.tile(GRID_SIZE, 2)):
                # A cut between similar shots changes only a part of the screen.
                if (right - left) * (bottom - top) > _get_area(screen.bounds):
                    screen.bounds = bounds
                screen.reference, screen.cut_time = self._thumbnails[-1], now
                screen.lifetime = min(screen.lifetime * LIFETIME_FACTOR, MAX_LIFETIME)
                return
        self.screens = [Screen(bounds, self._thumbnails[-1], now), *self.screens][:MAX_SCREEN_COUNT]

    def find_screen(self, first_box: Array, box: Array) -> Screen | None:
        """The screen that shows a face which moved from `first_box` to `box` (fractions)."""
        for screen in self.screens:
            if (
                screen.contains_box(first_box)
                and screen.contains_box(box)
                and not self._is_occluded(screen, box)
            ):
                return screen
        return None

    def _is_occluded(self, screen: Screen, box: Array) -> bool:
        """Whether a body is below `box`, where there was none at the last cut."""
        left, right = (np.array([box[0], box[0] + box[2]]) * GRID_SIZE[0]).astype(int)
        rows = slice(screen.bounds[3], screen.bounds[3] + STRIP_HEIGHT)
        current = self._thumbnails[-1]
        gain = np.median((screen.reference[rows] + 1) / (current[rows] + 1))
        change = np.abs(current[rows] * gain - screen.reference[rows])[:, max(left, 0) : right + 1]
        return bool((change > CHANGE_LEVEL).mean() > 0.3 or not 0.7 < gain < 1.4)


def _get_area(bounds: tuple[int, int, int, int]) -> int:
    left, top, right, bottom = bounds
    return (right - left) * (bottom - top)
