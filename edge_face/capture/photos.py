"""Decoding photos with Pillow, no larger than needed and within a memory limit."""

import io
import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..arrays import Array
from ..errors import MediaError
from .pixels import as_bgr, convert_upright, get_max_scale, load_jpeg

ImageInput: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | Image.Image | Array"

MAX_UPLOAD_BYTES = 64 << 20
MAX_MEGAPIXELS = {
    "JPEG": 128,
    **dict.fromkeys(("PNG", "BMP", "GIF", "PPM", "TIFF"), 51),
    **dict.fromkeys(("AVIF", "WEBP"), 25),
    "JPEG2000": 17,
    "HEIF": 51,
}
"""The formats that are read. Each limit keeps its decoder under about 400 MB, for a 1 GB Pi."""
MAX_PROGRESSIVE_MEGAPIXELS = 51
"""A progressive JPEG's coefficients are held at full size, whatever the output's scale."""
MAX_SIDE = 65_535
MAX_CONCURRENT_MEGAPIXELS = 8
"""Larger images are decoded one at a time, so that threads do not multiply the memory limit."""

_large_decode_lock = threading.Lock()


def _open_heif(file: Any, filename: Any) -> Any:
    from pillow_heif import HeifImageFile  # It takes 30 ms to import.

    return HeifImageFile(file, filename)


@cache
def load_formats() -> tuple[str, ...]:
    """Return the formats that this installation reads. 32-bit ARM has no HEIF or AVIF wheels."""
    if find_spec("pillow_heif") and "HEIF" not in Image.OPEN:
        # `register_open` would also offer it every AVIF file that other code opens.
        Image.OPEN["HEIF"] = _open_heif, lambda prefix: prefix[4:8] == b"ftyp"
    is_available = {"HEIF": "HEIF" in Image.OPEN, "AVIF": find_spec("PIL._avif") is not None}
    return tuple(name for name in MAX_MEGAPIXELS if is_available.get(name, True))


def is_image_input(value: object) -> TypeGuard[ImageInput]:
    """Whether `value` is one image, rather than an iterable of images."""
    return isinstance(value, str | os.PathLike | bytes | bytearray | Image.Image | np.ndarray)


class Photo:
    """An image given as a path, the bytes of a file, a PIL image or a BGR array."""

    def __init__(self, source: ImageInput, label: str = "") -> None:
        if not is_image_input(source):
            hint = " cv2.imread returns None for an unreadable file." if source is None else ""
            raise MediaError(
                "An image must be a path, bytes, a PIL image or a uint8 BGR array, not "
                f"{'None' if source is None else type(source).__name__}.{hint}"
            )
        self._source: Any = source
        self._decoded: tuple[Array, float] | None = None
        self._max_scale = 1.0
        self.label = label or (
            os.fspath(source) if isinstance(source, str | os.PathLike) else "the image"
        )
        if isinstance(source, np.ndarray):
            self._decoded = as_bgr(source), 1.0
            self.size: tuple[int, int] = source.shape[1], source.shape[0]
        else:
            with self._open_image() as image:
                self.size, self._max_scale = image.size, get_max_scale(image)
                if image is source:  # The caller may close it.
                    self._decoded = convert_upright(image)

    def decode(self, min_scale: float = 1.0) -> tuple[Array, float]:
        """Return the upright image, and its scale relative to `size`.

        A JPEG is decoded at the smallest scale that is at least `min_scale`, and other formats at
        1. No result exceeds `MAX_DECODED_MEGAPIXELS`.
        """
        min_scale = min(min_scale, self._max_scale)
        if self._decoded is None or self._decoded[1] < min_scale:
            with self._open_image() as image:
                width, height = image.size
                size = int(width * min_scale) or 1, int(height * min_scale) or 1
                is_jpeg = image.format in ("JPEG", "MPO")
                draft = image.draft("RGB", size) if is_jpeg else None
                buffer_size = self.size if image.info.get("progressive") else image.size
                is_large = math.prod(buffer_size) > MAX_CONCURRENT_MEGAPIXELS * 1e6
                with _large_decode_lock if is_large else nullcontext():
                    if is_jpeg:
                        load_jpeg(image)
                    array, scale = convert_upright(image)
                    image.close()
                self._decoded = array, scale * (draft[1][2] / width if draft else 1.0)
        return self._decoded

    def _check_size(self, image: Image.Image) -> None:
        image_format = "JPEG" if image.format == "MPO" else image.format or "PIL"
        limit = MAX_MEGAPIXELS.get(image_format, MAX_MEGAPIXELS["PNG"])
        if image.info.get("progressive"):
            image_format, limit = "progressive JPEG", MAX_PROGRESSIVE_MEGAPIXELS
        if math.prod(image.size) > limit * 1e6 or max(image.size) > MAX_SIDE or not min(image.size):
            raise MediaError(
                f"{self.label} is {image.width}x{image.height}, and the limit for a {image_format} "
                f"image is {limit} megapixels, with sides of 1 to {MAX_SIDE}. Resize it."
            )

    @contextmanager
    def _open_image(self) -> Iterator[Image.Image]:
        source = self._source
        file = io.BytesIO(source) if isinstance(source, bytes | bytearray) else source
        try:
            with (
                nullcontext(source)
                if isinstance(source, Image.Image)
                else Image.open(file, formats=load_formats())
            ) as image:
                self._check_size(image)
                yield image
        except MediaError:
            raise
        except Image.DecompressionBombError as error:
            raise MediaError(
                f"{self.label} is over the limit of {MAX_MEGAPIXELS['JPEG']} megapixels. Resize it."
            ) from error
        except UnidentifiedImageError as error:
            hint = "" if "HEIF" in load_formats() else " HEIC and AVIF need a 64-bit system."
            raise MediaError(
                f"{self.label} is not a {', '.join(load_formats())} image.{hint}"
            ) from error
        except MemoryError as error:
            raise MediaError(f"Not enough memory to decode {self.label}. Resize it.") from error
        except Exception as error:  # Pillow's plugins raise many types for malformed input.
            reason = getattr(error, "strerror", None) or f"it is damaged ({error})"
            raise MediaError(f"Cannot read {self.label}: {reason}.") from error


def as_photo(source: "Photo | ImageInput") -> Photo:
    return source if isinstance(source, Photo) else Photo(source)
