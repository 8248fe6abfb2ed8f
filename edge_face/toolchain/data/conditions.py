"""Hard conditions, applied alike to every face, for calibration and scoring.

They are drawn differently from the training augmentation. Every face gets the same mask or the
same distortion, which is the worst case, since a shared artefact makes different people similar.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from ...arrays import Array
from ...vision.geometry import estimate_alignment, get_scale, transform_points

Condition = Callable[[Array, Array, np.random.Generator], tuple[Array, Array]]
"""From a BGR image and a face's landmarks, to a new image and the landmarks in it."""
Colour = tuple[int, int, int]
FACE_WIDTH_IN_CROP = 82
NIGHT_FACE_WIDTH, NIGHT_NOISE_DEVIATION = 40, 8


class _Canvas:
    """Draws on a copy of an image, in the coordinates of a face's aligned crop."""

    def __init__(self, image: Array, landmarks: Array) -> None:
        matrix = estimate_alignment(landmarks)
        self.image, self.points = image.copy(), transform_points(landmarks, matrix)
        self._inverse = cv2.invertAffineTransform(matrix)

    def _to_pixels(self, points: Array | list[tuple[float, float]]) -> list[Array]:
        return [transform_points(np.array(points, float), self._inverse).round().astype(np.int32)]

    def fill(self, points: Array | list[tuple[float, float]], colour: Colour) -> None:
        cv2.fillPoly(self.image, self._to_pixels(points), colour, cv2.LINE_AA)

    def stroke(
        self, points: Array | list[tuple[float, float]], colour: Colour, width: float
    ) -> None:
        thickness = max(1, round(width * get_scale(self._inverse)))
        cv2.polylines(self.image, self._to_pixels(points), False, colour, thickness, cv2.LINE_AA)


def _draw_mask(image: Array, landmarks: Array, _: np.random.Generator) -> tuple[Array, Array]:
    canvas = _Canvas(image, landmarks)
    nose_x = canvas.points[2, 0]
    shift = (56 - nose_x) / 2
    sides = [(96, 68), (93, 92), (78, 111), (56, 118), (34, 111), (19, 92), (16, 68)]
    canvas.fill([(nose_x, 61), *((x + shift, y) for x, y in sides)], (225, 200, 160))
    for row in 80, 90, 100:
        canvas.stroke([(30 + shift, row), (nose_x, row + 2), (82 + shift, row)], (200, 175, 135), 1)
    return canvas.image, landmarks


def _draw_glasses(
    image: Array, landmarks: Array, _: np.random.Generator, is_tinted: bool
) -> tuple[Array, Array]:
    canvas, angles, black = _Canvas(image, landmarks), np.linspace(0, 2 * np.pi, 25), (18, 18, 18)
    lens = np.column_stack([15 * np.cos(angles), 11 * np.sin(angles)])
    left, right = canvas.points[:2]
    for eye in left, right:
        if is_tinted:
            canvas.fill(eye + lens, black)
        canvas.stroke(eye + lens, black, 1 if is_tinted else 3.5)
    canvas.stroke(np.array([left, right]) + np.array([(14, -2), (-14, -2)]), black, 3)
    return canvas.image, landmarks


def _draw_cap(image: Array, landmarks: Array, _: np.random.Generator) -> tuple[Array, Array]:
    canvas = _Canvas(image, landmarks)
    outline = [(8, 48), (30, 43), (56, 41), (82, 43), (104, 48), (96, 0), (56, -14), (16, 0)]
    canvas.fill(np.array(outline), (70, 40, 30))
    return canvas.image, landmarks


def _draw_bars(image: Array, landmarks: Array, _: np.random.Generator) -> tuple[Array, Array]:
    """As seen through a gate."""
    canvas = _Canvas(image, landmarks)
    for column in range(2, 112, 27):
        canvas.stroke([(column, -40), (column, 150)], (45, 45, 45), 3)
    return canvas.image, landmarks


def _resize(image: Array, landmarks: Array, x: float, y: float) -> tuple[Array, Array]:
    resized = cv2.resize(image, None, fx=x, fy=y, interpolation=cv2.INTER_AREA)
    return resized, (landmarks + 0.5) * [x, y] - 0.5


def _get_face_width(landmarks: Array) -> float:
    return FACE_WIDTH_IN_CROP / get_scale(estimate_alignment(landmarks))


def _simulate_night(
    image: Array, landmarks: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    scale = min(1, NIGHT_FACE_WIDTH / _get_face_width(landmarks))
    small, landmarks = _resize(image, landmarks, scale, scale)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    noisy = cv2.convertScaleAbs(grey + rng.normal(0, NIGHT_NOISE_DEVIATION, grey.shape))
    return cv2.cvtColor(noisy, cv2.COLOR_GRAY2BGR), landmarks


def _blur_motion(image: Array, landmarks: Array, _: np.random.Generator) -> tuple[Array, Array]:
    width = _get_face_width(landmarks)
    return cv2.blur(image, (round(width / 8) | 1, round(width / 30) | 1)), landmarks


def _underexpose(image: Array, landmarks: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    return cv2.convertScaleAbs(image * 0.15 + rng.normal(4, 2.5, image.shape)), landmarks


def _posterize(image: Array, landmarks: Array, _: np.random.Generator) -> tuple[Array, Array]:
    return image // 64 * 64 + 32, landmarks


CALIBRATED_CONDITIONS: dict[str, Condition] = {
    "clean": lambda image, landmarks, _: (image, landmarks),
    "mask": _draw_mask,
    "sunglasses": partial(_draw_glasses, is_tinted=True),
    "glasses": partial(_draw_glasses, is_tinted=False),
    "night": _simulate_night,
    "squeezed": lambda image, landmarks, _: _resize(image, landmarks, 0.75, 1),
    "stretched": lambda image, landmarks, _: _resize(image, landmarks, 1, 0.8),
    "blurred": _blur_motion,
}
CONDITIONS = CALIBRATED_CONDITIONS | {
    "cap": _draw_cap,
    "dark": _underexpose,
    "bars": _draw_bars,
    "posterized": _posterize,
}
"""The last four set no threshold, and the last two are not trained on, so they test the rest."""
