"""Enrolling from photos or a camera: in one request, or step by step through a draft."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from flask import Blueprint, abort, request
from werkzeug.datastructures import FileStorage

from ...capture.photos import Photo
from ...errors import EdgeFaceError, MediaError
from ..context import get_engine, get_gallery, get_service
from ..drafts import Draft, get_drafts
from ..parsing import Count, is_forced, read_body

MAX_PHOTOS_PER_REQUEST = 50
blueprint = Blueprint("enrollments", __name__, url_prefix="/api")


@dataclass
class EnrollmentBody:
    name: str
    replace: bool = False
    camera: str | None = None


@dataclass
class CommitBody(EnrollmentBody):
    excluded_photos: list[Count] = field(default_factory=list)
    faces: list[Count] | None = None
    """Indices into the `faces` of the last conflict, which the user has confirmed."""


def _start_capture(body: EnrollmentBody, force: bool = False) -> Draft:
    camera = body.camera or request.args.get("camera")
    job = get_service().start_enrollment(body.name, camera, force=force, replace=body.replace)
    return get_drafts().add_draft(Draft(get_engine(), job))


def _open_uploads(uploads: list[FileStorage], errors: list[tuple[str, str]]) -> Iterator[Photo]:
    """One at a time, to bound the memory. Unreadable files go to `errors`, unless all are."""
    for upload in uploads:
        label = upload.filename or "the photo"
        try:
            yield Photo(upload.read(), label)
        except MediaError as error:
            errors.append((label, str(error)))
    if len(errors) == len(uploads):
        raise MediaError(errors[0][1])


@blueprint.post("/people/photos")
def enroll_photos() -> dict[str, Any]:
    uploads = request.files.getlist("photos")
    if not 1 <= len(uploads) <= MAX_PHOTOS_PER_REQUEST:
        abort(400, f"Send from 1 to {MAX_PHOTOS_PER_REQUEST} photos.")
    errors: list[tuple[str, str]] = []
    photos = _open_uploads(uploads, errors)
    name, replace = request.form.get("name", ""), request.form.get("replace") in ("1", "true")
    enrollment = get_engine().enroller.enroll(name, photos, force=is_forced(), replace=replace)
    return asdict(enrollment) | {"errors": errors + enrollment.errors}


@blueprint.post("/people/camera")
def enroll_from_camera() -> dict[str, Any]:
    draft = _start_capture(read_body(EnrollmentBody), is_forced())
    assert draft.job
    try:
        return asdict(draft.job.get_result())
    finally:
        get_drafts().remove_draft(draft)


@blueprint.post("/enrollments")
def create_draft() -> dict[str, Any]:
    body = read_body(EnrollmentBody)
    if body.camera:
        return _start_capture(body).describe()
    get_gallery().find_person_id(body.name)  # Rejects an invalid name before the uploads.
    return get_drafts().add_draft(Draft(get_engine())).describe()


@blueprint.get("/enrollments/<draft_id>")
def get_draft(draft_id: str) -> dict[str, Any]:
    return get_drafts().get_draft(draft_id).describe()


@blueprint.post("/enrollments/<draft_id>/photos")
def add_photo(draft_id: str) -> dict[str, Any]:
    photo = Photo(request.get_data(), request.args.get("filename") or "the photo")
    return get_drafts().get_draft(draft_id).add_photo(photo)


@blueprint.post("/enrollments/<draft_id>/commit")
def commit_draft(draft_id: str) -> dict[str, Any]:
    draft, body = get_drafts().get_draft(draft_id), read_body(CommitBody)
    if draft.is_capturing():
        abort(409, "The capture has not finished.")
    if body.faces is None:
        enrollment = draft.commit(body.name, set(body.excluded_photos), body.replace)
    else:
        enrollment = draft.confirm(body.name, set(body.faces), body.replace)
    get_drafts().remove_draft(draft)
    return enrollment


@blueprint.delete("/enrollments/<draft_id>")
def discard_draft(draft_id: str) -> dict[str, Any]:
    """The response has a `result` if the capture was stored before it could be cancelled."""
    draft = get_drafts().get_draft(draft_id)
    get_drafts().remove_draft(draft)
    if draft.job:
        draft.job.cancel()
        with suppress(EdgeFaceError):
            draft.job.get_result()
    return draft.describe()
