"""The training faces of one or more packs, on the training device."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array
from ...errors import DataError
from ...vision.geometry import CROP, MIRRORED
from ..inference import select_device
from .pack import SAME_PERSON_COSINE, FaceSet, compute_person_means, draw_weighted
from .teacher import Teacher

TEST_PERSON_COSINE, TEST_PHOTO_COSINE = 0.4, 0.6
"""A face is excluded above these teacher's cosines to a test set's people and photos."""
MIN_PERSON_COSINE = 0.2
"""Below this cosine to their other faces, a face is probably filed under the wrong person."""
QUALITY_RAMP = (0.53, 0.9)
"""A teacher's output length, over its median, at which a label is worthless and at full value."""
MIN_LABEL_QUALITY = 0.2


def _get_max_cosines(vectors: Tensor, references: Array) -> Tensor:
    unit_references = F.normalize(torch.from_numpy(references).to(vectors))
    return torch.cat([(part @ unit_references.T).amax(1) for part in vectors.split(8192)])


class FaceBank(nn.Module):
    """The first pack defines the held-out people and the teacher's projection."""

    def __init__(self, packs: list[FaceSet], teacher: Teacher | None = None) -> None:
        super().__init__()
        self.packs, self.primary, self.teacher = packs, packs[0], teacher
        self.device = select_device()[0]
        tiles = [torch.from_numpy(pack.tiles).to(self.device) for pack in packs]
        self.tiles = tiles[0] if len(tiles) == 1 else torch.cat(tiles)
        self.landmarks = self._to_device(np.concatenate([pack.landmarks for pack in packs]))
        offsets = np.cumsum([0, *(pack.person.max() + 1 for pack in packs[:-1])])
        self.person = np.concatenate(
            [np.where(p.person < 0, -1, p.person + n) for p, n in zip(packs, offsets, strict=True)]
        )
        self.is_masked = self._get_flags("is_masked")
        self.weights = np.concatenate([pack.weights for pack in packs])
        self.weights[self.primary.held_out] = self.weights[self.primary.held_out_unlabelled] = 0
        self._mirrored_order = torch.tensor(MIRRORED, device=self.device)
        self.targets = self.person_targets = self.embeddings = self.landmarks[:, 0, :0]
        self._cumulative_weights = np.cumsum(self.weights)

    def _to_device(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def _get_flags(self, key: str) -> Array:
        return np.concatenate(
            [np.broadcast_to(pack.labels.get(key, False), len(pack.person)) for pack in self.packs]
        )

    def _get_label_quality(self, lengths: Tensor) -> Tensor:
        low, high = QUALITY_RAMP
        return ((lengths / self._median_length - low) / (high - low)).clamp(MIN_LABEL_QUALITY, 1)

    def project(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The teacher's raw outputs as unit embeddings in the primary pack's basis, and quality."""
        embeddings = F.normalize((F.normalize(outputs) - self._pca_mean) @ self._pca_basis)
        return embeddings, self._get_label_quality(outputs.norm(dim=1))

    def _label_faces(self) -> tuple[Tensor, Tensor]:
        labels, primary_count = self.primary.labels, len(self.primary.person)
        embeddings = self._to_device(self.primary.targets)
        lengths = self._to_device(labels.get("teacher_norm", np.ones(primary_count)))
        self._median_length = lengths.median()
        quality = self._get_label_quality(lengths)
        if self.teacher is None:
            if len(self.packs) > 1:
                raise DataError("Distillation from several packs needs a teacher to label them.")
            return embeddings, quality
        self._pca_mean, self._pca_basis = (
            self._to_device(labels[key]) for key in ("pca_mean", "pca_basis")
        )
        if "teacher_norm" not in labels:
            self._median_length = self.teacher.label_tiles(self.tiles[:64]).norm(dim=1).median()
        if len(self.packs) == 1:
            return embeddings, quality
        others = self.project(self.teacher.label_tiles(self.tiles[primary_count:]))
        return torch.cat([embeddings, others[0]]), torch.cat([quality, others[1]])

    def _find_excluded(self, exclusions: dict[str, Array]) -> Array:
        """Faces of held-out people that carry another label, and faces of test sets."""
        is_celebrity, primary = self._get_flags("has_celebrities"), self.primary
        rules: list[tuple[Array | None, float, Array | bool]] = [
            (exclusions.get("test_people"), TEST_PERSON_COSINE, is_celebrity),
            (exclusions.get("test_photos"), TEST_PHOTO_COSINE, True),
        ]
        if len(unlabelled := primary.held_out_unlabelled):
            rules.append((primary.targets[unlabelled], TEST_PHOTO_COSINE, True))
        if len(held_out := primary.held_out):
            means = compute_person_means(primary.targets[held_out], primary.person[held_out])
            is_other_pack = np.arange(len(self.person)) >= len(primary.person)
            rules.append((means, SAME_PERSON_COSINE, (self.person < 0) | is_other_pack))
        is_excluded = np.zeros(len(self.person), bool)
        for references, max_cosine, is_affected in rules:
            if references is not None:
                cosines = _get_max_cosines(self.embeddings, references).cpu().numpy()
                is_excluded |= is_affected & (cosines > max_cosine)
        return is_excluded

    def prepare_targets(self, exclusions: dict[str, Array]) -> None:
        """Compute the distillation targets, and stop sampling the faces in `exclusions`.

        A labelled face's target is halfway to its person's mean, which is free of pose and light.
        Another's is shortened where the teacher was unsure.
        """
        self.embeddings, quality = self._label_faces()
        is_masked = torch.from_numpy(self.is_masked).to(self.device)
        person = torch.from_numpy(self.person + 1).to(self.device)
        weighted = self.embeddings * (quality * ~is_masked * (person > 0))[:, None]
        sums = weighted.new_zeros(int(person.max()) + 1, weighted.shape[1])
        sums = sums.index_add_(0, person, weighted)[person]
        means = F.normalize(sums)
        fits_person = (F.normalize(sums - weighted) * self.embeddings).sum(1) > MIN_PERSON_COSINE
        self.targets = torch.where(
            fits_person[:, None],
            F.normalize(self.embeddings + means),
            self.embeddings * quality[:, None],
        )
        self.targets[is_masked] = means[is_masked]
        self.person_targets = means
        self.weights *= torch.where(is_masked, 1, quality).cpu().numpy()
        self.weights[self._find_excluded(exclusions)] = 0
        self._cumulative_weights = np.cumsum(self.weights)

    def get_mask_templates(self) -> Tensor:
        return self.tiles[torch.from_numpy(np.flatnonzero(self.is_masked))].permute(0, 3, 1, 2)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """The indices of random training faces."""
        return draw_weighted(self._cumulative_weights, rng, count)

    def get_landmarks(self, indices: Tensor, is_mirrored: Tensor) -> Tensor:
        landmarks = self.landmarks[indices]
        x, y = landmarks[:, self._mirrored_order].unbind(2)
        return torch.where(is_mirrored[:, None, None], torch.stack([CROP - 1 - x, y], 2), landmarks)

    def get_crops(self, indices: Tensor, is_mirrored: Tensor | None = None) -> Tensor:
        """(n, 3, 112, 112) RGB floats from 0 to 1."""
        crops = self.tiles[indices].permute(0, 3, 1, 2).contiguous()
        if is_mirrored is not None:
            crops = torch.where(is_mirrored.view(-1, 1, 1, 1), crops.flip(3), crops)
        return crops / 255
