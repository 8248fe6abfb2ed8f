"""Sorts photos into a directory for each known person and each group of unknown faces."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..batch import read_distinct_photos
from ..capture.file_discovery import list_files
from ..capture.sort_manifest import SortedPhoto
from ..errors import MediaError
from ..outputs.photo_directories import DirectoryWriter, PhotoGroup, exclude_sorted_photos
from ..outputs.sheets import exclude_sheets
from ..paths import FilePath
from ..vision.faces import Face, round_box
from .engine import Engine, get_template


@dataclass(frozen=True)
class SortReport:
    groups: list[PhotoGroup] = field(default_factory=list)
    """The known people by name, then the groups of unknown faces, largest first."""
    unsorted: list[str] = field(default_factory=list)
    """The photos without a face, or whose faces are unknown and in no group."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """Each file that could not be read, and the message."""


def _deduplicate_photos(photos: list[SortedPhoto]) -> list[SortedPhoto]:
    """Keeps the first, which is the largest, of a photo's faces."""
    return list({photo.source: photo for photo in reversed(photos)}.values())[::-1]


def sort_photos(
    engine: Engine,
    paths: FilePath | Iterable[FilePath],
    output_directory: FilePath,
    *,
    copy: bool = False,
) -> SortReport:
    if not (files := exclude_sheets(exclude_sorted_photos(list_files(paths)))):
        raise MediaError("There are no photos in the given paths, apart from earlier output.")
    writer = DirectoryWriter(Path(output_directory), copy=copy)
    index, people = engine.get_index(), engine.gallery.people()
    photos_by_person: dict[int, list[SortedPhoto]] = defaultdict(list)
    unknown_photos: list[SortedPhoto] = []
    sources: set[str] = set()
    errors: list[tuple[str, str]] = []

    def iterate_unknown_faces() -> Iterator[Face]:
        """A generator, so that no crop outlives its photo."""
        for result in read_distinct_photos(engine.embed_files, files):
            if result.error is not None:
                errors.append((result.path, result.error))
                continue
            sources.add(source := os.path.realpath(result.path))
            for face in result.faces:
                x, y, width, height = round_box(face.box)
                photo = SortedPhoto(source, (x, y, width, height))
                if person_id := index.match(get_template(face), engine.false_name_rate).person:
                    photos_by_person[person_id].append(photo)
                else:
                    unknown_photos.append(photo)
                    yield face

    photos_by_label: dict[int, list[SortedPhoto]] = defaultdict(list)
    for label, photo in zip(engine.cluster(iterate_unknown_faces()), unknown_photos, strict=True):
        if label is not None:
            photos_by_label[label].append(photo)
    groups = [
        PhotoGroup(person.name, person.uid, _deduplicate_photos(photos_by_person[person.id]))
        for person in people
        if person.id in photos_by_person
    ] + [
        PhotoGroup(None, None, _deduplicate_photos(photos))
        for _, photos in sorted(photos_by_label.items())
    ]
    unsorted = sources - {photo.source for group in groups for photo in group.photos}
    return SortReport(writer.write_groups(groups, sources), sorted(unsorted), errors)
