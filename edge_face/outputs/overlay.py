"""Boxes and labels drawn on a frame."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Array
from ..tracking.events import TrackedFace

Color = tuple[int, int, int]
NAMED_BGR, UNKNOWN_BGR, SPOOF_BGR, PENDING_BGR = (
    (80, 150, 20),
    (20, 120, 220),
    (150, 40, 130),
    (110, 110, 110),
)


def get_label(face: TrackedFace) -> tuple[str, Color]:
    if face.name:
        return face.name, NAMED_BGR
    if face.status == "spoof":
        return "photo or screen", SPOOF_BGR
    return ("unknown", UNKNOWN_BGR) if face.status == "unknown" else ("?", PENDING_BGR)


@lru_cache(64)
def _render_label(text: str, font_size: int, color: Color) -> Array:
    """Uses Pillow, because OpenCV 4 renders only ASCII."""
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont
    try:
        font = ImageFont.truetype("DejaVuSans.ttf", font_size)
    except OSError:
        try:
            font = ImageFont.load_default(font_size)
        except TypeError:  # Before Pillow 10.1 the default font has one size, and only Latin-1.
            font, text = ImageFont.load_default(), text.encode("ascii", "replace").decode()
    image = Image.new("RGB", (int(font.getlength(text)) + 8, font_size * 4 // 3), color)
    ImageDraw.Draw(image).text((4, 0), text, "white", font)
    return np.asarray(image)


def draw_overlay(image: Array, faces: list[TrackedFace]) -> Array:
    """A copy of `image` with a box and a label for each face."""
    image, font_size = image.copy(), max(14, image.shape[1] // 40)
    for face in faces:
        text, color = get_label(face)
        cv2.rectangle(image, face.box, color, max(2, font_size // 8))
        label = _render_label(text, font_size, color)
        x, y = max(0, face.box[0]), max(0, face.box[1] - len(label))
        region = image[y : y + label.shape[0], x : x + label.shape[1]]
        region[:] = label[: region.shape[0], : region.shape[1]]
    return image
