"""Enrolls a person from images, files, a video or a camera."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, TypeAlias, cast

from ..batch import PhotoResult
from ..capture.file_discovery import PHOTO_SUFFIXES, VIDEO_SUFFIXES, is_video, list_files
from ..capture.frame import CaptureSettings, Source
from ..capture.photos import ImageInput, Photo, as_photo, is_image_input
from ..errors import EnrollmentError, MediaError
from ..gallery.backfill import fill_vectors
from ..gallery.codec import encode_jpeg
from ..gallery.embedder import DescribeCrop, create_sample
from ..gallery.index_cache import IndexCache
from ..gallery.records import PersonReference
from ..vision.faces import FacePipeline
from .directory_layout import select_sorted_faces
from .enroll import Enrollment, enroll_samples
from .guided_capture import capture_images, make_image_reader, read_video_images
from .sample_selection import EnrollmentImage, select_faces

if TYPE_CHECKING:
    from ..capture.video import VideoFile

EnrollmentSources: TypeAlias = "Photo | ImageInput | Iterable[Photo | ImageInput]"


class Enroller:
    """`name` is a name or an id. `replace` drops the person's earlier samples."""

    def __init__(
        self,
        pipeline: FacePipeline,
        cache: IndexCache,
        read_files: Callable[[list[str]], Iterable[PhotoResult]],
        describe: DescribeCrop | None = None,
    ) -> None:
        self._pipeline, self._cache = pipeline, cache
        self._read_files, self._describe = read_files, describe

    def enroll_images(
        self,
        name: PersonReference,
        images: list[EnrollmentImage],
        *,
        force: bool = False,
        replace: bool = False,
    ) -> Enrollment:
        selection, model = (
            select_faces(images, self._cache.impostors, force=force),
            self._cache.embedder.file,
        )
        samples = [
            create_sample(model, encode_jpeg(face.crop), face.embedding, face.quality.score)
            for face in selection.faces
        ]
        fill_vectors(self._cache, self._describe)
        enrollment = enroll_samples(self._cache, name, samples, force=force, replace=replace)
        return dataclasses.replace(enrollment, skipped=selection.skipped)

    def read_images(
        self, sources: EnrollmentSources, video_settings: CaptureSettings | None = None
    ) -> tuple[list[EnrollmentImage], list[tuple[str, str]]]:
        """The faces of each source, and the label and error message of each unreadable one."""
        images: list[EnrollmentImage] = []
        errors: list[tuple[str, str]] = []
        files: list[str] = []
        is_single = is_image_input(sources) or not isinstance(sources, Iterable)
        for source in cast("Iterable[Photo | ImageInput]", [sources] if is_single else sources):
            if isinstance(source, str | os.PathLike):
                files += list_files(source, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
                continue
            label = "an image"
            try:
                label = (photo := as_photo(source)).label
                images.append(EnrollmentImage(label, self._pipeline.read(photo)))
            except MediaError as error:
                errors.append((label, str(error)))
        photo_files = [file for file in files if not is_video(file)]
        for result in select_sorted_faces(self._read_files(photo_files)):
            if result.error:
                errors.append((result.path, result.error))
            else:
                images.append(EnrollmentImage(result.path, result.faces))
        for file in filter(is_video, files):
            from ..capture.video import VideoFile

            try:
                with closing(VideoFile(file, video_settings or CaptureSettings())) as video:
                    images += read_video_images(self._pipeline, video)
            except MediaError as error:
                errors.append((file, str(error)))
        return images, errors

    def enroll(
        self,
        name: PersonReference,
        sources: EnrollmentSources,
        *,
        force: bool = False,
        replace: bool = False,
        video_settings: CaptureSettings | None = None,
    ) -> Enrollment:
        """Enroll from images, photos, directories or videos."""
        self._cache.gallery.find_person_id(name)  # Rejects an invalid name before the slow work.
        images, errors = self.read_images(sources, video_settings)
        if errors and not images:
            raise MediaError(errors[0][1])
        if not images:
            raise EnrollmentError(f"There are no photos or videos of {name} there.")
        enrollment = self.enroll_images(name, images, force=force, replace=replace)
        return dataclasses.replace(enrollment, errors=errors)

    def enroll_source(
        self,
        name: PersonReference,
        source: Source,
        *,
        force: bool = False,
        replace: bool = False,
        prompt: Callable[[str], None] = print,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Enrollment:
        """Enroll from an open camera or video. The caller closes `source`."""
        self._cache.gallery.find_person_id(name)
        if source.is_live:
            images = capture_images(self._pipeline, make_image_reader(source), prompt, should_stop)
        else:
            images = read_video_images(self._pipeline, cast("VideoFile", source))
        return self.enroll_images(name, images, force=force, replace=replace)
