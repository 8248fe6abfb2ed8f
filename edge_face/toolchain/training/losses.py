"""The embedders' losses. Their shapes are static, so that a CUDA graph can capture them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

TRIPLET_MARGIN = 0.2
CONTRASTIVE_SCALE = 16
"""The inverse temperature. At 32 the network learns less; at 11, less for rare false matches."""
SOFTMAX_SCALE = 24
FACES_PER_PERSON = 4
"""A batch of identities holds runs of this many faces of one person."""


@dataclass(frozen=True)
class LossWeights:
    triplet: float = 0
    contrast: float = 0
    softmax: float = 0
    distil: float = 0
    distil_person: float = 0
    """Towards the teacher's mean embedding of the person."""
    rehearse: float = 0
    """Plain distillation on half of each batch, so that the labelled people are not overfitted."""

    @property
    def uses_identities(self) -> bool:
        return bool(self.triplet or self.contrast or self.softmax or self.distil_person)

    @property
    def uses_teacher(self) -> bool:
        return bool(self.distil or self.distil_person or self.rehearse) or not self.uses_identities


def compute_distillation_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """The Euclidean distance to the target's leading components, rescaled to its full length.

    The outputs are not normalized, so their length learns how much of the face is visible.
    """
    dimensions = min(outputs.shape[1], targets.shape[1])
    leading = F.normalize(targets[:, :dimensions]) * targets.norm(dim=1, keepdim=True)
    return (outputs - F.pad(leading, (0, outputs.shape[1] - dimensions))).norm(dim=1).mean()


def _split_cosines(vectors: Tensor, person: Tensor) -> tuple[Tensor, Tensor]:
    """Each face's cosines to the others of its run, and to other people (-inf for its own)."""
    cosines, rows = vectors @ vectors.T, torch.arange(len(vectors), device=vectors.device)[:, None]
    shifts = torch.arange(1, FACES_PER_PERSON, device=vectors.device)
    partners = rows - rows % FACES_PER_PERSON + (rows + shifts) % FACES_PER_PERSON
    return cosines.gather(1, partners), cosines.masked_fill(person[:, None] == person, -torch.inf)


def compute_triplet_loss(vectors: Tensor, person: Tensor) -> Tensor:
    """FaceNet's loss: each positive with the nearest negative that is farther than it."""
    positives, negatives = _split_cosines(vectors, person)
    is_farther = negatives[:, None] < positives[..., None]
    semi_hard = torch.where(is_farther, negatives[:, None], -torch.inf).amax(2).clamp(min=-3)
    losses = F.relu(2 * (semi_hard - positives) + TRIPLET_MARGIN)
    return losses.sum() / (losses > 0).sum().clamp(min=1)


def compute_contrastive_loss(vectors: Tensor, person: Tensor) -> Tensor:
    """Each positive pair against all of its anchor's negatives at once."""
    positives, negatives = _split_cosines(vectors, person)
    pooled = (CONTRASTIVE_SCALE * negatives.clamp(min=-3)).logsumexp(1, keepdim=True)
    return F.softplus(pooled - CONTRASTIVE_SCALE * positives).mean()
