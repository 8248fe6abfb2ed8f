"""A ring buffer of synthetic identities, blended and labelled during training."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...vision.geometry import CROP
from ..augmentation.blending import blend_faces
from .face_bank import FaceBank

BUFFER_STEPS = 512
"""A blend stays available for this many steps."""
DEMOGRAPHIC_COMPONENTS = 16
"""The teacher's leading components, which mostly encode age, sex and ancestry."""
MAX_DEMOGRAPHIC_BONUS = 25
"""In squared pixels of landmark distance."""


class BlendBuffer:
    def __init__(self, bank: FaceBank, count_per_step: int) -> None:
        self._bank, self._capacity = bank, count_per_step * BUFFER_STEPS
        capacity, device = self._capacity, bank.device
        self._crops = torch.empty(capacity, 3, CROP, CROP, dtype=torch.uint8, device=device)
        self._landmarks = torch.empty(capacity, 5, 2, device=device)
        self._targets = torch.empty(capacity, bank.targets.shape[1], device=device)
        self._total_count = torch.zeros((), dtype=torch.long, device=device)

    def add(self, indices: Tensor, candidates: Tensor) -> None:
        """Blend each face with the two `candidates` that are nearest in pose and demographics."""
        bank = self._bank
        assert bank.teacher is not None
        is_mirrored, is_candidate_mirrored = (
            torch.rand(len(rows), device=bank.device) < 0.5 for rows in (indices, candidates)
        )
        landmarks = bank.get_landmarks(indices, is_mirrored)
        candidate_landmarks = bank.get_landmarks(candidates, is_candidate_mirrored)
        distances = (landmarks[:, None] - candidate_landmarks).square().sum((2, 3))
        first, second = (
            F.normalize(bank.embeddings[rows, :DEMOGRAPHIC_COMPONENTS])
            for rows in (indices, candidates)
        )
        bonus = first @ second.T * MAX_DEMOGRAPHIC_BONUS * torch.rand_like(distances[:, :1])
        nearest = (distances - bonus).topk(2, largest=False).indices
        partners = [bank.get_crops(candidates[i], is_candidate_mirrored[i]) for i in nearest.T]
        crops = blend_faces(bank.get_crops(indices, is_mirrored), *partners)
        embeddings, quality = bank.project(bank.teacher(crops))
        rows = (self._total_count + torch.arange(len(indices), device=bank.device)) % self._capacity
        self._crops[rows] = (crops * 255).round().byte()
        self._landmarks[rows], self._targets[rows] = landmarks, embeddings * quality[:, None]
        self._total_count += len(indices)

    def draw(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Crops, landmarks and targets."""
        rows = torch.randint(2**40, (count,), device=self._bank.device)
        rows %= self._total_count.clamp(max=self._capacity)
        return self._crops[rows] / 255, self._landmarks[rows], self._targets[rows]
