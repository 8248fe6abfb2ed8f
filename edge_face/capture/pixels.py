"""Converting a PIL image or an array of any mode and orientation to upright BGR."""

import math
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..arrays import Array
from ..errors import MediaError
from .frame import rotate_image

MAX_DECODED_MEGAPIXELS = 27
"""A larger photo is downscaled by a power of two."""
STRIP_PIXELS = 2_000_000
"""An image is converted in strips of this size, because each conversion step makes a copy."""
JPEG_READ_BYTES = 1 << 22
"""libjpeg is slower near the end of each buffer, and Pillow's default is 64 KB."""
MAX_MISSING_FRACTION = 0.25
"""A truncated JPEG is refused if more of its rows than this are missing."""

_EXIF_ORIENTATION = 0x112
_ORIENTATIONS = {2: (0, True), 3: (180, False), 4: (180, True), 5: (90, True), 6: (90, False)}
_ORIENTATIONS |= {7: (270, True), 8: (270, False)}
"""For each EXIF orientation, the clockwise rotation and whether to mirror after it."""


def as_bgr(array: Array) -> Array:
    """Convert a gray, BGR or BGRA `uint8` array to BGR."""
    channel_count = array.shape[2] if array.ndim == 3 else 1
    is_valid = array.ndim in (2, 3) and channel_count in (1, 3, 4) and array.size
    if array.dtype != np.uint8 or not is_valid:
        raise MediaError(
            "An image must be a uint8 array of shape (height, width, 3) in BGR order, not "
            f"{array.dtype} of shape {array.shape}."
        )
    if channel_count == 3:
        return np.ascontiguousarray(array)
    return cv2.cvtColor(array, cv2.COLOR_GRAY2BGR if channel_count == 1 else cv2.COLOR_BGRA2BGR)


def _convert_strip(image: Image.Image) -> Array:
    if image.getbands()[-1] in "Aa" or "transparency" in image.info:
        foreground = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(foreground, mask=foreground)
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return np.frombuffer(rgb.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3)


def _convert_to_bgr(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white.
        levels = np.asarray(image, np.float32)
        return as_bgr(cv2.convertScaleAbs(levels, alpha=255 / max(float(levels.max()), 1e-6)))
    width, height = image.size
    if (row_count := STRIP_PIXELS // width) >= height:
        return _convert_strip(image)
    array = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, row_count):
        bottom = min(top + row_count, height)
        array[top:bottom] = _convert_strip(image.crop((0, top, width, bottom)))
    return array


def load_jpeg(image: Any) -> None:
    """Load a JPEG that may lack its last bytes, without Pillow's process-wide switch for that."""
    end_markers, image.decodermaxblock = [b"\xff\xd9"], JPEG_READ_BYTES
    image.load_read = lambda size: image.fp.read(size) or (end_markers and end_markers.pop()) or b""
    try:
        image.load()
    finally:
        del image.load_read  # The reference cycle would delay freeing the pixels.
    if not end_markers:
        top = int(image.height * (1 - MAX_MISSING_FRACTION))
        # libjpeg fills the missing rows with one gray level.
        if np.ptp(np.asarray(image.crop((0, top, image.width, image.height)))) == 0:
            raise EOFError(f"more than {MAX_MISSING_FRACTION:.0%} of the image is truncated")


def get_max_scale(image: Image.Image) -> float:
    excess = math.prod(image.size) / (MAX_DECODED_MEGAPIXELS * 1e6)
    return 0.5 ** math.ceil(math.log(max(excess, 1), 4))


def convert_upright(image: Image.Image) -> tuple[Array, float]:
    """Return `image` as upright BGR within `MAX_DECODED_MEGAPIXELS`, and the scale applied."""
    image.load()  # A TIFF applies and clears its orientation here.
    degrees, is_mirrored = _ORIENTATIONS.get(image.getexif().get(_EXIF_ORIENTATION, 1), (0, False))
    if (scale := get_max_scale(image)) < 1:
        size = math.ceil(image.width * scale), math.ceil(image.height * scale)
        # Any other filter makes a full-size copy of an image with alpha, and fails on a palette.
        is_opaque = image.mode in ("RGB", "L")
        image = (
            image.reduce(round(1 / scale))
            if is_opaque
            else image.resize(size, Image.Resampling.NEAREST)
        )
    array = rotate_image(_convert_to_bgr(image), degrees)
    return cv2.flip(array, 1) if is_mirrored else array, scale
