"""Verification accuracy on pairs of photos, and its robustness."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...arrays import Array, l2_normalize
from ...gallery.codec import encode_jpeg
from ...vision.faces import FacePipeline
from ...vision.geometry import downscale_image
from .pairs import Pairs, Verifier, compute_cosine, compute_validation_rate, cross_validate
from .subjects import Subjects, read_subjects

FACE_WIDTHS, JPEG_QUALITIES = (20, 28, 40, 56, 80), (5, 10, 20, 40, 70)


def score_verification(
    pairs: Pairs, vectors: Array, verifier: Verifier = compute_cosine
) -> dict[str, Any]:
    scores = pairs.score(vectors, verifier)
    accuracy, error = cross_validate(scores, pairs.is_same)
    return {
        "accuracy": accuracy,
        "standard_error": error,
        "val_at_far_1e-3": float(compute_validation_rate(scores, pairs.is_same, 1e-3)),
        "pairs_with_a_missed_face": int((np.abs(scores) == 2).sum()),
    }


def score_robustness(
    pipeline: FacePipeline, files: list[str], pairs: Pairs, clean: Subjects
) -> dict[str, float]:
    """Accuracy with each pair's second photo degraded, and with truncated embeddings."""

    def score_degraded(degrade: Callable[[int, Array], Array]) -> float:
        degraded = read_subjects(pipeline, files, np.unique(pairs.second), degrade).vectors
        mixed = Pairs(pairs.first, pairs.second + len(files), pairs.is_same)
        return float(score_verification(mixed, np.vstack([clean.vectors, degraded]))["accuracy"])

    def downscale(width: int, row: int, image: Array) -> Array:
        return downscale_image(image, width / max(width, clean.widths[row]))

    def compress(quality: int, _: int, image: Array) -> Array:
        content = np.frombuffer(encode_jpeg(image, quality), np.uint8)
        return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR))

    scores = {f"face_width_{w}": score_degraded(partial(downscale, w)) for w in FACE_WIDTHS}
    scores |= {f"jpeg_quality_{q}": score_degraded(partial(compress, q)) for q in JPEG_QUALITIES}
    for size in 32, 64, 128, 256, 512:
        if size <= clean.vectors.shape[1]:
            truncated = l2_normalize(clean.vectors[:, :size])
            scores[f"dimensions_{size}"] = score_verification(pairs, truncated)["accuracy"]
    return {f"accuracy_by_{name}": value for name, value in scores.items()}


def plot_roc(pairs: Pairs, vectors: Array, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((5, 3.4), layout="constrained")
    rates = np.geomspace(1 / (~pairs.is_same).sum(), 1, 200)
    axes = figure.add_subplot(title=title, xlabel="false-accept rate", ylabel="true-accept rate")
    axes.semilogx(rates, compute_validation_rate(pairs.score(vectors), pairs.is_same, rates))
    axes.grid(alpha=0.3)
    figure.savefig(path)
