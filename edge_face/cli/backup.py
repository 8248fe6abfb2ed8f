"""`export` and `import`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import GalleryError, SettingsError
from ..paths import resolve_gallery_path
from ..settings import Settings
from .common import format_count, print_json, print_stderr
from .face_search import face_option, search_visits
from .gallery import open_gallery
from .merge_report import describe_added_samples, describe_merge, finish_merge
from .options import GALLERY, MODEL, PATH, settings_command

if TYPE_CHECKING:
    from ..gallery.backup import ImportReport


def _export_personal_data(
    settings: Settings, file: Path, person: str | None, photo: Path | None
) -> None:
    from ..gallery.personal_data import export_person, read_visitor_files, write_archive

    if person is not None and photo is not None:
        raise SettingsError("Give either --name or --face.")
    with open_gallery(settings) as gallery:
        if photo is None:
            report = export_person(gallery, person or "", file)
        else:
            search = search_visits(settings, photo)
            files = read_visitor_files(gallery, search.similarities, search.correction_ids)
            report = write_archive(files, file)
    print_stderr(
        f"Exported {format_count(report.sample_count, 'sample')}, "
        f"{format_count(report.visit_count, 'visit')} and "
        f"{format_count(report.image_count, 'image')} to {file}."
    )
    if photo is not None:
        print_stderr("A search by face can find a look-alike. Check the images before you send it.")
    if settings.json:
        print_json(asdict(report), ignore_broken_pipe=True)


@settings_command(*GALLERY, *MODEL)
@click.argument("file", type=PATH)
@click.option("--force", is_flag=True, help="Replace an export that holds other people.")
@click.option("--name", "person", metavar="NAME", help="Only this person's data, as a ZIP file.")
@face_option
def export_command(
    settings: Settings, file: Path, force: bool, person: str | None, photo: Path | None
) -> None:
    from ..gallery.backup import export_gallery

    if not (path := resolve_gallery_path(settings.gallery)).exists():
        raise GalleryError(f"There is no gallery at {path}.")
    if person is not None or photo is not None:
        _export_personal_data(settings, file, person, photo)
        return
    with open_gallery(settings) as gallery:
        report = export_gallery(gallery, file, force=force)
    for description in report.damaged_samples:
        print_stderr(f"Warning: the crop of {description} is damaged, and was not copied.")
    print_stderr(f"Exported {format_count(report.sample_count, 'sample')} to {file}.")
    if settings.json:
        print_json(asdict(report), ignore_broken_pipe=True)


def _describe_import(report: "ImportReport") -> Iterator[str]:
    yield f"Imported {describe_added_samples(report)}."
    yield from describe_merge(report, "in the imported file")
    for uid, name in report.still_forgotten.items():
        yield f"{name} was forgotten, and stays forgotten. To enroll them again: --restore {uid}"
    for name in report.restored:
        yield f"Restored {name} under a new id."
    if report.skipped_visit_count:
        visits = format_count(report.skipped_visit_count, "visit")
        yield f"The file's log of {visits} was not imported: visits stay with their device."
    for description in report.damaged_samples:
        yield f"Warning: the crop of {description} is damaged in the file, and was not imported."


@settings_command(*GALLERY)
@click.argument("file", type=PATH)
@click.option(
    "--restore", multiple=True, metavar="NAME", help="Enroll this forgotten person again."
)
def import_command(settings: Settings, file: Path, restore: tuple[str, ...]) -> None:
    from ..gallery.backup import import_gallery

    with open_gallery(settings) as gallery:
        report = import_gallery(gallery, file, restore=restore)
        finish_merge(settings, gallery, report, _describe_import(report))
