"""Principal components."""

import numpy as np
import torch

from ..arrays import Array

MAX_EXACT_DIMENSIONS = 1024
"""Longer vectors, such as DeepID's 19,200 values, use randomized SVD."""


def fit_principal_components(vectors: Array, max_count: int) -> tuple[Array, Array]:
    """Return the mean, and the leading axes as columns in order of decreasing variance."""
    mean = vectors.mean(0)
    if vectors.shape[1] <= MAX_EXACT_DIMENSIONS:
        axes = np.linalg.eigh((vectors - mean).T @ (vectors - mean))[1][:, ::-1]
    else:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            rank, centre = min(max_count + 30, len(vectors)), torch.from_numpy(mean)[None]
            axes = torch.svd_lowrank(torch.from_numpy(vectors), rank, 3, centre)[2].numpy()
    return mean, np.ascontiguousarray(axes[:, :max_count])
