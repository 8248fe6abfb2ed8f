"""The models and the gallery together: everything that needs no camera."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from ..batch import PhotoResult, count_cores, read_in_parallel, read_photo
from ..capture.file_discovery import list_files
from ..capture.photos import ImageInput, Photo, as_photo
from ..errors import NoFaceError
from ..gallery.backfill import fill_vectors
from ..gallery.index_cache import IndexCache
from ..gallery.matching import Index
from ..gallery.store import Gallery
from ..gallery.template import Template
from ..gallery.thresholds import FALSE_NAME_RATE
from ..paths import FilePath
from ..progress import track_progress
from ..settings import Settings
from ..vision.faces import Face
from ..vision.quality import GOOD_QUALITY, MIN_USABLE_QUALITY
from .models import Models
from .results import NamedFace, Verdict

if TYPE_CHECKING:
    from ..enrollment.enroller import Enroller
    from ..enrollment.visitors import FaceSearch

MIN_PARALLEL_FILE_COUNT = 4


def get_template(face: Face) -> Template:
    return Template(face.embedding, face.lighting, face.quality.score)


class Engine:
    """Thread-safe. The gallery is opened, and created if necessary, on first use."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.models = settings, Models(settings)
        self.false_name_rate = settings.false_name_rate or FALSE_NAME_RATE
        self._lock = threading.Lock()
        self._index_cache: IndexCache | None = None

    @property
    def index_cache(self) -> IndexCache:
        with self._lock:
            if self._index_cache is None:
                self._index_cache = IndexCache(Gallery(self.settings.gallery), self.models.embedder)
            return self._index_cache

    @property
    def gallery(self) -> Gallery:
        return self.index_cache.gallery

    @property
    def enroller(self) -> Enroller:
        from ..enrollment.enroller import Enroller

        return Enroller(self.models.face_pipeline, self.index_cache, self.embed_files)

    def get_index(self) -> Index:
        """Everyone's vectors, after computing any that this model lacks."""
        fill_vectors(self.index_cache, self.models.describe_crop)
        return self.index_cache.get_index()

    def embed(self, picture: ImageInput | Photo) -> list[Face]:
        """Each face with its embedding, largest first."""
        return self.models.face_pipeline.read(as_photo(picture))

    def embed_files(self, paths: FilePath | Iterable[FilePath]) -> Iterator[PhotoResult]:
        """Photos and directories, on all cores. An unreadable file gives a result with `error`."""
        files, worker_count = list_files(paths), self.settings.threads or count_cores()
        if worker_count == 1 or len(files) < MIN_PARALLEL_FILE_COUNT:
            results: Iterator[PhotoResult] = (
                read_photo(self.models.face_pipeline, f) for f in files
            )
        else:
            results = read_in_parallel(self.models.batch_pipeline, files, worker_count)
        yield from track_progress(results, "Photos", len(files))

    def name_faces(self, faces: Iterable[Face]) -> list[NamedFace]:
        """Match the faces of one image against the gallery."""
        index, named_faces = self.get_index(), []
        for face in faces:
            match = index.match(get_template(face), self.false_name_rate)
            reason = None if match.name else match.reason or "no_match"
            is_unreadable = match.score is not None and face.quality.score < GOOD_QUALITY
            if reason == "low_quality" or (reason == "no_match" and is_unreadable):
                reason = face.quality.reason
            values: dict[str, Any] = dict(
                vars(face),
                name=match.name,
                score=match.score,
                threshold=match.threshold,
                reason=reason,
            )
            named_faces.append(NamedFace(**values))
        return named_faces

    def _get_largest_face(self, picture: ImageInput | Photo) -> Face:
        photo = as_photo(picture)
        if not (faces := self.embed(photo)):
            raise NoFaceError(f"There is no face in {photo.label}.")
        if (quality := faces[0].quality).score < MIN_USABLE_QUALITY:
            raise NoFaceError(f"The face in {photo.label} cannot be compared: {quality.flaw}.")
        return faces[0]

    def verify(self, first: ImageInput | Photo, second: ImageInput | Photo) -> Verdict:
        """Whether the largest faces of two images are one person."""
        faces = map(self._get_largest_face, (first, second))
        return self.compare_templates(*map(get_template, faces))

    def compare_templates(self, first: Template, second: Template) -> Verdict:
        """The result does not depend on the order of the two."""
        templates = sorted((first, second), key=lambda template: template.quality)
        threshold = float(
            self.models.impostors.compute_threshold(self.false_name_rate, 1, *templates)
        )
        score = float(first.vector @ second.vector)
        return Verdict(score >= threshold, score, max(0.0, 2 - 2 * score), threshold)

    def search_visits(self, picture: ImageInput | Photo) -> FaceSearch:
        """The logged visits and the corrections that show the largest face of an image."""
        from ..enrollment.visitors import search_face

        return search_face(self.index_cache, get_template(self._get_largest_face(picture)))

    def cluster(self, faces: Iterable[Face], people: int | None = None) -> list[int | None]:
        """Each face's group, or None. Faces of unusable quality all look alike, and join none."""
        from ..gallery.clustering import cluster

        descriptions = ((face.embedding, face.quality.score) for face in faces)
        return cluster(descriptions, self.models.impostors, people)

    def close(self) -> None:
        if self._index_cache is not None:
            self._index_cache.gallery.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
