"""Boxes (`[x, y, width, height]`), five-point alignment and warping."""

import math

import cv2
import numpy as np

from ..arrays import Array

CROP = 112
ARCFACE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
"""The positions of the eyes, the nose and the corners of the mouth in the crop."""
MIRRORED = [1, 0, 2, 4, 3]
"""The landmarks' order after a mirroring."""

NMS_IOU_THRESHOLD = 0.35
MAX_SUPERSAMPLING_EXPONENT = 2

_MAX_SAMPLING_RADIUS_PX = 16_000
"""OpenCV cannot sample an image with a side of 32,767, so a panorama is cropped around the face."""
_TEMPLATE = [complex(x, y) for x, y in ARCFACE]
_TEMPLATE_CENTRE = sum(_TEMPLATE) / 5


def compute_intersections(boxes: Array, others: Array) -> Array:
    """The area of the intersection of each of `boxes` with each of `others`."""
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum((boxes[:, :2] + boxes[:, 2:])[:, None], others[:, :2] + others[:, 2:])
    return np.maximum(high - low, 0).prod(2)


def compute_iou(boxes: Array, others: Array) -> Array:
    intersections = compute_intersections(boxes, others)
    unions = boxes[:, 2:].prod(1)[:, None] + others[:, 2:].prod(1) - intersections
    return intersections / np.maximum(unions, 1e-9)


def suppress_non_maxima(boxes: Array, scores: Array) -> Array:
    """The indices that survive non-maximum suppression, by descending score."""
    if len(boxes) < 2:
        return np.arange(len(boxes))
    return np.ravel(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, NMS_IOU_THRESHOLD))


def estimate_alignment(landmarks: Array) -> Array:
    """The least-squares similarity transform (2x3) from five landmarks to the crop's."""
    # For five points, Python's complex numbers are several times faster than numpy.
    points = [complex(x, y) for x, y in landmarks.tolist()]
    centre, covariance, variance = sum(points) / 5, 0j, 1e-9
    for point, target in zip(points, _TEMPLATE, strict=True):
        covariance += (point - centre).conjugate() * target
        variance += abs(point - centre) ** 2
    factor = covariance / variance
    shift = _TEMPLATE_CENTRE - factor * centre
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def apply_window(matrix: Array, window: tuple[float, ...], size: int) -> Array:
    """Convert a transform to the crop into one to its square `window`, `size` pixels wide."""
    x, y, side, _ = window
    scale = size / side
    return matrix * scale + [[0, 0, (0.5 - x) * scale - 0.5], [0, 0, (0.5 - y) * scale - 0.5]]


def get_scale(matrix: Array) -> float:
    return math.hypot(matrix[0, 0], matrix[1, 0])


def transform_points(points: Array, matrix: Array) -> Array:
    return points @ matrix[:, :2].T + matrix[:, 2]


def _sample_bilinear(image: Array, matrix: Array, size: int, border: int) -> Array:
    """`cv2.warpAffine`, with identical bytes in every version of OpenCV.

    Versions round differently, and the int8 networks amplify that to a cosine of 0.99.
    """
    x_step, y_step, origin = (
        complex(*column) for column in cv2.invertAffineTransform(matrix).T.tolist()
    )
    radius = _MAX_SAMPLING_RADIUS_PX
    left = min(max(0, int(origin.real) - radius), image.shape[1] - 1)
    top = min(max(0, int(origin.imag) - radius), image.shape[0] - 1)
    image = image[top : top + 2 * radius, left : left + 2 * radius]
    origin, indices = origin - complex(left, top), np.arange(size)
    positions = (indices * y_step + origin).astype("c8")[:, None] + (indices * x_step).astype("c8")
    pairs = positions.view("f4").reshape(size, size, 2)
    integers, fractions = cv2.convertMaps(pairs, None, cv2.CV_16SC2)  # type: ignore[call-overload]
    return cv2.remap(image, integers, fractions, cv2.INTER_LINEAR, borderMode=border)


def warp_image(
    image: Array,
    matrix: Array,
    size: int,
    border: int = cv2.BORDER_REPLICATE,
    min_sampling_scale: float = 0.5**0.5,
) -> Array:
    """A square crop of `image`. Below `min_sampling_scale` it is supersampled against aliasing."""
    exponent = math.ceil(math.log2(min_sampling_scale / max(get_scale(matrix), 1e-6)))
    factor = 1 << min(MAX_SUPERSAMPLING_EXPONENT, max(0, exponent))
    if factor > 1:
        matrix = matrix * factor
        matrix[:, 2] += (factor - 1) / 2
    crop = _sample_bilinear(image, matrix, size * factor, border)
    while len(crop) > size:  # In OpenCV, two halvings are far faster than one quartering.
        crop = cv2.resize(crop, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return crop


def downscale_image(image: Array, scale: float) -> Array:
    """Resize `image` by `scale`, without aliasing."""
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image if image.shape[1::-1] == size else cv2.resize(image, size)


def estimate_yaw(landmarks: Array) -> Array:
    """The nose's offset from an upright face's midline: 0 is frontal, and 0.3 near profile."""
    eyes, mouth = landmarks[..., :2, :].mean(-2), landmarks[..., 3:, :].mean(-2)
    height = np.linalg.norm(mouth - eyes, axis=-1)
    return np.abs(landmarks[..., 2, 0] - (eyes + mouth)[..., 0] / 2) / np.maximum(height, 1e-6)
