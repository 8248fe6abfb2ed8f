"""The gallery's findings, consent, and requests for access to or erasure of personal data."""

import io
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

from flask import Blueprint, Response, request, send_file

from ...capture.photos import Photo
from ...enrollment.audit import audit_gallery
from ...enrollment.state import assess_enrollment
from ...enrollment.visitors import FaceSearch, erase_visits
from ...gallery.personal_data import (
    encode_archive,
    read_person_data,
    read_person_files,
    read_visitor_files,
)
from ..context import get_engine, get_gallery
from ..parsing import Reference, read_body
from .visits import describe_visit

blueprint = Blueprint("health", __name__, url_prefix="/api")


@dataclass
class ConsentBody:
    note: str | None = None
    expiry: date | None = None


@dataclass
class ErasureBody:
    visits: list[Reference]
    corrections: list[Reference] = field(default_factory=list)


def _send_archive(files: dict[str, bytes], stem: str) -> Response:
    content = io.BytesIO(encode_archive(files))
    return send_file(content, "application/zip", as_attachment=True, download_name=f"{stem}.zip")


def _search_uploaded_face() -> FaceSearch:
    is_form = request.mimetype == "multipart/form-data"
    content = request.files["file"].read() if is_form else request.get_data()
    return get_engine().search_visits(Photo(content, "the photo"))


@blueprint.get("/findings")
def list_findings() -> dict[str, Any]:
    return asdict(audit_gallery(get_gallery(), get_engine().models.embedder.file))


@blueprint.put("/people/<ref:person>/consent")
def set_consent(person: Reference) -> dict[str, Any]:
    body = read_body(ConsentBody)
    get_gallery().set_consent(person, body.note, body.expiry)
    return {}


@blueprint.get("/people/<ref:person>/record")
def get_record(person: Reference) -> dict[str, Any]:
    state = assess_enrollment(get_gallery(), person, get_engine().models.embedder.file)
    return read_person_data(get_gallery(), person) | {"enrollment": asdict(state)}


@blueprint.get("/people/<ref:person>/export.zip")
def export_person(person: Reference) -> Response:
    gallery = get_gallery()
    return _send_archive(read_person_files(gallery, person), gallery.get_person(person).name)


@blueprint.post("/visits/search")
def search_visits() -> dict[str, Any]:
    search = _search_uploaded_face()
    return {
        "visits": [
            describe_visit(visit) | {"similarity": round(search.similarities[visit.id], 3)}
            for visit in search.visits
        ],
        "corrections": search.correction_ids,
        "unsearched_count": search.unsearched_count,
    }


@blueprint.post("/visits/export")
def export_visitor() -> Response:
    search = _search_uploaded_face()
    files = read_visitor_files(get_gallery(), search.similarities, search.correction_ids)
    return _send_archive(files, "visitor")


@blueprint.post("/visits/delete")
def delete_visits() -> dict[str, Any]:
    body = read_body(ErasureBody)
    return asdict(erase_visits(get_gallery(), body.visits, body.corrections))
