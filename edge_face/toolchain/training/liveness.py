"""Training the liveness network on real and synthetic attacks, with a teacher run on each batch."""

from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array
from ...errors import DataError
from ..augmentation import context
from ..augmentation.camera import jitter_exposure
from ..augmentation.primitives import draw_bernoulli, draw_normal
from ..augmentation.spoofs import compose_spoofs
from ..data.liveness import Category, ContextSet
from ..networks.liveness import FEATURE_COUNT, LIVENESS
from .replay import ReplayBuffer
from .task import Batch, Task

SIZE = LIVENESS.size[0]
GROUPS = {
    # name: fraction of a batch, and the probability of each source category
    "live": (0.47, {Category.LIVE: 0.55, Category.PHOTO: 0.45}),
    "spoof": (0.28, {Category.SPOOF: 1.0}),
    "print": (0.19, {Category.LIVE: 0.45, Category.PHOTO: 0.45, Category.SPOOF: 0.1}),
    "screen": (0.06, {Category.LIVE: 0.4, Category.PHOTO: 0.6}),
}
BACKGROUND_SOURCES = {Category.BACKGROUND: 0.5, Category.LIVE: 0.35, Category.PHOTO: 0.15}
REAL_LABEL_WEIGHT, SYNTHETIC_LABEL_WEIGHT = 0.95, 0.7
"""The weight of the label in the target. The teacher's probability has the rest, which matters for
a synthetic attack that looks like the original."""
MIN_TARGET_LOGIT, MAX_TARGET_LOGIT = 2, 6
"""The magnitude of the teacher's logit as a target. The minimum corrects it on real samples."""
HELD_OUT_STRIDE = 40
"""Every web photo at this stride is held out. Camera frames resemble their neighbours too much."""
VALIDATION_BATCH_SIZE = 128
REPLAY_CAPACITY, REPLAY_FACTOR = 40_000, 3
"""On a CPU, rendering and labelling cost more than the student, so each sample is used again."""


def _standardize(features: Tensor) -> Tensor:
    return (features - features.mean(0)) / (features.std(0) + 1e-4)


class LivenessTask(Task):
    images: Tensor
    faces: Tensor

    def __init__(self, network: nn.Module, samples: ContextSet, teacher: Any) -> None:
        super().__init__()
        self.network, self.teacher = network, teacher
        self.indices = {category: samples.get_indices(category) for category in Category}
        if missing := [key.name.lower() for key, value in self.indices.items() if len(value) < 2]:
            raise DataError(f"These categories have fewer than 2 samples: {', '.join(missing)}.")
        self.held_out = self.indices[Category.PHOTO][::HELD_OUT_STRIDE]
        self.indices[Category.PHOTO] = np.setdiff1d(self.indices[Category.PHOTO], self.held_out)
        self.register_buffer("images", torch.from_numpy(samples.images), persistent=False)
        self.register_buffer("faces", torch.from_numpy(samples.faces), persistent=False)
        self._replay_buffer = ReplayBuffer(REPLAY_CAPACITY, REPLAY_FACTOR)
        self.projection = nn.Parameter(torch.randn(FEATURE_COUNT, teacher.feature_count) * 0.01)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.teacher.eval()
        return self

    def _draw_indices(
        self, rng: np.random.Generator, probabilities: dict[Category, float], count: int
    ) -> Array:
        counts = rng.multinomial(count, list(probabilities.values()))
        parts = map(rng.choice, (self.indices[category] for category in probabilities), counts)
        return rng.permutation(np.concatenate(list(parts)))

    def load_batch(self, rng: np.random.Generator, batch_size: int) -> dict[str, Array]:
        batch = {}
        for name, (fraction, probabilities) in GROUPS.items():
            count = max(1, round(fraction * batch_size))
            batch[name] = self._draw_indices(rng, probabilities, count)
            if name != "spoof":
                batch[f"{name}_background"] = self._draw_indices(rng, BACKGROUND_SOURCES, count)
        return batch

    def _get_images(self, indices: Tensor) -> Tensor:
        return self.images[indices].permute(0, 3, 1, 2).contiguous() / 255

    def _render_group(self, name: str, batch: Batch) -> Tensor:
        sources, faces = self._get_images(batch[name]), self.faces[batch[name]]
        if name == "spoof":
            return context.draw_view(faces, SIZE).sample(sources)
        backgrounds = context.draw_backgrounds(self._get_images(batch[f"{name}_background"]), SIZE)
        if name == "live":
            view = context.draw_view(faces, SIZE)
            return context.replace_scenery(view.sample(sources), view, backgrounds)
        return compose_spoofs(sources, faces, backgrounds, is_screen=name == "screen")

    def _render_batch(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The images of each of `GROUPS`, from 0 to 1, before and after severe degradation."""
        images = torch.cat([self._render_group(name, batch) for name in GROUPS])
        clean = context.degrade(jitter_exposure(images), context.MILD_DEGRADATIONS)
        return clean, context.degrade(clean, context.SEVERE_DEGRADATIONS)

    def _label_batch(self, batch: Batch) -> list[Tensor]:
        """Images as bytes, and the targets: probabilities, logits and the teacher's features."""
        clean, degraded = self._render_batch(batch)
        rows = torch.arange(len(clean), device=clean.device)
        labels = (rows < len(batch["live"])).float()
        is_real = rows < len(batch["live"]) + len(batch["spoof"])
        # The teacher sees the clean image, because it classifies a poor camera as a spoof.
        logits, features = self.teacher(clean)
        logits, signs = logits.clamp(-MAX_TARGET_LOGIT, MAX_TARGET_LOGIT), labels * 2 - 1
        weights = SYNTHETIC_LABEL_WEIGHT + (REAL_LABEL_WEIGHT - SYNTHETIC_LABEL_WEIGHT) * is_real
        columns = [
            (degraded * 255).round().byte(),
            torch.lerp(logits.sigmoid(), labels, weights),
            signs * (signs * logits).maximum(MIN_TARGET_LOGIT * is_real.float()),
            features,
        ]
        return columns if labels.is_cuda else self._replay_buffer.extend_batch(*columns)

    def forward(self, batch: Batch) -> Tensor:
        with torch.no_grad(), torch.autocast(self.images.device.type, enabled=False):
            pixels, probabilities, logits, teacher_features = self._label_batch(batch)
            # Mirroring and a small gain vary a sample each time that it is replayed.
            images = torch.where(draw_bernoulli(pixels, 0.5) > 0, pixels.flip(3), pixels) / 255
            images = (images * (1 + 0.05 * draw_normal(images))).clamp(0, 1)
        inputs = (images * 2 - 1).contiguous(memory_format=torch.channels_last)
        features = self.network.get_submodule("body")(inputs)
        label_output, logit_output = self.network.get_submodule("head")(features).float().unbind(1)
        projected = (features - features.mean(0)) @ self.projection
        return (
            F.binary_cross_entropy_with_logits(label_output, probabilities)
            + 0.25 * F.smooth_l1_loss(logit_output, logits)
            + 2 * F.mse_loss(projected.float(), _standardize(teacher_features))
        )

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Accuracy on the held-out web photos, as they are and as synthetic attacks."""
        rng = np.random.default_rng(0)
        arrays = self.load_batch(rng, VALIDATION_BATCH_SIZE)
        for name in "live", "print", "screen":
            arrays[name] = rng.choice(self.held_out, len(arrays[name]))
        batch = {name: torch.as_tensor(x, device=self.images.device) for name, x in arrays.items()}
        logits = self.network(self._render_batch(batch)[1] * 2 - 1).mean(1)
        live, _, *synthetic = logits.split([len(batch[name]) for name in GROUPS])
        return {
            "live_accuracy": (live > 0).float().mean().item(),
            "spoof_accuracy": (torch.cat(synthetic) < 0).float().mean().item(),
        }
