"""Muon (Jordan et al., 2024) for convolutions too; PyTorch's own takes only 2-D weights."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, WEIGHT_DECAY = 0.9, 0.01


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values of each matrix in a stack towards one, by Newton-Schulz."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT.contiguous()).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class Muon(torch.optim.Optimizer):
    """Weights of one shape are updated as a stack. A CUDA graph can capture `step`."""

    def __init__(
        self, weights: Iterable[Tensor], learning_rate: Tensor, precision: torch.dtype
    ) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": learning_rate})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights = group["params"]
            gradients = torch.stack([weight.grad for weight in weights]).flatten(2)
            gradients.nan_to_num_(0, 0, 0)
            state = self.state[weights[0]]
            if not state:
                state["velocity"] = torch.zeros_like(gradients)
            velocity = state["velocity"].mul_(MOMENTUM).add_(gradients)
            updates = orthogonalize(gradients.add(velocity, alpha=MOMENTUM).to(self._precision))
            updates = updates.float() * max(1, updates.shape[1] / updates.shape[2]) ** 0.5
            stacked = torch.stack(weights)
            stacked -= (updates.reshape(stacked.shape) + WEIGHT_DECAY * stacked) * group["lr"]
            torch._foreach_copy_(weights, list(stacked.unbind()))
