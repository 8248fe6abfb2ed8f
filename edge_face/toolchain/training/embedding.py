"""The task that trains embedders: several at once, since they can share each batch."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array, l2_normalize
from ..augmentation.alignment import resize_windows
from ..augmentation.augmenter import Augmenter
from ..data.blends import BlendBuffer
from ..data.face_bank import FaceBank
from ..data.pack import compute_person_means
from ..float_model import FloatModel
from ..inference import compile_on_cuda
from ..scoring.held_out import embed_tiles, score_held_out
from . import losses
from .identity_sampler import IdentitySampler
from .task import Batch, Task

OUTPUT_SCALE = 16
"""A batch norm's 256 outputs have about this length, and a target's is at most 1."""
USUAL_LENGTH, LENGTH_TOLERANCE = 0.7, 0.2
BLEND_FRACTION = 0.7
NEW_BLEND_FRACTION = 0.25
"""Of the batch size: the blends that the teacher labels in each step."""
CANDIDATES_PER_BLEND = 8
VALIDATION_FACE_COUNT = 3000


@torch.no_grad()
def scale_outputs(network: nn.Module) -> None:
    """Rescale outputs whose length is arbitrary, as it is after a loss on cosines alone."""
    scale, shift = list(network.children())[-1].parameters()
    length = torch.hypot(scale, shift).norm().item() / OUTPUT_SCALE
    if abs(length - USUAL_LENGTH) > LENGTH_TOLERANCE:
        scale.mul_(USUAL_LENGTH / length)
        shift.mul_(USUAL_LENGTH / length)


def compile_student(model: FloatModel) -> Callable[[Tensor], Tensor]:
    """A function from augmented windows to outputs on the scale of the targets."""
    *layers, output_norm = model.network.children()
    backbone, side = nn.Sequential(*layers), model.info.size[0]

    def run_student(windows: Tensor) -> Tensor:
        inputs = resize_windows(windows, side).contiguous(memory_format=torch.channels_last)
        outputs: Tensor = output_norm(backbone(inputs).float()) / OUTPUT_SCALE
        return outputs

    return compile_on_cuda(run_student)


class EmbeddingTask(Task):
    """A batch holds runs of labelled people, or random faces and blends, or half of each."""

    def __init__(
        self,
        models: list[FloatModel],
        bank: FaceBank,
        weights: losses.LossWeights,
        batch_size: int,
        augmentation: float = 1,
        mines_offline: bool = False,
    ) -> None:
        super().__init__()
        self.models, self.bank, self.weights = models, bank, weights
        self.networks = nn.ModuleList(model.network for model in models)
        self._students = [compile_student(model) for model in models]
        self.augmenter = Augmenter(bank.get_mask_templates(), augmentation)
        self._mines_offline = mines_offline
        self._sampler = IdentitySampler(bank) if weights.uses_identities else None
        plain_count = batch_size // 2 * bool(weights.rehearse) if self._sampler else batch_size
        self._person_count = max(2, (batch_size - plain_count) // losses.FACES_PER_PERSON)
        self._blend_count = int(plain_count * BLEND_FRACTION) if bank.teacher else 0
        self._real_count = plain_count - self._blend_count
        self._new_blend_count = max(1, int(plain_count * NEW_BLEND_FRACTION))
        self._blends = BlendBuffer(bank, self._new_blend_count) if self._blend_count else None
        if self._sampler and weights.softmax:
            shape = len(models), len(self._sampler.groups), models[0].info.dimensions
            self.classes = nn.Parameter(torch.randn(shape) * 0.01)

    def get_networks(self) -> list[nn.Module]:
        return list(self.networks)

    def load_batch(self, rng: np.random.Generator, batch_size: int) -> dict[str, Array]:
        batch = {"faces": self.bank.draw(rng, self._real_count)}
        if self._sampler:
            labelled, batch["person"] = self._sampler.draw(rng, self._person_count)
            batch["faces"] = np.concatenate([labelled, batch["faces"]])
        if self._blends:
            batch["bases"] = self.bank.draw(rng, self._new_blend_count)
            batch["candidates"] = self.bank.draw(rng, self._new_blend_count * CANDIDATES_PER_BLEND)
        return batch

    @torch.no_grad()
    def _build_inputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Augmented windows and their targets."""
        bank, faces = self.bank, batch["faces"]
        parts = [(bank.get_crops(faces), bank.landmarks[faces], bank.targets[faces])]
        if self._blends:
            self._blends.add(batch["bases"], batch["candidates"])
            parts.append(self._blends.draw(self._blend_count))
        crops, landmarks, targets = (torch.cat(column) for column in zip(*parts, strict=True))
        windows, is_face = self.augmenter(crops, landmarks, len(batch.get("person", ())))
        return windows.contiguous(), targets * is_face[:, None]

    def _compute_loss(self, index: int, outputs: Tensor, targets: Tensor, batch: Batch) -> Tensor:
        if not self._sampler:
            return losses.compute_distillation_loss(outputs, targets)
        person, weights, distil = batch["person"], self.weights, losses.compute_distillation_loss
        count = len(person)
        labelled, vectors = outputs[:count], F.normalize(outputs[:count])
        loss = outputs.new_zeros(())
        if weights.triplet:
            loss = loss + weights.triplet * losses.compute_triplet_loss(vectors, person)
        if weights.contrast:
            loss = loss + weights.contrast * losses.compute_contrastive_loss(vectors, person)
        if weights.softmax:
            logits = losses.SOFTMAX_SCALE * vectors @ F.normalize(self.classes[index]).T
            loss = loss + weights.softmax * F.cross_entropy(logits, person)
        if weights.distil:
            loss = loss + weights.distil * distil(labelled, targets[:count])
        if weights.distil_person:
            means = self.bank.person_targets[batch["faces"][:count]]
            loss = loss + weights.distil_person * distil(labelled, means)
        if weights.rehearse:
            loss = loss + weights.rehearse * distil(outputs[count:], targets[count:])
        return loss

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(self.bank.device.type, enabled=False):
            windows, targets = self._build_inputs(batch)
        outputs = [student(windows) for student in self._students]
        with torch.autocast(self.bank.device.type, enabled=False):
            return torch.stack(
                [self._compute_loss(i, output, targets, batch) for i, output in enumerate(outputs)]
            ).sum()

    def refresh(self, rng: np.random.Generator) -> None:
        if self._sampler and self._mines_offline:
            faces = np.concatenate([rng.choice(g, 2, replace=False) for g in self._sampler.groups])
            vectors = l2_normalize(embed_tiles(self.models[0], self.bank.primary.tiles[faces]))
            self._sampler.person_vectors = compute_person_means(vectors, np.arange(len(faces)) // 2)

    def validate_networks(self) -> list[dict[str, float]]:
        faces = self.bank.primary
        indices = faces.select_held_out(VALIDATION_FACE_COUNT)
        if len(np.unique(faces.person[indices])) < 2:
            return [{} for _ in self.models]
        return [
            score_held_out(l2_normalize(embed_tiles(model, faces.tiles[indices])), faces, indices)
            for model in self.models
        ]
