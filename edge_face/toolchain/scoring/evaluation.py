"""What `edge-face evaluate` can score, each from its own input directory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...arrays import Array
from ...capture.photos import Photo
from ...errors import ModelError
from ...gallery.thresholds import Impostors, read_impostors
from ...vision.detect import Detection
from ...vision.faces import FacePipeline
from ...vision.photo_search import detect_in_photo
from ..data.packing import load_faces
from ..data.scenes import read_wider
from ..float_model import FloatModel
from ..networks.deepid import Ensemble
from .conditions import score_conditions, score_probes
from .deepid import score_ensembles
from .detection import score_detections
from .enrollments import score_enrollments
from .groups import score_groups
from .naming import score_clustering, score_large_gallery
from .pairs import Pairs, Verifier, draw_random_pairs, read_pairs
from .subjects import list_photos, read_subjects
from .verification import plot_roc, score_robustness, score_verification

Scores = dict[str, Any]
SCORED_WIDER_REMAINDER = 2


def _list_people(*directories: Path) -> tuple[list[str], Array]:
    """The photos in each `directory/<person>/`, with a number for each person's name."""
    rows = [
        (file, Path(file).relative_to(directory).parts[0])
        for directory in directories
        for file in list_photos(directory, "person")
    ]
    return [row[0] for row in rows], np.unique([row[1] for row in rows], return_inverse=True)[1]


def _load_pairs(path: Path | None, files: list[str], person: Array) -> Pairs:
    return read_pairs(path, files) if path else draw_random_pairs(person)


@dataclass
class Evaluation:
    pipeline: FacePipeline

    @cached_property
    def impostors(self) -> Impostors:
        if not (fields := self.pipeline.embedder.info.impostors):
            raise ModelError("This needs a model with thresholds. Convert it with `quantize`.")
        return read_impostors(fields)

    def get_ensemble(self) -> Ensemble | None:
        """A DeepID checkpoint has more patches than its embedder uses."""
        model = self.pipeline.embedder
        first = next(model.network.children(), None) if isinstance(model, FloatModel) else None
        return first if isinstance(first, Ensemble) else None

    def _detect(self, path: Path | str) -> list[Detection]:
        _, scale, detections = detect_in_photo(self.pipeline.detector, Photo(path))
        return [detection.scale_by(1 / scale) for detection in detections]

    def score_wider(self, directory: Path) -> Scores:
        labels = read_wider(directory, (SCORED_WIDER_REMAINDER,))
        photos = tqdm(labels.items(), "Photos", disable=None, leave=False)
        scores = score_detections((boxes, self._detect(path)) for path, boxes in photos)
        return {
            "wider_photos": scores.photo_count,
            "wide_faces_found": scores.compute_recall(),
            "false_boxes_a_photo": scores.count_false_per_photo(),
        }

    def score_empty(self, directory: Path) -> Scores:
        counts = [len(self._detect(file)) for file in list_photos(directory)]
        return {"empty_photos": len(counts), "faces_found_in_them": sum(counts)}

    def score_photos(
        self,
        directory: Path,
        pairs_path: Path | None,
        verifier: Verifier | None,
        *,
        pairs_only: bool,
        robustness: bool,
        roc: Path | None,
    ) -> Scores:
        files, person = _list_people(directory)
        pairs, info = _load_pairs(pairs_path, files, person), self.pipeline.embedder.info
        should_name = bool(info.impostors) and not pairs_only
        rows = np.arange(len(files)) if should_name else np.union1d(pairs.first, pairs.second)
        subjects = read_subjects(self.pipeline, files, rows)
        scores = score_verification(pairs, subjects.vectors)
        if verifier:
            accuracy = score_verification(pairs, subjects.vectors, verifier)["accuracy"]
            scores["accuracy_by_joint_bayesian"] = accuracy
        if should_name:
            scores |= score_large_gallery(subjects, person, self.impostors)
            scores |= score_clustering(subjects, person, self.impostors)
        if robustness:
            scores |= score_robustness(self.pipeline, files, pairs, subjects)
        if roc:
            plot_roc(pairs, subjects.vectors, f"{info.name} on {directory.name}", roc)
        return scores

    def score_conditions(self, directory: Path, names: tuple[str, ...]) -> Iterator[Scores]:
        return score_conditions(self.pipeline, *_list_people(directory), self.impostors, names)

    def score_enrollments(self, directory: Path) -> Iterator[Scores]:
        return score_enrollments(self.pipeline, *_list_people(directory), self.impostors)

    def score_probes(self, directory: Path, probes: Path) -> Scores:
        files, person = _list_people(directory, probes)
        is_probe = np.arange(len(files)) >= len(list_photos(directory, "person"))
        return score_probes(self.pipeline, files, person, is_probe, self.impostors)

    def score_groups(self, directory: Path) -> Iterator[Scores]:
        impostors, files = self.impostors, list_photos(directory, "group")
        subjects = read_subjects(self.pipeline, files, range(len(files)))
        return score_groups(directory, files, subjects, impostors)

    def score_ensembles(
        self, ensemble: Ensemble, directory: Path, pairs_path: Path | None, held_out: Path
    ) -> Iterator[Scores]:
        files, person = _list_people(directory)
        pairs = _load_pairs(pairs_path, files, person)
        return score_ensembles(ensemble, load_faces(held_out), self.pipeline.detector, files, pairs)
