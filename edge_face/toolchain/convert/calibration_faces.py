"""Real faces for an embedder's calibration: from a pack, from photos, or from the gallery."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...arrays import Array, l2_normalize
from ...capture.file_discovery import list_files
from ...errors import DataError
from ...gallery.clustering import run_k_means
from ...gallery.codec import decode_crop
from ...gallery.store import Gallery
from ...paths import resolve_gallery_path
from ...vision.geometry import ARCFACE
from ..data.pack import FaceSet, as_tile, is_pack, load_pack
from ..data.packing import load_faces
from ..data.photos import read_photo_faces

MIN_FACE_COUNT, MAX_PHOTO_COUNT = 4, 2000
PHOTO_RUN_LENGTH = 8
"""Photos are sampled in runs of this many neighbours, so that people keep several each."""
MIN_HELD_OUT_COUNT = 2000
"""A pack with fewer held-out faces is treated like a directory of photos."""
MIN_PEOPLE_FOR_COHORT, COHORT_REPEATS = 90, 4
GROUP_COUNT, GROUP_COMPONENTS = 8, 8
"""Groups of similar people are k-means clusters of the teacher's leading components."""
GROUP_SIZE, LABELLED_PERSON_COUNT, FACES_PER_PERSON, COHORT_SIZE = 400, 220, 4, 14_000


@dataclass(frozen=True)
class CalibrationFaces:
    crops: Array
    """(n, 112, 112, 3), BGR."""
    landmarks: Array
    person: Array
    """An identity for each, or -1."""
    teacher: Array | None = None
    groups: list[Array] = field(default_factory=list)
    """Row indices of sets of similar people, such as small children."""
    cohort: "CalibrationFaces | None" = None
    """Faces of other people."""

    def __len__(self) -> int:
        return len(self.person)

    @property
    def is_labelled(self) -> bool:
        people, counts = np.unique(self.person[self.person >= 0], return_counts=True)
        return len(people) >= 3 and counts.max() > 1

    def __getitem__(self, rows: Array | slice) -> "CalibrationFaces":
        teacher = None if self.teacher is None else self.teacher[rows]
        return CalibrationFaces(self.crops[rows], self.landmarks[rows], self.person[rows], teacher)


def sample_photos(directory: Path) -> list[str]:
    if not directory.is_dir():
        raise DataError(f"The calibration directory {directory} does not exist.")
    if not (files := list_files([directory])):
        raise DataError(f"The calibration directory {directory} is empty: it holds no photos.")
    step = -(-len(files) // MAX_PHOTO_COUNT)
    return [file for index, file in enumerate(files) if index // PHOTO_RUN_LENGTH % step == 0]


def _read_gallery(path: Path) -> list[tuple[Array, Array, int]]:
    if not path.is_file():
        return []
    with Gallery(path, read_only=True) as gallery:
        rows = gallery.list_sample_crops(MAX_PHOTO_COUNT)
    return [(decode_crop(crop), ARCFACE, person) for crop, person in rows]


def _read_photos(directory: Path) -> list[tuple[Array, Array, int]]:
    return [
        (face.crop, as_tile(face.crop, face.detection.landmarks)[1], face.person)
        for face in read_photo_faces(directory, sample_photos(directory))
    ]


def _select_faces(pack: FaceSet, indices: Array) -> CalibrationFaces:
    teacher = pack.targets[indices] if pack.targets.size else None
    crops = np.ascontiguousarray(pack.tiles[indices][..., ::-1])
    return CalibrationFaces(crops, pack.landmarks[indices], pack.person[indices], teacher)


def _split_cohort(faces: CalibrationFaces) -> CalibrationFaces:
    """Set a third of the people aside as the cohort, if there are enough."""
    _, person = np.unique(faces.person, return_inverse=True)
    is_cohort = (faces.person >= 0) & (person % 3 == 0)
    if person.max() + 1 < MIN_PEOPLE_FOR_COHORT:
        return faces
    rows = np.resize(np.flatnonzero(is_cohort), is_cohort.sum() * COHORT_REPEATS)
    return replace(faces[~is_cohort], cohort=faces[rows])


def _read_pack(pack: FaceSet) -> CalibrationFaces:
    """Held-out faces by group, with a cohort of training faces."""
    held_out = np.union1d(pack.held_out, pack.held_out_unlabelled)
    if len(held_out) < MIN_HELD_OUT_COUNT or not pack.targets.size:
        indices = pack.held_out if len(pack.held_out) >= 100 else np.arange(len(pack.person))
        indices = indices[np.argsort(pack.person[indices], kind="stable")]
        return _split_cohort(_select_faces(pack, indices[:MAX_PHOTO_COUNT]))
    by_person = [
        held_out[pack.person[held_out] == p] for p in np.unique(pack.person[pack.held_out])
    ]
    runs = [faces[:FACES_PER_PERSON] for faces in by_person if len(faces) >= FACES_PER_PERSON]
    clusters = run_k_means(l2_normalize(pack.targets[held_out, :GROUP_COMPONENTS]), GROUP_COUNT)
    groups = [held_out[clusters == label][:GROUP_SIZE] for label in range(GROUP_COUNT)]
    if "source" in pack.labels:
        sources = pack.labels["source"][unlabelled := pack.held_out_unlabelled]
        groups += [unlabelled[sources == source][:GROUP_SIZE] for source in np.unique(sources)]
    groups = [group for group in groups if len(group) > GROUP_SIZE // 2]
    indices = np.unique(np.concatenate([*runs[:LABELLED_PERSON_COUNT], *groups]))
    indices = indices[np.argsort(pack.person[indices], kind="stable")]
    others = np.setdiff1d(pack.training, held_out)
    cohort = np.random.default_rng(0).permutation(others)[:COHORT_SIZE]
    return replace(
        _select_faces(pack, indices),
        groups=[np.flatnonzero(np.isin(indices, group)) for group in groups],
        cohort=_select_faces(pack, np.sort(cohort)),
    )


def load_calibration_faces(directory: Path | None, gallery: Path | None = None) -> CalibrationFaces:
    """Sorted by person. Without `directory`, the faces are the gallery's samples."""
    if directory and is_pack(directory):
        return _read_pack(load_pack(directory))
    rows = _read_photos(directory) if directory else _read_gallery(resolve_gallery_path(gallery))
    if len(rows) < MIN_FACE_COUNT:
        raise DataError(
            f"{directory or 'The gallery'} has {len(rows)} faces, and calibration needs at least "
            f"{MIN_FACE_COUNT}. Give --calibration a directory of photos of many people."
        )
    crops, landmarks, person = map(np.array, zip(*rows, strict=True))
    return _split_cohort(CalibrationFaces(crops, landmarks, person))


def extend_cohort(faces: CalibrationFaces, directories: tuple[Path, ...]) -> CalibrationFaces:
    """Add the faces of these packs or photos, which are of kinds that `faces` lacks."""
    if not directories:
        return faces
    if not faces.cohort:
        raise DataError(f"--cohort needs calibration faces of {MIN_PEOPLE_FOR_COHORT} people.")
    parts = [faces.cohort]
    for pack in map(load_faces, directories):
        parts.append(_select_faces(pack, np.arange(len(pack.person))[:COHORT_SIZE]))
    crops, landmarks = (
        np.concatenate([getattr(p, key) for p in parts]) for key in ("crops", "landmarks")
    )
    return replace(faces, cohort=CalibrationFaces(crops, landmarks, np.full(len(crops), -1)))
