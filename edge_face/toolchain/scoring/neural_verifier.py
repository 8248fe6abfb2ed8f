"""DeepID's neural verifier: a group of units for each patch, one shared layer, and one output."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...arrays import Array
from ..components import fit_principal_components
from .joint_bayesian import JointBayesian

GROUP_UNITS, HIDDEN_UNITS = 80, 128
STEPS, BATCH_SIZE = 400, 256


def _fit_discriminant_axes(features: Array, person: Array) -> Array:
    """The directions of one patch's features that best tell people apart."""
    _, axes = fit_principal_components(features, 2 * GROUP_UNITS)
    discriminant = axes @ JointBayesian.fit(features @ axes, person).axes[:, : GROUP_UNITS // 2]
    return np.asarray(discriminant / np.maximum((features @ discriminant).std(0), 1e-6))


class NeuralVerifier(nn.Module):
    """Takes faces as (n, patches, values)."""

    def __init__(self, features: Array, person: Array) -> None:
        super().__init__()
        # Each group begins by measuring differences. From random weights it needs far more pairs.
        axes = torch.from_numpy(
            np.stack([_fit_discriminant_axes(values, person) for values in features.swapaxes(0, 1)])
        )
        half = torch.cat([axes, -axes], 2).float()
        self.mean = nn.Buffer(torch.from_numpy(features.mean(0)))
        self.groups = nn.Parameter(torch.cat([half, -half], 1))
        self.biases = nn.Parameter(torch.zeros(len(half), GROUP_UNITS))
        self.classifier = nn.Sequential(
            nn.Flatten(),
            nn.BatchNorm1d(len(half) * GROUP_UNITS),
            nn.Dropout(0.3),
            nn.Linear(len(half) * GROUP_UNITS, HIDDEN_UNITS),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(HIDDEN_UNITS, 1),
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """The logit of being one person."""
        pair = torch.cat([first - self.mean, second - self.mean], 2)
        local = torch.relu(torch.einsum("npv,pvg->npg", pair, self.groups) + self.biases)
        logits: Tensor = self.classifier(local)[:, 0]
        return logits

    @torch.no_grad()
    def score(self, first: Array, second: Array) -> Array:
        """From -1 to 1, for faces whose patches' features are joined in one row."""
        a, b = (
            torch.from_numpy(values).reshape(-1, *self.mean.shape) for values in (first, second)
        )
        return torch.tanh((self(a, b) + self(b, a)) / 8).numpy()


def fit_neural_verifier(features: Array, person: Array) -> NeuralVerifier:
    """`person` must be sorted."""
    rng, faces = np.random.default_rng(0), torch.from_numpy(features)
    start, end = (np.searchsorted(person, person, side) for side in ("left", "right"))  # type: ignore[call-overload]
    repeated, is_same = np.flatnonzero(end - start > 1), np.arange(BATCH_SIZE) % 2 == 0
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        verifier = NeuralVerifier(features, person)
        group_parameters = {"params": [verifier.groups], "lr": 0.01 * verifier.groups.std().item()}
        other_parameters = {
            "params": [verifier.biases, *verifier.classifier.parameters()],
            "lr": 0.002,
        }
        optimizer = torch.optim.AdamW([group_parameters, other_parameters], fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
        for _ in range(STEPS):
            first = rng.choice(repeated, BATCH_SIZE)
            count = (end - start)[first]
            positive = start[first] + (first - start[first] + rng.integers(1, count)) % count
            negative = (end[first] + rng.integers(len(person) - count)) % len(person)
            logits = verifier(faces[first], faces[np.where(is_same, positive, negative)])
            F.binary_cross_entropy_with_logits(logits, torch.from_numpy(is_same).float()).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return verifier.eval()
