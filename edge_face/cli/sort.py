"""The `sort` command."""

import shlex
from pathlib import Path

import click

from ..settings import Settings
from .common import EXIT_ERROR, format_count, print_json, print_line, print_stderr
from .options import MATCHING, PATH, settings_command
from .photos import paths_argument
from .setup import open_recognizer


@settings_command(*MATCHING, use_blas_threads=True)
@paths_argument
@click.option(
    "--out", "output_directory", type=PATH, required=True, metavar="DIR", help="Where to write."
)
@click.option("--copy", is_flag=True, help="Copy the photos. By default they are symbolic links.")
def sort_command(
    settings: Settings, paths: tuple[str, ...], output_directory: Path, copy: bool
) -> int:
    with open_recognizer(settings) as recognizer:
        report = recognizer.sort_photos(paths, output_directory, copy=copy)
    for group in report.groups:
        if settings.json:
            sources = [photo.source for photo in group.photos]
            record = {"directory": str(group.directory), "name": group.name, "photos": sources}
            print_json(record, ignore_broken_pipe=True)
        else:
            line = f"{group.directory}  {format_count(len(group.photos), 'photo')}"
            print_line(line, ignore_broken_pipe=True)
    for path, message in report.errors:
        print_stderr(f"Error: {message}")
        if settings.json:
            print_json({"path": path, "faces": [], "error": message}, ignore_broken_pipe=True)
    group_count = sum(group.name is None for group in report.groups)
    print_stderr(
        f"{format_count(len(report.groups) - group_count, 'known person', 'known people')}, "
        f"{format_count(group_count, 'group')} of unknown faces, and "
        f"{format_count(len(report.unsorted), 'photo')} in no directory."
    )
    if group_count:
        print_stderr(
            f"To name a group, rename its directory, then run: edge-face enroll --folders "
            f"{shlex.quote(str(output_directory))}"
        )
    return EXIT_ERROR if report.errors else 0
