"""Boxes and landmarks for scenes, from an ensemble of third-party detectors."""

import json
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...arrays import Array
from ...files import write_atomically
from ...vision.geometry import MIRRORED, compute_iou, downscale_image, transform_points, warp_image
from ..peers import PeerDetector
from .scenes import LABELS, SceneKind, get_box_centres, get_box_sizes, read_image

SEARCH_SIDE_PX = {SceneKind.CANDID: 512, SceneKind.MASKED: 320, SceneKind.PORTRAIT: 320}
CLOSE_UP_SIDE_PX = 240
"""A face may fill a photo this small, so it is searched at a lower scale and with a margin."""
CLOSE_UP_SCALE, CLOSE_UP_MARGIN_PX = 0.6, 16
MIN_IGNORED_SCORE, MIN_CERTAIN_SCORE, MIN_UNCONFIRMED_SCORE = 0.25, 0.5, 0.68
"""The first teacher's score from which a box is ignored, learnt if confirmed, and always learnt."""
MIN_INSPECTED_SIDE_PX = 18
CROP_SIDE_PX, CROP_FACE_SIZE_PX = 128, 72
MIN_CROP_SCORE, MIN_CROP_IOU = 0.35, 0.4
MAX_LANDMARK_DEVIATION_PX = 5
"""An estimate's mean distance from the median, in the crop, above which it is an outlier."""


@dataclass(frozen=True)
class UnlabelledPhoto:
    path: Path
    kind: SceneKind
    boxes: Array | None = None
    """Given for crowds."""


def _limit_threads() -> None:
    cv2.setNumThreads(1)


@cache
def _open_teacher(path: Path) -> PeerDetector:
    return PeerDetector(path)


def _collect_estimates(image: Array, box: Array, teachers: list[PeerDetector]) -> list[Array]:
    """The box and landmarks of one face, as 14 values, from each teacher that detects it.

    The first teacher also sees the mirror image, and so counts twice.
    """
    scale = CROP_FACE_SIZE_PX / get_box_sizes(box)
    offset = CROP_SIDE_PX / 2 - scale * get_box_centres(box)
    matrix = np.column_stack([np.eye(2) * scale, offset])
    crop, estimates = warp_image(image, matrix, CROP_SIDE_PX, cv2.BORDER_CONSTANT), []
    for teacher, is_mirrored in [(teachers[0], True), *((teacher, False) for teacher in teachers)]:
        boxes, landmarks, _ = teacher(crop[:, ::-1] if is_mirrored else crop, MIN_CROP_SCORE)
        if is_mirrored:
            boxes[:, 0] = CROP_SIDE_PX - 1 - boxes[:, 0] - boxes[:, 2]
            landmarks = landmarks[:, MIRRORED] * [-1, 1] + [CROP_SIDE_PX - 1, 0]
        boxes = np.column_stack([boxes[:, :2] - offset, boxes[:, 2:]]) / scale
        overlaps = compute_iou(box[None], boxes)[0]
        if overlaps.max(initial=0) >= MIN_CROP_IOU:
            points = transform_points(
                landmarks[overlaps.argmax()], cv2.invertAffineTransform(matrix)
            )
            estimates.append(np.concatenate([boxes[overlaps.argmax()], points.ravel()]))
    return estimates


def average_estimates(estimates: list[Array], box: Array) -> Array:
    """The mean of the estimates that agree. If fewer than two do: `box`, and NaN landmarks."""
    if len(estimates) >= 2:
        rows = np.array(estimates)
        offsets = (rows - np.median(rows, 0))[:, 4:].reshape(-1, 5, 2)
        deviations = np.linalg.norm(offsets, axis=2).mean(1) / get_box_sizes(box)
        inliers = rows[deviations * CROP_FACE_SIZE_PX < MAX_LANDMARK_DEVIATION_PX]
        if len(inliers) >= 2:
            return np.asarray(inliers.mean(0))
    return np.concatenate([box, np.full(10, np.nan)])


def _search(image: Array, kind: SceneKind, teacher: PeerDetector) -> tuple[Array, Array]:
    scale, margin = min(1, SEARCH_SIDE_PX[kind] / max(image.shape)), 0
    if max(image.shape) <= CLOSE_UP_SIDE_PX and kind != SceneKind.CANDID:
        scale, margin = CLOSE_UP_SCALE, CLOSE_UP_MARGIN_PX
    padded = np.pad(downscale_image(image, scale), [(margin, margin), (margin, margin), (0, 0)])
    boxes, _, scores = teacher(padded, MIN_IGNORED_SCORE)
    return (boxes - [margin, margin, 0, 0]) / scale, scores


def _label_faces(photo: UnlabelledPhoto, teachers: list[PeerDetector]) -> list[list[float]]:
    """For each face: whether it is certain, its box, and its landmarks."""
    image = read_image(photo.path)
    if photo.boxes is None:
        boxes, scores = _search(image, photo.kind, teachers[0])
    else:
        boxes, scores = photo.boxes, np.ones(len(photo.boxes))
    faces = []
    for box, score in zip(boxes, scores, strict=True):
        should_inspect = box[2:].max() >= MIN_INSPECTED_SIDE_PX and score >= MIN_CERTAIN_SCORE
        estimates = _collect_estimates(image, box, teachers) if should_inspect else []
        face = average_estimates(estimates, box)
        required_count = 2 if score >= MIN_UNCONFIRMED_SCORE else min(3, len(teachers) + 1)
        if photo.boxes is not None:
            face[:4] = box
        is_certain = photo.boxes is not None or len(estimates) >= required_count
        faces.append([float(is_certain), *np.round(face, 2).tolist()])
    return faces


def _label_photo(teacher_paths: Sequence[Path], photo: UnlabelledPhoto) -> str:
    teachers, kind = [_open_teacher(path) for path in teacher_paths], photo.kind
    faces = [] if kind == SceneKind.EMPTY else _label_faces(photo, teachers)
    if kind == SceneKind.PORTRAIT and not any(face[0] for face in faces):
        kind = SceneKind.EMPTY
    return json.dumps({"path": str(photo.path.resolve()), "kind": kind, "faces": faces})


def write_labels(
    photos: list[UnlabelledPhoto],
    teacher_paths: Sequence[Path],
    output_directory: Path,
    worker_count: int = 1,
) -> None:
    """Label `photos`. The first teacher finds the faces, and all of them estimate landmarks."""
    with (
        ProcessPoolExecutor(worker_count, get_context("spawn"), _limit_threads) as pool,
        write_atomically(output_directory / LABELS) as temporary_path,
        temporary_path.open("w") as file,
    ):
        lines = pool.map(partial(_label_photo, teacher_paths), photos, chunksize=16)
        for line in tqdm(lines, "Labelling", len(photos), disable=None):
            print(line, file=file)
