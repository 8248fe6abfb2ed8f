"""For each kind of model, the function that builds its task from the command's options."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import l2_normalize
from ...errors import DataError
from ..checkpoint import Checkpoint, load_checkpoint
from ..data.face_bank import FaceBank
from ..data.liveness import load_context_set
from ..data.pack import FaceSet, load_pack
from ..data.packing import build_pack, load_faces
from ..data.scene_set import SceneSet
from ..data.scenes import read_scenes
from ..data.teacher import Teacher, project
from ..float_model import FloatModel
from ..loading.sources import load_source
from ..networks.deepid import ENSEMBLES
from .deepid import DeepIdTask
from .detection import DetectionTask
from .embedding import EmbeddingTask, scale_outputs
from .liveness import LivenessTask
from .liveness_teacher import LivenessTeacher
from .refining import RefiningTask
from .request import TrainingRequest
from .task import Task

MIN_LABEL_COSINE = 0.7
"""A teacher reproduces a pack's labels at least this well if it made them."""


def _has_labels_of(faces: FaceSet, teacher: Teacher) -> bool:
    vectors, mean = teacher.embed(faces.tiles[:32]), faces.labels.get("pca_mean")
    if mean is None or len(mean) != vectors.shape[1]:
        return False
    labels = project(vectors, mean, faces.labels["pca_basis"])
    return bool((labels * l2_normalize(faces.targets[:32])).sum(1).mean() >= MIN_LABEL_COSINE)


def _build_face_bank(request: TrainingRequest) -> FaceBank:
    request.require("data")
    packs = [load_faces(directory) for directory in request.data]
    if not request.teacher:
        return FaceBank(packs)
    teacher = Teacher(load_source(request.teacher, request.third_party)[0])
    if not _has_labels_of(packs[0], teacher):
        packs[0] = load_pack(
            build_pack(request.data[0], load_source(request.teacher, request.third_party)[0])
        )
    return FaceBank(packs, teacher)


def _build_embedder_task(request: TrainingRequest, checkpoints: list[Checkpoint]) -> Task:
    bank, weights = _build_face_bank(request), request.loss_weights
    models = [
        FloatModel(saved.build_network(), replace(saved.design.info, dimensions=saved.dimensions))
        for saved in checkpoints
    ]
    if checkpoints[0].arch in ENSEMBLES:
        return DeepIdTask(models[0], bank)
    if weights.uses_teacher:
        if not bank.primary.targets.size:
            raise DataError("These faces have no teacher labels. Give --teacher, or --triplet 1.")
        bank.prepare_targets(dict(np.load(request.exclude)) if request.exclude else {})
        for model, checkpoint in zip(models, checkpoints, strict=True):
            if not checkpoint.progress:
                scale_outputs(model.network)
    mines_offline = request.mining == "offline"
    return EmbeddingTask(
        models, bank, weights, request.batch_size, request.augmentation, mines_offline
    )


def _load_scenes(request: TrainingRequest) -> SceneSet:
    assert request.scenes is not None
    faces = load_faces(request.data[0]) if request.data else None
    return SceneSet(read_scenes(request.scenes), faces)


def _build_detector_task(request: TrainingRequest, checkpoints: list[Checkpoint]) -> Task:
    request.require("scenes")
    return DetectionTask(checkpoints[0].build_network(), _load_scenes(request))


def _build_refiner_task(request: TrainingRequest, checkpoints: list[Checkpoint]) -> Task:
    request.require("scenes", "detector")
    assert request.detector is not None
    detector = load_checkpoint(request.detector).build_network()
    return RefiningTask(checkpoints[0].build_model(), _load_scenes(request), detector)


def _build_liveness_task(request: TrainingRequest, checkpoints: list[Checkpoint]) -> Task:
    request.require("data", "teacher")
    assert request.teacher is not None
    samples = load_context_set(request.data[0])
    teacher = LivenessTeacher(Path(request.teacher))
    return LivenessTask(checkpoints[0].build_network(), samples, teacher)


BUILDERS: dict[str, Callable[[TrainingRequest, list[Checkpoint]], Task]] = {
    "embedder": _build_embedder_task,
    "detector": _build_detector_task,
    "refiner": _build_refiner_task,
    "liveness": _build_liveness_task,
}
