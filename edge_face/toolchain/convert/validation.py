"""Compares an int8 model with its float network."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array, l2_normalize
from ...vision.embed import run_embedder
from ...vision.metadata import Model
from ..float_model import FloatModel
from ..scoring.held_out import compute_balanced_accuracy
from .calibration_faces import CalibrationFaces
from .graph import Graph
from .quantizing import trace_activations

CONVENTIONS = {
    "--mean 127.5 --std 127.5": ((127.5,) * 3, (127.5,) * 3),
    "--mean 0 --std 1": ((0.0,) * 3, (1.0,) * 3),
    "--mean 0 --std 255": ((0.0,) * 3, (255.0,) * 3),
    "--mean 123.7,116.3,103.5 --std 58.4,57.1,57.4": ((123.7, 116.3, 103.5), (58.4, 57.1, 57.4)),
}
TIE_MARGIN, MIN_GAIN, MIN_GAIN_RATIO = 0.3, 0.05, 1.07
"""Margins on d', the separation of genuine and impostor scores in standard deviations."""


def _get_output_pair(float_model: Model, int8: Model, image: Array) -> list[Array]:
    """Return both models' outputs. For a detector, keep only the cells that contain a face."""
    maps = (sorted(model(image), key=len) for model in (float_model, int8))
    outputs = [
        np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in model_maps])
        for model_maps in maps
    ]
    if float_model.info.kind == "detector":
        outputs = [cells[outputs[0][:, 0] >= min(0, outputs[0][:, 0].max())] for cells in outputs]
    return [l2_normalize(cells.ravel()) for cells in outputs]


def _score_pairs(vectors: Array, person: Array) -> tuple[Array, Array]:
    pairs = np.triu((person[:, None] >= 0) & (person >= 0), 1)
    scores, same = vectors @ vectors.T, person[:, None] == person
    return scores[pairs & same], scores[pairs & ~same]


def measure_agreement(
    float_model: Model, int8: Model, images: Array, faces: CalibrationFaces | None
) -> dict[str, Any]:
    outputs = [_get_output_pair(float_model, int8, image) for image in images]
    cosines = np.array([before @ after for before, after in outputs])
    report = {
        "pictures": len(images),
        "mean_cosine": cosines.mean(),
        "worst_cosine": cosines.min(),
    }
    if faces and faces.is_labelled:
        for name, vectors in zip(
            ("float_accuracy", "int8_accuracy"), np.swapaxes(outputs, 0, 1), strict=True
        ):
            report[name] = compute_balanced_accuracy(*_score_pairs(vectors, faces.person))
    return {
        name: value if name == "pictures" else round(float(value), 4)
        for name, value in report.items()
    }


def rank_layer_errors(
    float_content: bytes, int8_content: bytes, inputs: Array, labels: list[str]
) -> list[tuple[str, float]]:
    """Return the three layers with the largest drop in cosine to float, and each drop."""
    cosines = []
    for floats, ints in zip(
        trace_activations(float_content, inputs),
        trace_activations(int8_content, inputs),
        strict=True,
    ):
        if len(floats) != len(ints):  # Quantization added operators, so the layers do not pair up.
            return []
        cosines.append(
            [
                l2_normalize(a.ravel()) @ l2_normalize(b.ravel())
                for a, b in zip(floats, ints, strict=True)
            ]
        )
    graph = Graph(float_content)
    cosine_by_tensor = dict(zip(graph.list_activations(), np.mean(cosines, 0), strict=True))
    cosine_drops = np.array(
        [0]
        + [
            min(cosine_by_tensor.get(i, 1) for i in op.inputs) - cosine_by_tensor[out]
            for op in graph.operators
            for out in op.outputs
        ]
    )
    return [(labels[index], float(cosine_drops[index])) for index in np.argsort(-cosine_drops)[:3]]


def suggest_preprocessing(model: FloatModel, faces: CalibrationFaces) -> str | None:
    """Return the preprocessing flags that separate these identities clearly better, if any."""

    def measure_separation(candidate: FloatModel) -> float:
        vectors = np.array([run_embedder(candidate, crop, False)[0] for crop in faces.crops])
        same, different = _score_pairs(np.nan_to_num(vectors), faces.person)
        return float(
            (same.mean() - different.mean()) / np.sqrt((same.var() + different.var()) / 2 + 1e-9)
        )

    separations = {
        f"--colour {colour} {flags}": measure_separation(
            FloatModel(model.network, replace(model.info, colour=colour, mean=mean, std=std))
        )
        for colour in ("rgb", "bgr")
        for flags, (mean, std) in CONVENTIONS.items()
    }
    # Networks tolerate small scale changes, so a near-tie goes to the most common convention.
    best = next(
        flags
        for flags, value in separations.items()
        if value >= max(separations.values()) - TIE_MARGIN
    )
    return (
        best if separations[best] > measure_separation(model) * MIN_GAIN_RATIO + MIN_GAIN else None
    )
