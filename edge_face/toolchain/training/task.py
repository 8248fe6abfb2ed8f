"""The interface between a model's data and loss, and the training loop."""

from typing import TypeAlias

import numpy as np
from torch import Tensor, nn

from ...arrays import Array

Batch: TypeAlias = dict[str, Tensor]


class Task(nn.Module):
    """A network with its data and its loss."""

    network: nn.Module
    is_capturable = True
    """Whether a CUDA graph can replay `forward`: fixed shapes, and no CPU transfers."""

    def get_networks(self) -> list[nn.Module]:
        """The networks to save, one for each checkpoint."""
        return [self.network]

    def load_batch(self, rng: np.random.Generator, batch_size: int) -> dict[str, Array]:
        """The CPU's part of one step. It may run in a forked worker, so it must not keep state."""
        return {}

    def forward(self, batch: Batch) -> Tensor:
        """The loss on the arrays of `load_batch`, which are now on the device."""
        raise NotImplementedError

    def refresh(self, rng: np.random.Generator) -> None:
        """Update the data from the current weights, at the start and after each save."""

    def finish(self) -> None:
        """Fit whatever follows from the final weights."""

    def validate(self) -> dict[str, float]:
        """Scores of `network` on held-out data."""
        raise NotImplementedError

    def validate_networks(self) -> list[dict[str, float]]:
        """Scores for each of `get_networks()`."""
        return [self.validate()]
