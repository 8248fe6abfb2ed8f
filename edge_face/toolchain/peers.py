"""Third-party ONNX detectors, as teachers for ours and as peers in the benchmark."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from ..arrays import Array
from ..errors import ModelError
from ..vision.geometry import suppress_non_maxima

STRIDES = (8, 16, 32)


def open_session(path: Path, threads: int = 1) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise ModelError(f"There is no model at {path}.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(path, options)


@lru_cache(16)
def _get_anchor_cells(height: int, width: int) -> Array:
    """Return the column, row and stride of each cell."""
    grids = [np.mgrid[: height // stride, : width // stride].reshape(2, -1) for stride in STRIDES]
    return np.concatenate(
        [
            np.column_stack([x, y, np.full(len(x), s)])
            for (y, x), s in zip(grids, STRIDES, strict=True)
        ]
    )


class PeerDetector:
    """YuNet (twelve outputs), SCRFD (nine) or RetinaFace (three), exported with a dynamic size."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._session = open_session(path, threads)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, image: Array, threshold: float) -> tuple[Array, Array, Array]:
        """Return the boxes, landmarks and scores for a BGR image."""
        height, width = (-(-side // 32) * 32 for side in image.shape[:2])
        pixels = np.zeros((1, 3, height, width), np.float32)
        pixels[0, :, : image.shape[0], : image.shape[1]] = image.transpose(2, 0, 1)
        decoders = {12: self._decode_yunet, 9: self._decode_scrfd}
        decode = decoders.get(len(self._session.get_outputs()), self._decode_retinaface)
        centres, sizes, landmarks, scores = decode(
            pixels, _get_anchor_cells(height, width), threshold
        )
        boxes = np.column_stack([centres - sizes / 2, sizes])
        kept = suppress_non_maxima(boxes, scores)
        return boxes[kept], landmarks[kept], scores[kept]

    def _decode_yunet(self, pixels: Array, cells: Array, threshold: float) -> tuple[Array, ...]:
        outputs = self._session.run(None, {self._input: pixels})
        class_scores, objectness, box, points = (
            np.concatenate(outputs[i : i + 3], 1)[0] for i in (0, 3, 6, 9)
        )
        scores = np.sqrt(class_scores * objectness)[:, 0]
        selected = scores > threshold
        origin, stride, box = cells[selected, :2], cells[selected, 2:], box[selected]
        landmarks = (points[selected].reshape(-1, 5, 2) + origin[:, None]) * stride[:, None]
        return (
            (box[:, :2] + origin) * stride,
            np.exp(box[:, 2:]) * stride,
            landmarks,
            scores[selected],
        )

    def _decode_scrfd(self, pixels: Array, cells: Array, threshold: float) -> tuple[Array, ...]:
        outputs = self._session.run(None, {self._input: (pixels[:, ::-1] - 127.5) / 128})
        scores, distances, points = (
            np.concatenate([output.reshape(-1, width) for output in outputs[i : i + 3]])
            for i, width in ((0, 1), (3, 4), (6, 10))
        )
        selected = np.flatnonzero(scores > threshold)
        origin, stride = cells[selected // 2, :2], cells[selected // 2, 2:]
        before, after = distances[selected, :2], distances[selected, 2:]
        landmarks = (points[selected].reshape(-1, 5, 2) + origin[:, None]) * stride[:, None]
        centres = (origin + (after - before) / 2) * stride
        return centres, (before + after) * stride, landmarks, scores[selected, 0]

    def _decode_retinaface(
        self, pixels: Array, cells: Array, threshold: float
    ) -> tuple[Array, ...]:
        pixels -= np.array([104, 117, 123], np.float32)[:, None, None]
        box, class_scores, points = (
            out[0] for out in self._session.run(None, {self._input: pixels})
        )
        selected = np.flatnonzero(class_scores[:, 1] > threshold)
        cells, box = cells[selected // 2], box[selected]
        prior = (np.interp(cells[:, 2], STRIDES, [10, 32, 128]) * (1 + selected % 2))[:, None]
        origin = (cells[:, :2] + 0.5) * cells[:, 2:]
        landmarks = origin[:, None] + points[selected].reshape(-1, 5, 2) * 0.1 * prior[:, None]
        centres, sizes = origin + box[:, :2] * 0.1 * prior, prior * np.exp(box[:, 2:] * 0.2)
        return centres, sizes, landmarks, class_scores[selected, 1]
