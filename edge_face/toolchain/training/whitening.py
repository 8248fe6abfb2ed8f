"""Partial whitening of an embedder's output, after training."""

import numpy as np
import torch

from ...arrays import l2_normalize
from ..augmentation.alignment import resize_windows
from ..augmentation.augmenter import Augmenter
from ..checkpoint import Checkpoint
from ..data.face_bank import FaceBank

MAX_FACE_COUNT, BATCH_SIZE = 4096, 128
ENERGY_FLOOR = 0.3
"""Added to each direction's relative energy, so that the weakest ones are not amplified fully."""


@torch.no_grad()
def fit_whitening(checkpoint: Checkpoint, bank: FaceBank) -> None:
    """Shrink the directions that different people share: mostly age, sex and ancestry."""
    count = min(MAX_FACE_COUNT, int(np.count_nonzero(bank.weights)))
    if count < 10 * checkpoint.dimensions:
        return
    network = checkpoint.build_network().to(bank.device)
    augmenter = Augmenter(bank.get_mask_templates()).to(bank.device)
    outputs = []
    for faces in torch.from_numpy(bank.draw(np.random.default_rng(0), count)).split(BATCH_SIZE):
        windows, _ = augmenter(bank.get_crops(faces), bank.landmarks[faces], len(faces))
        outputs.append(network(resize_windows(windows, checkpoint.design.size)).cpu().numpy())
    vectors = l2_normalize(np.concatenate(outputs))
    energies, axes = np.linalg.eigh(vectors.T @ vectors)
    whitening = (axes * (energies / energies.mean() + ENERGY_FLOOR) ** -0.5) @ axes.T
    checkpoint.calibration["whitening"] = torch.from_numpy(whitening).half()
