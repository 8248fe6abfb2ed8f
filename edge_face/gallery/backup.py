"""Export and import. An export is itself a gallery, without visits and with a checksum."""

import os
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import ExportConflictError, GalleryError
from .changes import ChangeSet, iterate_changes
from .checksum import compute_checksum
from .export_file import create_export_file
from .identity import find_person_by_uid, has_tombstone, list_linked_uids, read_person_record
from .integrity import describe_sample, is_file_intact
from .merge import MergeReport, apply_changes
from .namesakes import join_namesakes
from .records import Person, PersonReference, SampleRecord
from .samples import read_sample_record
from .store import Gallery

MAX_NAMES_IN_MESSAGE = 5


@dataclass
class ExportReport:
    person_count: int
    sample_count: int
    damaged_samples: list[str]
    """A description of each sample whose crop is damaged in the gallery, and was not copied."""


@dataclass
class ImportReport(MergeReport):
    restored: list[str] = field(default_factory=list)
    joined: list[str] = field(default_factory=list)
    """The names of people who had been enrolled separately in both galleries."""
    namesakes: list[list[Person]] = field(default_factory=list)
    """Different people who now share a name."""
    damaged_samples: list[str] = field(default_factory=list)
    skipped_visit_count: int = 0
    """The file's visits. A log stays with its device."""


def _copy_records(source: Gallery, target: Gallery, report: MergeReport) -> list[int]:
    """Returns the ids of the damaged samples in `source`."""
    damaged_ids = []
    for changes in iterate_changes(source):
        apply_changes(target, changes, report)
        damaged_ids += changes.damaged_sample_ids
    return damaged_ids


def _is_known(gallery: Gallery, backup: Gallery, person: Person) -> bool:
    """Whether `gallery` holds, or has forgotten, this person of `backup`."""
    if any(
        find_person_by_uid(gallery, uid) or has_tombstone(gallery, uid)
        for uid in list_linked_uids(backup, person.uid)
    ):
        return True
    # A format 1 export and its gallery may have been migrated to different person uids.
    return any(
        gallery.fetch_value("select 1 from samples where uid = ?", sample.uid)
        or has_tombstone(gallery, sample.uid)
        for sample in backup.list_samples(person.id)
    )


def _open_previous_export(path: Path, stack: ExitStack) -> Gallery | None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    message = f"{path} exists, and is not an earlier export. Choose another file."
    try:
        previous = stack.enter_context(Gallery(path, read_only=True))
        if previous.is_export():
            return previous
    except GalleryError as error:
        raise ExportConflictError(message) from error
    raise ExportConflictError(message)


def _check_nobody_is_lost(gallery: Gallery, previous: Gallery) -> None:
    names = [
        person.name for person in previous.people() if not _is_known(gallery, previous, person)
    ]
    if names:
        listed = ", ".join(names[:MAX_NAMES_IN_MESSAGE])
        if len(names) > MAX_NAMES_IN_MESSAGE:
            listed += f" and {len(names) - MAX_NAMES_IN_MESSAGE} more"
        raise ExportConflictError(
            f"{previous.path} holds people who are not in {gallery.path}: {listed}. Import it "
            "first, choose another file, or overwrite it with force=True."
        )


def _keep_intact_copy(previous: Gallery, export: Gallery, sample_uid: str, owner_uid: str) -> None:
    """The previous export may hold the only intact copy of a damaged sample."""
    sample_id = previous.fetch_value("select id from samples where uid = ?", sample_uid)
    if record := sample_id and read_sample_record(previous, sample_id):
        apply_changes(export, ChangeSet(samples=[SampleRecord(owner_uid, record.sample)]))


def export_gallery(
    gallery: Gallery, path: str | os.PathLike[str], *, force: bool = False
) -> ExportReport:
    """Write a backup. An earlier export is replaced only if nobody is lost, or with `force`."""
    path = Path(path).expanduser().resolve()
    with ExitStack() as stack:
        previous = _open_previous_export(path, stack)
        if previous and not force:
            _check_nobody_is_lost(gallery, previous)
        with create_export_file(path) as export, export.write_transaction():
            # No transaction spans the copy, so that the visit log stays writable. A record that
            # changes meanwhile moves to the end of the change log, and is copied again.
            damaged_ids = _copy_records(gallery, export, MergeReport())
            if previous:
                for sample in map(gallery.get_sample, damaged_ids):
                    owner_uid = gallery.get_person(sample.person_id).uid
                    _keep_intact_copy(previous, export, sample.uid, owner_uid)
            export.execute("delete from revisions where person_id not null")
            export.execute(
                "create table export as select ? as checksum", compute_checksum(export.connection)
            )
            return ExportReport(
                export.count_people(),
                export.fetch_value("select count(*) from samples"),
                [describe_sample(gallery, sample_id) for sample_id in damaged_ids],
            )


def _restore_person(
    source: Gallery, gallery: Gallery, person: PersonReference, report: ImportReport
) -> None:
    """The new uids are derived from the old, so that repeating a restore adds nothing."""
    person_id = source.get_person_id(person)
    record = read_person_record(source, person_id)
    if not has_tombstone(gallery, record.uid):
        return
    report.still_forgotten.pop(record.uid, None)
    uid = record.uid
    while has_tombstone(gallery, uid):
        uid = str(uuid.uuid5(uuid.UUID(uid), "restored"))
    changes = ChangeSet(people=[replace(record, uid=uid)])
    for sample_id in source.fetch_column("select id from samples where person_id = ?", person_id):
        if sample_record := read_sample_record(source, sample_id):
            sample = sample_record.sample
            sample = replace(sample, uid=str(uuid.uuid5(uuid.UUID(uid), sample.uid)))
            changes.samples.append(SampleRecord(uid, sample))
    apply_changes(gallery, changes, report)
    report.restored.append(record.name)


def import_gallery(
    gallery: Gallery,
    path: str | os.PathLike[str],
    *,
    restore: PersonReference | Iterable[PersonReference] = (),
) -> ImportReport:
    """Atomically merge an export, or another gallery, into `gallery`.

    People who were forgotten stay forgotten, except those in `restore`, who get new ids.
    """
    path, report = Path(path).expanduser(), ImportReport()
    if not path.is_file():
        raise GalleryError(f"There is no file at {path}.")
    if path.samefile(gallery.path):
        return report
    with Gallery(path, read_only=True) as source, source.read_transaction():
        if not path.stat().st_size or not is_file_intact(source):
            raise GalleryError(f"{path} is damaged, or is not an export. Nothing was imported.")
        with gallery.write_transaction():
            damaged_ids = _copy_records(source, gallery, report)
            for person in [restore] if isinstance(restore, str | int) else restore:
                _restore_person(source, gallery, person, report)
            report.joined = join_namesakes(gallery)
        report.damaged_samples = [describe_sample(source, sample_id) for sample_id in damaged_ids]
        report.skipped_visit_count = source.fetch_value("select count(*) from visits")
    report.namesakes = gallery.list_namesakes()
    gallery.vacuum_if_requested()
    return report
