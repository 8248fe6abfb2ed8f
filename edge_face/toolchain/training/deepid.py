"""The task that trains DeepID: each patch's network classifies identities, by a softmax."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array, l2_normalize
from ...errors import DataError
from ...vision.geometry import CROP
from ..augmentation.camera import jitter_exposure
from ..augmentation.primitives import draw_field, draw_normal, make_axes, resample
from ..components import fit_principal_components
from ..data.face_bank import FaceBank
from ..data.patches import cut_patches
from ..float_model import FloatModel
from ..networks.deepid import FEATURES, Ensemble
from ..scoring.held_out import embed_tiles, score_held_out
from ..scoring.joint_bayesian import JointBayesian
from .task import Batch, Task

SOFTMAX_SCALE = 16
CLASS_MULTIPLE = 64
"""The softmax is padded to a multiple of this, for which GPU matrix products are fastest."""


def _perturb_crops(crops: Tensor) -> Tensor:
    x, y = (axis - CROP / 2 for axis in make_axes(CROP, crops.device))
    scale, roll = 1 + 0.03 * draw_normal(crops), 0.035 * draw_normal(crops)
    shift_x, shift_y = (CROP / 2 + draw_normal(crops) for _ in range(2))
    crops = resample(crops, scale * x - roll * y + shift_x, roll * x + scale * y + shift_y)
    return jitter_exposure(crops * torch.exp(0.12 * draw_field(crops, 1, 3))).clamp(0, 1)


class DeepIdTask(Task):
    """The networks share one softmax layer, which would otherwise be most of what each learns."""

    def __init__(self, model: FloatModel, bank: FaceBank) -> None:
        super().__init__()
        self.network, self.bank, faces = model.network, bank, bank.primary
        ensemble = next(self.network.children())
        assert isinstance(ensemble, Ensemble)
        self._patches, self._features = ensemble.patches, FloatModel(ensemble, model.info)
        self._indices = np.setdiff1d(np.flatnonzero(faces.person >= 0), faces.fifth)
        people, self._identities = np.unique(faces.person[self._indices], return_inverse=True)
        # The other half of the fifth measures the converted model's thresholds.
        self._projection_indices = np.setdiff1d(faces.fifth, faces.held_out)
        if len(np.unique(faces.person[self._projection_indices])) < 2:
            raise DataError("DeepID holds a fifth of the people out, so it needs at least 15.")
        if (dimensions := model.info.dimensions) > FEATURES:
            raise DataError(
                f"DeepID's embedding has at most {FEATURES} dimensions, not {dimensions}."
            )
        class_count = -(-len(people) // CLASS_MULTIPLE) * CLASS_MULTIPLE
        self.classes = nn.Parameter(torch.randn(class_count, FEATURES) * 0.01)

    def load_batch(self, rng: np.random.Generator, batch_size: int) -> dict[str, Array]:
        rows = rng.integers(len(self._indices), size=batch_size)
        return {
            "faces": self._indices[rows],
            "identity": self._identities[rows],
            "is_mirrored": rng.random(batch_size) < 0.5,
        }

    def forward(self, batch: Batch) -> Tensor:
        device_type = self.bank.device.type
        with torch.autocast(device_type, enabled=False):
            crops = _perturb_crops(self.bank.get_crops(batch["faces"], batch["is_mirrored"]))
            landmarks = self.bank.get_landmarks(batch["faces"], batch["is_mirrored"])
            inputs = [cut_patches(patch, crops, landmarks) for patch in self._patches]
        members = self._features.network.children()
        features = torch.stack([member(x) for member, x in zip(members, inputs, strict=True)])
        features = features.flatten(2).float()
        vectors = F.normalize(features - features.mean(1, keepdim=True), dim=2).flatten(0, 1)
        logits = F.linear(vectors, F.normalize(self.classes) * SOFTMAX_SCALE)
        with torch.autocast(device_type, enabled=False):  # Float32 logits would be most of a step.
            identities = batch["identity"].repeat(len(inputs))
            return F.cross_entropy(logits, identities, reduction="none").float().mean()

    def validate(self) -> dict[str, float]:
        faces = self.bank.primary
        indices = faces.select_held_out(1000)
        features = embed_tiles(self._features, faces.tiles[indices])
        vectors = l2_normalize(features - features.mean(0))
        return score_held_out(vectors, faces, indices, is_distilled=False)

    @torch.no_grad()
    def finish(self) -> None:
        """Fit the converted model's last layer: PCA, then Joint Bayesian's axes and weights."""
        faces, indices = self.bank.primary, self._projection_indices
        _, dense, norm = self.network.children()
        assert isinstance(dense, nn.Linear) and isinstance(norm, nn.BatchNorm1d)
        features = embed_tiles(self._features, faces.tiles[indices])
        mean, axes = fit_principal_components(features, dense.out_features)
        verifier = JointBayesian.fit((features - mean) @ axes, faces.person[indices])
        axes = axes @ verifier.axes * np.sqrt(verifier.variances / (1 + 2 * verifier.variances))
        dense.weight.copy_(torch.from_numpy(axes.T))
        norm.bias.copy_(torch.from_numpy(-mean @ axes))
