"""The task that trains the detector."""

import copy

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array
from ...vision import heads
from ...vision.detect import propose_faces
from ..data.scene_set import SceneSet
from ..data.scenes import Scene, get_box_centres, get_box_sizes
from ..float_model import FloatModel
from ..inference import to_input_tensor
from ..networks.detector import DETECTOR, FACE_SIZE_RANGES
from ..scoring.detection import REFERENCE_FALSE_POSITIVES, score_detections
from .detector_samples import SIDE, draw_detector_crop
from .hard_negatives import HardNegatives
from .task import Batch, Task

MINING_THRESHOLD = 0.15
CORE_RADIUS, RIM_RADIUS = 0.2, 0.36
"""In face sizes. Cells in the core are positive; those on the rim learn only the regression."""
RIM_WEIGHT = 0.25
POSITIVE_WEIGHT, NEGATIVE_WEIGHT, REGRESSION_WEIGHT = 1.5, 3.0, 0.3
IGNORED = -1


def compute_targets(crops: list[Scene], level: int) -> Array:
    """For each crop's cells: a label (1, 0 or `IGNORED`), a weight, and 14 regression targets."""
    head, (min_size, max_size) = DETECTOR.levels[level], FACE_SIZE_RANGES[level]
    stride, cell_count = head["stride"], SIDE // head["stride"]
    crop_indices = np.repeat(np.arange(len(crops)), [len(crop.boxes) for crop in crops])
    boxes = np.concatenate([crop.boxes for crop in crops])
    centres, sizes = get_box_centres(boxes), get_box_sizes(boxes)
    distances = np.abs(centres - SIDE / 2).max(1) - SIDE / 2
    relevant = np.flatnonzero(
        (distances < sizes / 2) & (sizes > min_size * 0.6) & (sizes < max_size * 1.6)
    )
    is_positive = np.concatenate([crop.is_certain for crop in crops])
    is_positive &= (sizes >= min_size) & (sizes <= max_size) & (distances < -0.1 * sizes)
    landmarks = np.concatenate([crop.landmarks for crop in crops])
    crop_indices, boxes, landmarks, centres, sizes, is_positive = (
        values[relevant] for values in (crop_indices, boxes, landmarks, centres, sizes, is_positive)
    )
    rows, columns = np.mgrid[:cell_count, :cell_count].reshape(2, -1)
    origins = heads.get_cell_origins(rows, columns, stride)
    gaps = np.maximum(*(np.abs(centres[:, [axis]] - origins[:, axis]) for axis in (0, 1)))
    targets = np.empty((len(crops), cell_count**2, heads.OUTPUT_COUNT + 1), np.float32)
    targets[:] = [0, 1, *[np.nan] * (heads.OUTPUT_COUNT - 1)]
    face, cell = np.nonzero(gaps <= np.maximum(sizes * RIM_RADIUS, stride * 0.75)[:, None])
    targets[crop_indices[face], cell, 0] = IGNORED
    face, cell = face[is_positive[face]], cell[is_positive[face]]
    targets[crop_indices[face], cell, 1] = RIM_WEIGHT
    targets[crop_indices[face], cell, 2:] = heads.encode(
        boxes[face], landmarks[face], origins[cell], head["usual_side"]
    )
    is_core = (gaps <= np.maximum(sizes * CORE_RADIUS, stride / 2)[:, None]) & is_positive[:, None]
    face, cell = np.nonzero(is_core)
    targets[crop_indices[face], cell, 0] = 1
    targets[crop_indices[face], cell, 1] = is_core.sum(1)[face] ** -0.5
    return targets.reshape(len(crops), cell_count, cell_count, -1)


def build_mosaics(squares: Tensor) -> Tensor:
    """Join each four squares, channels last, so that cells far from any edge are trained too."""
    _, side, _, channels = squares.shape
    grids = squares.reshape(-1, 2, 2, side, side, channels)
    return grids.transpose(2, 3).reshape(-1, 2 * side, 2 * side, channels)


def compute_regression_error(outputs: Tensor, targets: Tensor) -> Tensor:
    """The mean absolute error of each row's box and landmarks. NaN targets contribute zero."""
    return ((outputs - targets.nan_to_num()).abs() * targets.isfinite()).mean(-1)


class DetectionTask(Task):
    def __init__(self, network: nn.Module, scenes: SceneSet) -> None:
        super().__init__()
        self.network, self.scenes = network, scenes
        self.negatives = HardNegatives(scenes, MINING_THRESHOLD)

    def load_batch(self, rng: np.random.Generator, batch_size: int) -> dict[str, Array]:
        crops = [
            draw_detector_crop(self.scenes, self.negatives, rng, is_corner=index % 4 == 0)
            for index in range(-(-batch_size // 4) * 4)
        ]
        levels = range(len(DETECTOR.levels))
        targets = {f"targets_{level}": compute_targets(crops, level) for level in levels}
        return {"images": np.stack([crop.image for crop in crops]), **targets}

    def forward(self, batch: Batch) -> Tensor:
        outputs = self.network(to_input_tensor(build_mosaics(batch["images"]), self.network))
        losses = []
        for level, channels_first in enumerate(outputs):
            output = channels_first.permute(0, 2, 3, 1).float()
            targets = build_mosaics(batch[f"targets_{level}"])
            logits, labels, weights = output[..., 0], targets[..., 0], targets[..., 1]
            truth = labels.clamp(min=0)
            focal = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
            focal = focal * (logits.sigmoid() - truth).abs() * (labels != IGNORED)
            focal = focal * (NEGATIVE_WEIGHT + (POSITIVE_WEIGHT - NEGATIVE_WEIGHT) * truth)
            error = compute_regression_error(output[..., 1:], targets[..., 2:])
            losses.append(((focal + REGRESSION_WEIGHT * error) * weights).sum())
        return torch.stack(losses).sum() / len(batch["images"])

    def refresh(self, rng: np.random.Generator) -> None:
        self.negatives.mine(self.network, rng)

    def validate(self) -> dict[str, float]:
        if not self.scenes.held_out:
            return {}
        # On a GPU, each new image size would start another kernel search.
        model = FloatModel(copy.deepcopy(self.network).cpu(), DETECTOR)
        scores = score_detections(
            (scene.boxes, propose_faces(model, scene.to_bgr(), 1)) for scene in self.scenes.held_out
        )
        threshold = scores.find_threshold(REFERENCE_FALSE_POSITIVES)
        return {"recall": scores.compute_recall(threshold), "proposed": scores.compute_recall()}
