"""Crops, vectors and timestamps as they are stored."""

from datetime import UTC, datetime

import cv2
import numpy as np

from ..arrays import Array
from ..errors import GalleryError
from ..vision.geometry import CROP


def encode_jpeg(image: Array, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decode_crop(content: bytes) -> Array:
    crop = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    if crop is None or crop.shape != (CROP, CROP, 3):
        raise GalleryError(f"A stored crop is damaged: it is not a {CROP}x{CROP} JPEG image.")
    return crop


def quantize_vectors(vectors: Array) -> Array:
    """One signed byte per dimension. Only the direction matters, so no scale is kept."""
    max_magnitude = np.maximum(np.abs(vectors).max(-1, keepdims=True), 1e-12)
    return np.round(vectors * (127 / max_magnitude)).astype(np.int8)


def encode_vector(vector: Array) -> bytes:
    return quantize_vectors(vector).tobytes()


def decode_vectors(blobs: list[bytes], dimensions: int) -> Array:
    values = np.frombuffer(b"".join(blobs), np.int8)
    if values.size != len(blobs) * dimensions:
        raise GalleryError(f"A stored vector is damaged: it is not {dimensions} bytes long.")
    return values.reshape(-1, dimensions)


def encode_time(time: datetime | None = None) -> str:
    """ISO 8601 in UTC, so that text order is time order. The default is the current time."""
    return (time or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")


def format_local_time(stored_time: str) -> str:
    return datetime.fromisoformat(stored_time).astimezone().isoformat(timespec="milliseconds")
