"""One conversion, from a loaded network to an int8 file with its metadata."""

import logging
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...arrays import Array
from ...errors import ModelError
from ...vision.embed import crop_model_input
from ...vision.metadata import Model, ModelInfo
from ...vision.model_file import ModelFile, parse_model
from ...vision.tflite import TfliteModel
from ..checkpoint import CALIBRATED_FIELDS, Checkpoint
from ..data.augment import degrade_image
from ..data.liveness import sample_network_inputs
from ..float_model import FloatModel
from .calibration_faces import CalibrationFaces, extend_cohort, load_calibration_faces
from .calibration_scenes import sample_scene_inputs
from .equalization import equalize_channels
from .graph import Graph, add_metadata
from .impostors import ENOUGH_PEOPLE, fit_impostors
from .lowering import lower_to_tflite
from .observations import fit_quality, observe_cohort, observe_conditions, observe_unreadable
from .quantizing import measure_ranges, quantize
from .validation import measure_agreement, rank_layer_errors, suggest_preprocessing

MIN_MEAN_COSINE, MIN_ACCURACY = 0.97, 0.7
RANGE_IMAGE_COUNT, VALIDATION_IMAGE_COUNT, CONVENTION_FACE_COUNT = 200, 500, 60
MAX_LOGIT = 7
log = logging.getLogger(__name__)


@dataclass
class Conversion:
    file: ModelFile
    ranges: Array
    is_validated: bool
    """False if the validation report is the one that the checkpoint stores."""
    layers: list[tuple[str, float]] = field(default_factory=list)

    def check(self) -> None:
        report = self.file.info.proof
        if not report["mean_cosine"] >= MIN_MEAN_COSINE:
            raise ModelError(
                "The int8 model agrees with the float one to a cosine of only "
                f"{report['mean_cosine']}, and {MIN_MEAN_COSINE} is needed. Nothing was written. "
                "Check --colour, --mean and --std, calibrate on more faces, or add --force."
            )
        if report.get("float_accuracy", 1) < MIN_ACCURACY:
            raise ModelError(
                f"Even in floats the network gets only {report['float_accuracy']:.0%} of pairs "
                "right: it is untrained, a classifier, or needs another --colour, --mean or --std. "
                "Nothing was written; --force overrides."
            )

    def remember(self, checkpoint: Checkpoint) -> None:
        """Store the calibration, so that the checkpoint converts again without any faces."""
        checkpoint.calibration["ranges"] = torch.from_numpy(self.ranges)
        checkpoint.calibration |= {key: getattr(self.file.info, key) for key in CALIBRATED_FIELDS}


def _build_file(content: bytes, info: ModelInfo) -> ModelFile:
    return parse_model(add_metadata(content, info), Path(f"{info.name}.tflite"))


def _to_inputs(model: FloatModel, images: Array) -> Array:
    return model.prepare(images).permute(0, 2, 3, 1).numpy()


def _fix_end_ranges(ranges: Array, graph: Graph, info: ModelInfo) -> Array:
    """The input's range is that of a byte, and the logits that matter are near zero."""
    limits = (np.array([[0], [255]]) - np.array(info.mean)) / info.std
    ranges[0] = limits.min(), limits.max()
    if info.kind != "embedder":
        for output in graph.main.outputs:
            ranges[graph.list_activations().index(output)] = -MAX_LOGIT, MAX_LOGIT
    return ranges


def convert_checkpoint(model: FloatModel, checkpoint: Checkpoint) -> Conversion:
    """Convert one of our checkpoints with the calibration that it stores."""
    graph, ranges = lower_to_tflite(model)[0], checkpoint.calibration["ranges"].numpy()
    info = replace(model.info, multiply_adds=graph.count_multiply_adds())
    return Conversion(_build_file(quantize(graph, ranges), info), ranges, is_validated=False)


def _sample_face_inputs(
    info: ModelInfo, faces: CalibrationFaces
) -> tuple[Array, Array, CalibrationFaces]:
    """Degraded inputs for the ranges, and clean ones of other faces for the validation."""
    rows, rng = np.arange(len(faces)), np.random.default_rng(0)
    range_rows = rows[:: max(2, len(rows) // RANGE_IMAGE_COUNT)]
    validation_faces = faces[np.setdiff1d(rows, range_rows)[-VALIDATION_IMAGE_COUNT:]]
    range_crops = [degrade_image(crop, rng, 0.5) for crop in faces.crops[range_rows]]
    range_images, validation_images = (
        np.stack([crop_model_input(info, crop) for crop in crops])
        for crops in (range_crops, validation_faces.crops)
    )
    return range_images, validation_images, validation_faces


def _sample_other_inputs(info: ModelInfo, directory: Path | None) -> list[Array]:
    if directory is None:
        raise ModelError(f"This {info.kind} has no ranges yet. Give --calibration some photos.")
    if info.kind == "liveness":
        return np.split(sample_network_inputs(directory, info.size[0], 2 * RANGE_IMAGE_COUNT), 2)
    return np.split(sample_scene_inputs(info, directory, 2 * RANGE_IMAGE_COUNT), 2)


def fit_statistics(model: Model, faces: CalibrationFaces) -> dict[str, Any]:
    """An embedder's `quality` and `impostors` metadata."""
    conditions = observe_conditions(model, faces)
    predictor = fit_quality(conditions, observe_unreadable(model, faces[:: len(faces) // 1500 + 1]))
    cohort = observe_cohort(model, faces.cohort) if faces.cohort else None
    impostors, has_enough_people = fit_impostors(faces, conditions, predictor, cohort)
    if not has_enough_people:
        log.warning(
            "Too few faces for exact thresholds (%d people are needed), so the model will say "
            '"unknown" more often than it must.',
            ENOUGH_PEOPLE,
        )
    return {"quality": predictor, "impostors": asdict(impostors)}


def calibrate(
    model: FloatModel,
    directory: Path | None,
    gallery: Path | None = None,
    cohort: tuple[Path, ...] = (),
    *,
    is_third_party: bool = False,
) -> Conversion:
    """Convert on real images, and validate the result on others."""
    faces = validation_faces = None
    if model.info.kind == "embedder":
        faces = extend_cohort(load_calibration_faces(directory, gallery), cohort)
        range_images, validation_images, validation_faces = _sample_face_inputs(model.info, faces)
        sample = faces[-CONVENTION_FACE_COUNT:]
        if (
            is_third_party
            and sample.is_labelled
            and (flags := suggest_preprocessing(model, sample))
        ):
            log.warning("The network separates these people clearly better with: %s", flags)
    else:
        range_images, validation_images = _sample_other_inputs(model.info, directory)
    graph, labels = lower_to_tflite(model)
    if is_third_party:  # Ours do not need it, and so convert from their ranges alone.
        equalize_channels(graph, _to_inputs(model, range_images[:: len(range_images) // 64 + 1]))
    ranges = measure_ranges(graph, _to_inputs(model, range_images))
    content = quantize(graph, _fix_end_ranges(ranges, graph, model.info))
    int8 = TfliteModel(_build_file(content, model.info))
    info = replace(
        model.info,
        multiply_adds=graph.count_multiply_adds(),
        proof=measure_agreement(model, int8, validation_images, validation_faces),
        **(fit_statistics(int8, faces) if faces else {}),
    )
    layer_inputs = _to_inputs(model, validation_images[:8])
    layers = rank_layer_errors(graph.to_bytes(), content, layer_inputs, labels)
    return Conversion(_build_file(content, info), ranges, is_validated=True, layers=layers)
