"""Everything that the gallery holds on one person, as JSON or as a ZIP archive."""

import io
import json
import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ExportConflictError
from ..files import write_atomically
from .codec import encode_time, format_local_time
from .face_search import find_unnamed_visits_of_face
from .records import PersonReference, SampleInfo
from .retention import get_keep_days
from .samples import read_sample_record
from .store import Gallery
from .visit_records import Visit, VisitFilter
from .visits import VisitLog

DISCLOSURE_FALSE_POSITIVE_RATE = 1e-5
"""For each unnamed visit. It is strict because a false positive discloses someone else's face."""
DISPUTED_REASONS = "ambiguous", "corrected"
"""An unnamed visit with one of these may show a look-alike, however high its score."""
ARCHIVE_COMMENT = b"edge-face personal data"
_VISIT_FIELDS = "camera", "outcome", "score", "threshold", "reason", "is_live", "is_edited"


@dataclass(frozen=True)
class PersonalExport:
    sample_count: int
    visit_count: int
    image_count: int


def describe_sample(sample: SampleInfo) -> dict[str, Any]:
    added, quality = format_local_time(sample.added), round(sample.quality, 3)
    return {"id": sample.uid, "number": sample.id, "added": added, "quality": quality}


def _describe_visit(visit: Visit) -> dict[str, Any]:
    """It omits the names: the nearest person, or a wrong name, would be someone else's data."""
    times = {key: format_local_time(getattr(visit, key)) for key in ("started", "ended")}
    return {"visit_id": visit.uid} | times | {key: getattr(visit, key) for key in _VISIT_FIELDS}


def list_person_visits(gallery: Gallery, person_id: int) -> list[Visit]:
    """Their named visits, and unnamed ones that certainly show their face. Oldest first."""
    log = VisitLog(gallery)
    unnamed_ids = find_unnamed_visits_of_face(gallery, person_id, DISCLOSURE_FALSE_POSITIVE_RATE)
    visits = log.list_visits(VisitFilter(person=person_id)) + [
        visit
        for visit in log.list_visits(VisitFilter(ids=tuple(unnamed_ids)))
        if visit.reason not in DISPUTED_REASONS
    ]
    return sorted(visits, key=lambda visit: visit.started)


def read_person_data(gallery: Gallery, person: PersonReference) -> dict[str, Any]:
    """A JSON object without images and vectors. Corrections show other people, so are counted."""
    with gallery.read_transaction():
        owner = gallery.get_person(person)
        return {
            "name": owner.name,
            "samples": owner.samples,
            "id": owner.uid,
            "consent_note": owner.consent_note,
            "consent_expiry": owner.consent_expiry and owner.consent_expiry.isoformat(),
            "correction_count": len(gallery.list_samples(owner.id, is_them=False)),
            "keep_days": get_keep_days(gallery),
            "sample_list": list(map(describe_sample, gallery.list_samples(owner.id))),
            "visits": list(map(_describe_visit, list_person_visits(gallery, owner.id))),
        }


def _encode_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode()


def _decode_vector(vector: bytes) -> list[int]:
    return list(np.frombuffer(vector, np.int8).tolist())


def _read_sample_files(gallery: Gallery, samples: Iterable[SampleInfo]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    records = []
    for info in samples:
        record: dict[str, Any] = describe_sample(info) | {"image": None, "embeddings": []}
        if stored := read_sample_record(gallery, info.id):
            record["image"] = f"samples/{info.uid}.jpg"
            record["embeddings"] = [
                {"model": embedding.model_name, "vector": _decode_vector(embedding.vector)}
                for embedding in stored.sample.embeddings.values()
            ]
            files[record["image"]] = stored.sample.crop
        records.append(record)
    return {"samples.json": _encode_json(records)} | files


def _read_visit_files(log: VisitLog, visits: list[Visit]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    records = {}
    for number, visit in enumerate(visits, 1):
        record = _describe_visit(visit)
        record.update(image=None, embedding=None, events=[])
        if visit.quality is not None:
            image = log.get_image(visit.id)
            record["image"] = f"visits/{number:05}.jpg"
            record["embedding"] = _decode_vector(image.vector)
            files[record["image"]] = image.crop
        records[visit.uid] = record
    for event in log.list_events(VisitFilter(ids=tuple(visit.id for visit in visits))):
        keys = "event", "time", "box", "score", "threshold", "reason", "is_live"
        records[event["visit_id"]]["events"].append({key: event[key] for key in keys})
    return {"visits.json": _encode_json(list(records.values()))} | files


def read_person_files(gallery: Gallery, person: PersonReference) -> dict[str, bytes]:
    """The content, by path, of each file of the person's archive."""
    with gallery.read_transaction():
        person_id = gallery.get_person_id(person)
        record = read_person_data(gallery, person_id)
        record["exported"] = encode_time()
        del record["sample_list"]
        log = VisitLog(gallery)
        visits = [log.get_visit(visit["visit_id"]) for visit in record.pop("visits")]
        return (
            {"person.json": _encode_json(record)}
            | _read_sample_files(gallery, gallery.list_samples(person_id))
            | _read_visit_files(log, visits)
        )


def read_visitor_files(
    gallery: Gallery, visit_ids: Iterable[int], correction_ids: Iterable[int] = ()
) -> dict[str, bytes]:
    """The same for a visitor, from the visits and corrections that show their face."""
    with gallery.read_transaction():
        log = VisitLog(gallery)
        visits = log.list_visits(VisitFilter(ids=tuple(visit_ids)))[::-1]
        corrections = map(gallery.get_sample, correction_ids)
        return _read_sample_files(gallery, corrections) | _read_visit_files(log, visits)


def encode_archive(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = ARCHIVE_COMMENT
        for name, content in files.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name.endswith(".jpg") else None)
    return buffer.getvalue()


def _is_archive(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == ARCHIVE_COMMENT


def write_archive(files: dict[str, bytes], path: str | os.PathLike[str]) -> PersonalExport:
    """Atomically write a ZIP file that only its owner can read. It replaces only its own kind."""
    if (path := Path(path)).exists() and not _is_archive(path):
        raise ExportConflictError(
            f"{path} exists, and is not an export of one person's data. Choose another file."
        )
    with write_atomically(path, 0o600) as temporary_path:
        temporary_path.write_bytes(encode_archive(files))
    samples, visits = (json.loads(files[name]) for name in ("samples.json", "visits.json"))
    return PersonalExport(len(samples), len(visits), sum(name.endswith(".jpg") for name in files))


def export_person(
    gallery: Gallery, person: PersonReference, path: str | os.PathLike[str]
) -> PersonalExport:
    """Write the person's samples, visits and images, and nobody else's, as a ZIP file."""
    return write_archive(read_person_files(gallery, person), path)
