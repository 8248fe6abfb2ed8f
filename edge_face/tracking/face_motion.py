"""Optical flow of a face and of its background, between two frames."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array

PATCH_FACE_WIDTH = 40
"""The width in pixels to which a larger face is reduced, which averages out sensor noise."""
CONTEXT_RADIUS = 1.8
"""The patch's extent on each side of the face's centre, in face widths."""
FLOW_WINDOW = 11
MIN_EIGENVALUE = 0.004
"""Lucas-Kanade's texture threshold. Below it, as on a plain wall, flow is noise."""
MIN_POINT_COUNT = 6
CLEAR_FLOW, SLIGHT_FLOW = 0.2, 0.06
"""Flow in pixels of the patch: that noise and compression never reach, and that they rarely do."""
MAX_COHERENT_SPREAD = 0.025
"""The spread of the flow, in face widths, above which the face was covered, turned or replaced."""

_FACE_POINTS = np.mgrid[-0.36:0.37:0.18, -0.4:0.41:0.2].reshape(2, -1).T
# Hair and shoulders move with a live face, so the background is sampled well beside and above it.
_BACKGROUND_POINTS = np.array(
    [(x, -1.55) for x in np.linspace(-1.2, 1.2, 7)]
    + [(x, y) for x in (-1.6, -1.3, 1.3, 1.6) for y in np.linspace(-1.2, 0.3, 5)]
)


@dataclass(frozen=True)
class FaceMotion:
    """Distances, in face widths."""

    displacement: float
    """The length of the face's median flow vector."""
    spread: float
    """The median deviation from that vector, which noise and occlusion raise."""
    relative_displacement: float | None
    """The displacement against the background; None if the background has too little texture."""
    deformation: float
    """The median deviation of the face from the motion of a plane."""
    face_width: float
    """In pixels of the patch."""

    @property
    def is_coherent(self) -> bool:
        return self.spread < MAX_COHERENT_SPREAD

    @property
    def is_with_background(self) -> bool:
        """Whether the background moved too, as with a shaking camera or a large held print."""
        relative = self.relative_displacement
        return relative is not None and relative < self.displacement / 2

    def has_moved(self, min_flow: float = CLEAR_FLOW) -> bool:
        """Whether the face moved against its background by `min_flow` pixels of the patch."""
        threshold = min_flow / self.face_width + self.spread
        return self.displacement > threshold and not self.is_with_background


def normalize_box(box: Array, image: Array) -> Array:
    """`box` in fractions of `image`, which stay valid if the frame size changes."""
    return box / np.array(image.shape[1::-1] * 2)


class ReferencePatch:
    """A face and its surroundings in one frame, at a fixed position."""

    def __init__(self, image: Array, box: Array) -> None:
        size, width = np.array(image.shape[1::-1]), float(box[2])
        centre = box[:2] + box[2:] / 2
        low = np.clip(centre - CONTEXT_RADIUS * width, 0, size - 1).astype(int)
        high = np.clip(centre + CONTEXT_RADIUS * width, low + 1, size).astype(int)
        scale = min(1.0, PATCH_FACE_WIDTH / width)
        self.box = normalize_box(box, image)
        self._bounds = np.array([low, high]) / size
        self._size = tuple(np.maximum(np.round((high - low) * scale), 1).astype(int).tolist())
        self.face_width = width * scale
        """In pixels of the patch."""
        points = (np.vstack([_FACE_POINTS, _BACKGROUND_POINTS]) * width + centre - low) * scale
        is_inside = ((points > 2) & (points < np.array(self._size) - 3)).all(1)
        self._is_face = (np.arange(len(points)) < len(_FACE_POINTS))[is_inside]
        self._points = points[is_inside].astype(np.float32)
        self._pixels = self._sample_pixels(image)

    def _sample_pixels(self, image: Array) -> Array:
        """The patch, with local contrast normalized so that a change of light is no motion."""
        (left, top), (right, bottom) = np.round(self._bounds * image.shape[1::-1]).astype(int)
        region = image[top : max(bottom, top + 1), left : max(right, left + 1)]
        grey = cv2.cvtColor(region, cv2.COLOR_BGR2GRAY)
        patch = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA).astype(np.float32) + 8
        return cv2.convertScaleAbs(patch / cv2.blur(patch, (9, 9)), alpha=320, beta=-192)

    def measure_motion(self, image: Array) -> FaceMotion | None:
        """The motion since the reference frame; None if the face has too little texture."""
        if self._is_face.sum() < MIN_POINT_COUNT:
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._pixels,
            self._sample_pixels(image),
            self._points,
            self._points.copy(),
            winSize=(FLOW_WINDOW, FLOW_WINDOW),
            maxLevel=2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
            minEigThreshold=MIN_EIGENVALUE,
        )
        is_valid = status.ravel() > 0
        is_face, is_background = is_valid & self._is_face, is_valid & ~self._is_face
        if is_face.sum() < MIN_POINT_COUNT:
            return None
        flow = (moved - self._points) / self.face_width
        design = np.column_stack([self._points / self.face_width, np.ones(len(flow))])
        affine = np.linalg.lstsq(design[is_face], flow[is_face], rcond=None)[0]
        residuals = np.linalg.norm(flow - design @ affine, axis=1)
        face_flow, relative = np.median(flow[is_face], 0), None
        if is_background.sum() >= MIN_POINT_COUNT:
            relative = math.hypot(*(face_flow - np.median(flow[is_background], 0)))
        return FaceMotion(
            math.hypot(*face_flow),
            float(np.median(np.linalg.norm(flow[is_face] - face_flow, axis=1))),
            relative,
            float(np.median(residuals[is_face])),
            self.face_width,
        )
