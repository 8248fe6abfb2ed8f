"""The `cluster` command."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ..settings import Settings
from .common import format_count, print_stderr
from .options import GALLERY, MODEL, PATH, settings_command
from .photos import PhotoBatch, paths_argument
from .setup import open_recognizer

SHEET_JPEG_QUALITY = 85


def _format_face(face: dict[str, Any]) -> str:
    return "in no group" if face["cluster"] is None else f"group {face['cluster']}"


@settings_command(*GALLERY, *MODEL, use_blas_threads=True)
@paths_argument
@click.option("--people", type=click.IntRange(1), metavar="K", help="The number of people.")
@click.option(
    "--out", "output_directory", type=PATH, metavar="DIR", help="Write a contact sheet per group."
)
def cluster_command(
    settings: Settings, paths: tuple[str, ...], people: int | None, output_directory: Path | None
) -> int:
    from ..batch import read_distinct_photos
    from ..capture.file_discovery import list_files
    from ..gallery.codec import encode_jpeg
    from ..outputs.sheets import exclude_sheets, prepare_directory, write_sheets
    from ..vision.faces import Face, round_box

    recognizer, boxes_by_photo = open_recognizer(settings), []
    photo_paths = exclude_sheets(list_files(paths))
    results = read_distinct_photos(recognizer.embed_files, photo_paths)
    batch = PhotoBatch(results, settings.json, bool(output_directory))
    crops: list[bytes] = []
    if output_directory:
        prepare_directory(output_directory)

    def iterate_faces() -> Iterator[Face]:
        for result in batch:
            boxes_by_photo.append((result.path, [round_box(face.box) for face in result.faces]))
            if output_directory:
                crops.extend(encode_jpeg(face.crop, SHEET_JPEG_QUALITY) for face in result.faces)
            yield from result.faces

    labels = recognizer.cluster(iterate_faces(), people)
    label_iterator = iter(labels)
    faces_by_path = {
        path: [{"box": box, "cluster": next(label_iterator)} for box in boxes]
        for path, boxes in boxes_by_photo
    }
    for path in filter(faces_by_path.__contains__, photo_paths):
        batch.print_faces(path, faces_by_path[path], _format_face)
    if output_directory:
        crops_by_label = defaultdict(list)
        for label, crop in zip(labels, crops, strict=True):
            if label is not None:
                crops_by_label[label].append(crop)
        write_sheets(crops_by_label, output_directory)
    print_stderr(
        f"{format_count(len(labels), 'face')}: {format_count(len(set(labels) - {None}), 'group')}, "
        f"and {labels.count(None)} in none."
    )
    return batch.exit_status
