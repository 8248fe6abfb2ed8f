"""Mining a detector's false positives, which are the most informative negative samples."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ...arrays import Array
from ...vision.detect import Detection, decode_proposals
from ...vision.geometry import compute_iou
from ..data.scene_crops import create_similarity, crop_scene
from ..data.scene_set import SceneSet
from ..data.scenes import Scene
from ..inference import to_input_tensor
from ..networks.detector import DETECTOR

MAX_NEGATIVE_IOU = 0.15
TILE_SIDE_PX = 256
TILE_BATCH_SIZE = 64
MAX_TILE_COUNT = 8192
MAX_NEGATIVES_PER_TILE = 8
MAX_NEGATIVE_COUNT = 100_000
TOURNAMENT_SIZE = 2


@dataclass(frozen=True)
class HardNegative:
    scene: Scene
    proposal: Detection
    """In the scene's coordinates."""
    scale: float
    """The scale at which the detector saw the scene."""


def is_negative(scene: Scene, boxes: Array) -> Array:
    """Whether each box is no face. It may be beside one, or be a small part of one."""
    return np.asarray(compute_iou(boxes, scene.boxes).max(1, initial=0) < MAX_NEGATIVE_IOU)


class HardNegatives:
    """The most recently mined false positives."""

    def __init__(self, scenes: SceneSet, threshold: float) -> None:
        self._scenes, self._threshold = scenes, threshold
        self._negatives: list[HardNegative] = []

    def __len__(self) -> int:
        return len(self._negatives)

    def draw(self, rng: np.random.Generator) -> HardNegative:
        """A random one, with a preference for high confidence."""
        indices = rng.integers(len(self), size=TOURNAMENT_SIZE).tolist()
        candidates = (self._negatives[index] for index in indices)
        return max(candidates, key=lambda negative: negative.proposal.confidence)

    def mine(self, detector: nn.Module, rng: np.random.Generator) -> None:
        """Run `detector` on random tiles, whose fixed shape lets a GPU process them in batches."""
        for _ in range(0, min(MAX_TILE_COUNT, len(self._scenes.backgrounds)), TILE_BATCH_SIZE):
            self._mine_batch(detector, rng)
        del self._negatives[:-MAX_NEGATIVE_COUNT]

    @torch.no_grad()
    def _mine_batch(self, detector: nn.Module, rng: np.random.Generator) -> None:
        tiles = []
        for _ in range(TILE_BATCH_SIZE):
            scene, point = self._scenes.draw_background(rng)
            scale, size = math.exp(rng.uniform(-1, 0.5)), np.array(scene.image.shape[1::-1])
            side = TILE_SIDE_PX / scale
            corner = np.clip(point - side / 2, 0, np.maximum(size - side, 0))
            crop = crop_scene(scene, create_similarity(corner, np.zeros(2), scale), TILE_SIDE_PX)
            tiles.append((crop.image, scene, complex(*corner), scale))
        outputs = detector(to_input_tensor(np.stack([tile[0] for tile in tiles]), detector))
        maps = [output.permute(0, 2, 3, 1).float().cpu().numpy() for output in outputs]
        for index, (_, scene, origin, scale) in enumerate(tiles):
            level = [output[index] for output in maps], np.full(2, 1 / scale)
            proposals = [
                proposal.translate_by(origin)
                for proposal in decode_proposals(DETECTOR, [level], self._threshold)
            ]
            boxes = np.reshape([proposal.box for proposal in proposals], (-1, 4))
            selected = np.flatnonzero(is_negative(scene, boxes))[:MAX_NEGATIVES_PER_TILE]
            self._negatives += [HardNegative(scene, proposals[i], scale) for i in selected]
