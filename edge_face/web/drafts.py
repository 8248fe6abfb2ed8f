"""Enrollments in progress. A draft holds faces in memory until the user commits or discards it."""

import secrets
import threading
import time
from dataclasses import asdict, replace
from typing import Any

from flask import abort, current_app

from ..capture.photos import Photo
from ..enrollment import sample_selection
from ..enrollment.enroll import Enrollment, enroll_samples
from ..enrollment.sample_selection import EnrollmentImage
from ..errors import EdgeFaceError, EnrollmentConflictError, EnrollmentError
from ..gallery.codec import encode_jpeg
from ..gallery.records import Sample
from ..service.engine import Engine
from ..service.enrollment_job import EnrollmentJob
from .responses import describe_error, make_data_url

MAX_DRAFTS, MAX_PHOTOS = 8, 500
DRAFT_TIMEOUT_SECONDS = 1800.0
"""A draft that receives no request for this long is discarded."""
_SKIP_CODES = {
    sample_selection.NO_FACE: "no_face",
    sample_selection.SOMEONE_ELSE: "someone_else",
    sample_selection.NOT_NEEDED: "not_needed",
}


class Draft:
    def __init__(self, engine: Engine, job: EnrollmentJob | None = None) -> None:
        self.id, self.job, self.access_time = secrets.token_hex(8), job, time.monotonic()
        self._engine, self._lock = engine, threading.Lock()
        self._images: list[EnrollmentImage] = []
        self._conflicting_samples: list[Sample] = []

    def is_capturing(self) -> bool:
        return self.job is not None and not self.job.is_done()

    def add_photo(self, photo: Photo) -> dict[str, Any]:
        """The photo's index and its largest face. The index is its label, as names can repeat."""
        with self._lock:
            if (index := len(self._images)) >= MAX_PHOTOS:
                raise EnrollmentError(f"One enrollment takes at most {MAX_PHOTOS} photos.")
            faces = self._engine.embed(photo)[: sample_selection.MAX_FACES_PER_IMAGE]
            self._images.append(EnrollmentImage(str(index), faces))
        return {
            "index": index,
            "face": make_data_url(encode_jpeg(faces[0].crop)) if faces else None,
        }

    def describe(self) -> dict[str, Any]:
        """The progress of a capture, then its `result` or its `failure`."""
        description: dict[str, Any] = {"id": self.id, "result": None, "failure": None}
        if job := self.job:
            description |= {"prompt": job.prompt, "progress": job.progress}
            try:
                description["result"] = asdict(job.get_result()) if job.is_done() else None
            except EdgeFaceError as error:
                description["failure"] = describe_error(error)
                if isinstance(error, EnrollmentConflictError) and not self._conflicting_samples:
                    self._conflicting_samples = error.samples
        return description

    def commit(self, name: str, excluded_indices: set[int], should_replace: bool) -> dict[str, Any]:
        """Enroll with every check. A conflict stores nothing, and its faces can be confirmed."""
        with self._lock:
            images = self.job.images if self.job else self._images
            images = [image for index, image in enumerate(images) if index not in excluded_indices]
            try:
                enrollment = self._engine.enroller.enroll_images(
                    name, images, replace=should_replace
                )
            except EnrollmentConflictError as error:
                self._conflicting_samples = error.samples
                raise
        return self._describe_enrollment(enrollment)

    def confirm(self, name: str, face_indices: set[int], should_replace: bool) -> dict[str, Any]:
        """Store exactly these faces of the last conflict, without the checks."""
        with self._lock:
            samples = dict(enumerate(self._conflicting_samples))
            if not face_indices or not face_indices <= samples.keys():
                raise EnrollmentError("`faces` must be indices of the faces of the last conflict.")
            selected = [samples[index] for index in sorted(face_indices)]
            cache = self._engine.index_cache
            enrollment = enroll_samples(cache, name, selected, force=True, replace=should_replace)
        return self._describe_enrollment(enrollment)

    def _describe_enrollment(self, enrollment: Enrollment) -> dict[str, Any]:
        skipped_photos = [
            {"index": int(label), "code": _SKIP_CODES.get(reason, "low_quality"), "reason": reason}
            for label, reason in ([] if self.job else enrollment.skipped)
        ]
        return asdict(replace(enrollment, skipped=[])) | {"skipped": skipped_photos}


class Drafts:
    """The drafts of one server. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drafts: dict[str, Draft] = {}

    def _list_drafts(self) -> list[Draft]:
        """Least recently used first. Expired and excess drafts are discarded."""
        oldest_time = time.monotonic() - DRAFT_TIMEOUT_SECONDS
        with self._lock:
            drafts = sorted(self._drafts.values(), key=lambda draft: draft.access_time)
            drafts = [draft for draft in drafts[-MAX_DRAFTS:] if draft.access_time > oldest_time]
            self._drafts = {draft.id: draft for draft in drafts}
        return drafts

    def add_draft(self, draft: Draft) -> Draft:
        with self._lock:
            self._drafts[draft.id] = draft
        self._list_drafts()
        return draft

    def get_draft(self, draft_id: str) -> Draft:
        for draft in self._list_drafts():
            if draft.id == draft_id:
                draft.access_time = time.monotonic()
                return draft
        abort(404, "This enrollment has finished or expired. Start it again.")

    def remove_draft(self, draft: Draft) -> None:
        with self._lock:
            self._drafts.pop(draft.id, None)

    def get_prompt(self) -> str | None:
        prompts = (draft.job.prompt for draft in self._list_drafts() if draft.job)
        return next(filter(None, prompts), None)


def get_drafts() -> Drafts:
    drafts: Drafts = current_app.extensions.setdefault("drafts", Drafts())
    return drafts
