"""Which photos of a directory belong to which name, including the output of `sort`."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ..batch import PhotoResult
from ..capture.file_discovery import PHOTO_SUFFIXES, is_hidden
from ..capture.sort_manifest import has_manifest, read_manifest
from ..errors import EnrollmentError
from ..gallery.store import Gallery
from ..text import format_count
from ..vision.geometry import compute_iou

MIN_SORTED_FACE_IOU = 0.5
log = logging.getLogger(__name__)


def _is_unchanged_output(directory: Path, gallery: Gallery) -> bool:
    """Whether `sort` named the directory, for unknown faces or for someone who is enrolled."""
    manifest = read_manifest(directory)
    return (
        manifest is not None
        and manifest.directory_name == directory.name
        and (manifest.person_uid is None or gallery.find_person_id(manifest.person_uid) is not None)
    )


def group_paths_by_name(directory: Path, gallery: Gallery) -> dict[str, list[Path]]:
    """Each `<name>/` and each `<name>.jpg` in `directory`, or one renamed directory of `sort`."""
    if has_manifest(directory):
        paths = [directory.resolve()]
    else:
        paths = [
            path
            for path in sorted(directory.iterdir())
            if not is_hidden(path.name) and (path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES)
        ]
    if not paths:
        raise EnrollmentError(
            f"{directory} has no subdirectory <name>/ with a person's photos, and no <name>.jpg."
        )
    selected_paths = [path for path in paths if not _is_unchanged_output(path, gallery)]
    if not selected_paths:
        raise EnrollmentError(f"Rename a group's directory in {directory} to the person's name.")
    if skipped_count := len(paths) - len(selected_paths):
        count_text = format_count(skipped_count, "directory", "directories")
        log.info("Skipped %s that `edge-face sort` named.", count_text)
    paths_by_name: dict[str, list[Path]] = {}
    for path in selected_paths:
        paths_by_name.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
    return paths_by_name


def select_sorted_faces(results: Iterable[PhotoResult]) -> Iterator[PhotoResult]:
    """Of a photo in a directory of `sort`, keep only the face for which it is there.

    Two people who are always photographed together could not be told apart otherwise.
    """
    get_manifest = cache(read_manifest)
    for result in results:
        manifest = get_manifest((path := Path(result.path)).parent)
        if manifest and (photo := manifest.photos.get(path.name)) and result.faces:
            boxes = np.array([face.box for face in result.faces])
            overlaps = compute_iou(np.array([photo.box]), boxes)[0]
            if overlaps.max() >= MIN_SORTED_FACE_IOU:
                result = replace(result, faces=[result.faces[overlaps.argmax()]])
        yield result
