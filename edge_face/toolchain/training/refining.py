"""The task that trains the refiner to verify a proposal and to correct its landmarks."""

import copy

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array
from ...vision import heads
from ...vision.detect import FaceDetector, refine_face
from ..data.scene_set import SceneSet
from ..data.scenes import get_box_sizes
from ..float_model import FloatModel
from ..inference import to_input_tensor
from ..networks.detector import DETECTOR
from ..scoring.detection import MIN_SCORED_WIDTH_PX, REFERENCE_FALSE_POSITIVES, score_detections
from .detection import compute_regression_error
from .hard_negatives import HardNegatives
from .refiner_samples import RefinerSampler
from .task import Batch, Task

MINING_THRESHOLD = 0.08
REGRESSION_WEIGHT = 1.5
LABEL_SMOOTHING = 0.002
"""Bounds the logit, which shares its int8 scale with the landmarks."""
VALIDATION_MIN_CONFIDENCE = 0.3
VALIDATION_SHIFT = 0.05
"""The error of the initial landmarks during validation, as a fraction of the face's size."""


class RefiningTask(Task):
    def __init__(self, refiner: FloatModel, scenes: SceneSet, detector: nn.Module) -> None:
        super().__init__()
        self.network, self.info, self.scenes = refiner.network, refiner.info, scenes
        self.detector = FloatModel(detector, DETECTOR)
        self.negatives = HardNegatives(scenes, MINING_THRESHOLD)
        self.sampler = RefinerSampler(self.info, scenes, self.negatives)

    def load_batch(self, rng: np.random.Generator, batch_size: int) -> dict[str, Array]:
        """The first half of the images are faces, and have regression targets."""
        faces = [self.sampler.draw_positive(rng) for _ in range(batch_size // 2)]
        negatives = [self.sampler.draw_negative(rng) for _ in range(batch_size - len(faces))]
        targets = heads.encode(
            np.concatenate([face.boxes for face in faces]),
            np.concatenate([face.landmarks for face in faces]),
            np.full((len(faces), 2), (self.info.size[0] - 1) / 2),
            self.info.levels[0]["usual_side"],
        )
        images = np.stack([face.image for face in faces] + negatives)
        return {"images": images, "targets": targets.astype(np.float32)}

    def forward(self, batch: Batch) -> Tensor:
        body, head = self.network.children()
        features, face_count = body(to_input_tensor(batch["images"], body)), len(batch["targets"])
        # bfloat16 is too coarse for a landmark.
        with torch.autocast(features.device.type, enabled=False):
            outputs = head(features.float())
        error = compute_regression_error(outputs[:face_count, 1:], batch["targets"])
        is_face = torch.arange(len(outputs), device=outputs.device) < face_count
        labels = is_face * (1 - 2 * LABEL_SMOOTHING) + LABEL_SMOOTHING
        loss = F.binary_cross_entropy_with_logits(outputs[:, 0], labels)
        return loss + REGRESSION_WEIGHT * error.mean()

    def refresh(self, rng: np.random.Generator) -> None:
        device = next(self.network.parameters()).device
        self.negatives.mine(copy.deepcopy(self.detector.network).to(device), rng)

    def validate(self) -> dict[str, float]:
        if not self.scenes.held_out:
            return {}
        refiner = FloatModel(copy.deepcopy(self.network).cpu(), self.info)
        detector = FaceDetector(self.detector, refiner, VALIDATION_MIN_CONFIDENCE)
        results, errors = [], []
        for scene in self.scenes.held_out:
            image = scene.to_bgr()
            results.append((scene.boxes, detector.detect_faces(image)))
            for size, points in zip(get_box_sizes(scene.boxes), scene.landmarks, strict=True):
                if size >= MIN_SCORED_WIDTH_PX and np.isfinite(points).all():
                    face = refine_face(refiner, image, points + size * VALIDATION_SHIFT)
                    errors.append(np.linalg.norm(face.landmarks - points, axis=1).mean() / size)
        scores = score_detections(results)
        threshold = scores.find_threshold(REFERENCE_FALSE_POSITIVES)
        return {
            "recall": scores.compute_recall(threshold),
            "threshold": threshold,
            "landmark_error": float(np.mean(errors)),
        }
