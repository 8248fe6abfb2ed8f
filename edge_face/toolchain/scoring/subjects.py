"""Each photo's main face, through the runtime's detector, alignment and embedder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...arrays import Array
from ...capture.file_discovery import list_files
from ...capture.photos import Photo
from ...errors import DataError
from ...gallery.template import Template
from ...vision.faces import FacePipeline
from ...vision.lighting import LIGHTING_SIZE
from ..data.photos import detect_subject


@dataclass(frozen=True)
class Subjects:
    """One row for each photo. A photo in which no face was found has a vector of NaN."""

    vectors: Array
    lightings: Array
    qualities: Array
    widths: Array
    landmarks: Array

    @property
    def is_found(self) -> Array:
        return ~np.isnan(self.vectors[:, 0])

    def get_template(self, row: int) -> Template:
        return Template(self.vectors[row], self.lightings[row], self.qualities[row])


def list_photos(directory: Path, layout: str = "") -> list[str]:
    """With `layout`, only the photos in subdirectories, which are described by that word."""
    files = [f for f in list_files([directory]) if not layout or Path(f).parent != directory]
    if not directory.is_dir() or not files:
        raise DataError(f"{directory} holds no photos{layout and f' as DIR/<{layout}>/'}.")
    return files


def read_subjects(
    pipeline: FacePipeline,
    files: list[str],
    rows: Iterable[int],
    degrade: Callable[[int, Array], Array] | None = None,
) -> Subjects:
    """Read the files in `rows`. `degrade` takes a row and its full-size image."""
    count = len(files)
    subjects = Subjects(
        np.full((count, pipeline.embedder.info.dimensions), np.nan, np.float32),
        np.zeros((count, LIGHTING_SIZE), np.float32),
        np.zeros(count),
        np.zeros(count),
        np.zeros((count, 5, 2)),
    )
    for row in tqdm(rows, "Photos", disable=None, leave=False):
        photo = Photo(files[row])
        photo = Photo(degrade(row, photo.decode()[0])) if degrade else photo
        if subject := detect_subject(pipeline.detector, photo):
            image, detection = subject
            face = pipeline.describe(image, detection, max(image.shape) / max(photo.size))
            subjects.vectors[row], subjects.lightings[row] = face.embedding, face.lighting
            subjects.qualities[row], subjects.widths[row] = face.quality.score, face.box[2]
            subjects.landmarks[row] = face.landmarks
    return subjects
