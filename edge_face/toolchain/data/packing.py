"""Builds a training pack from a user's photos."""

import hashlib
import itertools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
from PIL import Image

from ...arrays import Array
from ...capture.file_discovery import list_files
from ...errors import DataError
from ...files import write_atomically
from ...gallery.codec import quantize_vectors
from ...vision.detect import FaceDetector
from ...vision.geometry import CROP, estimate_alignment, transform_points
from ..components import fit_principal_components
from ..float_model import FloatModel
from .pack import SHEET, TILE, FaceSet, as_tile, is_pack, load_pack
from .photos import read_photo_faces
from .teacher import Teacher, project

COMPONENT_COUNT = 256
TEACHER_KEYS = ("embedding", "pca_mean", "pca_basis")
WEBP_QUALITY = 95


@dataclass(frozen=True)
class PackSummary:
    face_count: int
    person_count: int
    skipped_count: int
    """Files that are unreadable or contain no face."""


def _encode_landmarks(landmarks: Array) -> Array:
    """Return the `landmarks_x2` array: bytes in units of half a pixel."""
    return np.asarray(np.clip(landmarks * 2, 0, 255).round(), np.uint8)


def _write_sheet(crops: list[Array], path: Path) -> None:
    """Write BGR crops in rows of `SHEET`. The last row is padded with black."""
    tiles = np.zeros((-(-len(crops) // SHEET) * SHEET, CROP, CROP, 3), np.uint8)
    tiles[: len(crops)] = crops
    grid = tiles.reshape(-1, SHEET, CROP, CROP, 3).swapaxes(1, 2).reshape(-1, SHEET * CROP, 3)
    Image.fromarray(grid[..., ::-1]).save(path, quality=WEBP_QUALITY)


def write_pack(directory: Path, output: Path, detector: FaceDetector | None = None) -> PackSummary:
    """Write the main face of each photo in `directory` to the new pack `output`, atomically."""
    if not directory.is_dir():
        raise DataError(f"There is no directory {directory}.")
    if is_pack(directory):
        raise DataError(f"{directory} is already a pack.")
    if output.resolve().is_relative_to(directory.resolve()):
        raise DataError(f"The output {output} must be outside {directory}, which holds the photos.")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise DataError(f"The output {output} already exists. Remove it, or choose another.")
    files = list_files([directory])
    faces, person_ids, landmarks = read_photo_faces(directory, files, detector), [], []
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pack-", dir=output.parent) as temporary_directory:
        staging = Path(temporary_directory, "pack")
        staging.mkdir(mode=0o700)
        for sheet_index in itertools.count():
            crops = []
            for face in itertools.islice(faces, SHEET**2):
                points = face.detection.landmarks
                crops.append(face.crop)
                person_ids.append(face.person)
                landmarks.append(transform_points(points, estimate_alignment(points)))
            if not crops:
                break
            _write_sheet(crops, staging / f"sheet_{sheet_index:03}.webp")
        if not person_ids:
            raise DataError(f"{directory} contains no photos of faces as DIR/<person>/.")
        np.savez(
            staging / "labels.npz",
            person=np.array(person_ids, np.int32),
            landmarks_x2=_encode_landmarks(np.stack(landmarks)),
        )
        staging.replace(output)
    return PackSummary(len(person_ids), max(person_ids) + 1, len(files) - len(person_ids))


def _read_tiles(directory: Path, files: list[str]) -> tuple[Array, dict[str, Array]]:
    """Return the tiles and the labels, without a teacher's, of a pack or of photos."""
    if is_pack(directory):
        pack = load_pack(directory)
        labels = {key: value for key, value in pack.labels.items() if key not in TEACHER_KEYS}
        return pack.tiles, labels | {"landmarks_x2": _encode_landmarks(pack.landmarks)}
    rows = [
        (*as_tile(face.crop, face.detection.landmarks), face.person)
        for face in read_photo_faces(directory, files)
    ]
    if not rows:
        raise DataError(f"{directory} is not a pack, and has no photos of faces as DIR/<person>/.")
    tiles, landmarks, person_ids = map(np.stack, zip(*rows, strict=True))
    return tiles, {"person": person_ids, "landmarks_x2": _encode_landmarks(landmarks)}


def _compute_cache_key(files: list[str], teacher: FloatModel | None) -> str:
    modification_times = [
        (os.path.abspath(file), os.path.getmtime(file)) for file in files if os.path.exists(file)
    ]
    digest = hashlib.sha256(repr((modification_times, TILE, teacher and teacher.info)).encode())
    for weights in teacher.network.state_dict().values() if teacher else ():
        digest.update(weights.float().cpu().numpy().tobytes())
    return digest.hexdigest()[:12]


def build_pack(directory: Path, teacher: FloatModel | None = None) -> Path:
    """Return a cached pack of the photos or pack in `directory`, labelled by `teacher`."""
    if not directory.is_dir():
        raise DataError(f"There is no directory {directory}.")
    files = [str(directory / "labels.npz")] if is_pack(directory) else list_files([directory])
    output = platformdirs.user_cache_path("edge-face") / _compute_cache_key(files, teacher)
    if is_pack(output):
        return output
    tiles, labels = _read_tiles(directory, files)
    if teacher:
        vectors = Teacher(teacher).embed(tiles)
        mean, basis = fit_principal_components(vectors, COMPONENT_COUNT)
        labels |= {"pca_mean": mean, "pca_basis": basis}
        labels["embedding"] = quantize_vectors(project(vectors, mean, basis))
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    with write_atomically(output / "tiles.npy") as temporary_path:
        np.save(temporary_path, tiles)
    with write_atomically(output / "labels.npz") as temporary_path:
        np.savez(temporary_path, **labels)  # type: ignore[arg-type]
    return output


def load_faces(directory: Path) -> FaceSet:
    """Open a pack, or the cached pack of a directory of photos."""
    return load_pack(directory if is_pack(directory) else build_pack(directory))
