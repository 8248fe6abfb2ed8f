"""The option `--face`, which `events` and `export` share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..settings import Settings
from .common import format_count, print_stderr
from .options import PATH
from .setup import open_recognizer

if TYPE_CHECKING:
    from ..enrollment.visitors import FaceSearch

face_option = click.option(
    "--face",
    "photo",
    type=PATH,
    metavar="PHOTO",
    help="Only the visits that show this photo's largest face.",
)


def search_visits(settings: Settings, photo: Path) -> "FaceSearch":
    with open_recognizer(settings) as recognizer:
        search = recognizer.search_visits(photo)
    if count := search.unsearched_count:
        print_stderr(f"Could not search {format_count(count, 'visit')} without an image.")
    if count := len(search.correction_ids):
        print_stderr(f"This face is also in {format_count(count, 'correction')}.")
    return search
