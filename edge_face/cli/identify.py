"""The `identify` command."""

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..errors import MediaError, SettingsError
from ..settings import Settings
from .options import MATCHING, settings_command
from .photos import PhotoBatch, paths_argument
from .setup import open_recognizer, warn_if_empty

if TYPE_CHECKING:
    from ..batch import PhotoResult
    from ..recognizer import Recognizer

STANDARD_INPUT = "-"


def _embed_standard_input(recognizer: "Recognizer") -> "PhotoResult":
    from ..batch import PhotoResult
    from ..capture.photos import MAX_UPLOAD_BYTES, Photo

    try:
        if sys.stdin is None or sys.stdin.isatty():
            raise MediaError("Pipe an image to standard input, or give a path.")
        if not (content := sys.stdin.buffer.read(MAX_UPLOAD_BYTES + 1)):
            raise MediaError("Standard input is empty.")
        if len(content) > MAX_UPLOAD_BYTES:
            raise MediaError(f"Standard input is over the limit of {MAX_UPLOAD_BYTES >> 20} MB.")
        return PhotoResult(STANDARD_INPUT, recognizer.embed(Photo(content, "standard input")))
    except MediaError as error:
        return PhotoResult(STANDARD_INPUT, [], str(error))


def _embed_paths(recognizer: "Recognizer", paths: tuple[str, ...]) -> "Iterator[PhotoResult]":
    if paths.count(STANDARD_INPUT) > 1:
        raise SettingsError("Standard input holds one image, so give - only once.")
    for is_standard_input, group in groupby(paths, STANDARD_INPUT.__eq__):
        if is_standard_input:
            yield _embed_standard_input(recognizer)
        else:
            yield from recognizer.embed_files(group)


def _format_face(face: dict[str, Any]) -> str:
    return (
        f"{face['name']} (score {face['score']:.2f})"
        if face["name"]
        else f"unknown ({face['reason']})"
    )


@settings_command(*MATCHING)
@paths_argument
def identify_command(settings: Settings, paths: tuple[str, ...]) -> int:
    with open_recognizer(settings) as recognizer:
        warn_if_empty(recognizer)
        for result in (batch := PhotoBatch(_embed_paths(recognizer, paths), settings.json)):
            faces = [face.to_json() for face in recognizer.name_faces(result.faces)]
            batch.print_faces(result.path, faces, _format_face)
        return batch.exit_status
