"""Errors that a user can correct. Each has a message for people and a `code` for programs."""

from collections.abc import Sequence
from typing import Any, Self


class EdgeFaceError(Exception):
    """The base class. A command prints the message and exits with status 2."""

    code = "error"


class ModelError(EdgeFaceError):
    """A model or checkpoint is missing, corrupt or cannot run on this device."""

    code = "model_error"


class GalleryError(EdgeFaceError):
    """The gallery cannot be opened, read or written."""

    code = "gallery_error"


class GalleryBusyError(GalleryError):
    """Another connection holds the gallery's lock."""

    code = "gallery_busy"


class GalleryClosedError(GalleryError):
    """The gallery was used after `close()`."""

    code = "gallery_closed"


class GalleryStorageError(GalleryError):
    """The gallery's disk is full or read-only, or its file is missing."""

    code = "gallery_storage"


class ExportConflictError(GalleryError):
    """An export would overwrite a file that holds other data."""

    code = "export_conflict"


class PersonError(EdgeFaceError):
    """A name is invalid, already in use or not in the gallery."""

    code = "person_error"


class PersonNotFoundError(PersonError):
    """Nobody in the gallery has this name or id."""

    code = "person_not_found"


class AmbiguousNameError(PersonError):
    """Several people have this name, so an id is needed."""

    code = "ambiguous_name"

    @classmethod
    def from_uids(cls, name: str, uids: Sequence[str]) -> Self:
        return cls(
            f"{len(uids)} people are named {name}. Give one of their ids instead: "
            f"{', '.join(uids)}."
        )


class SampleNotFoundError(PersonError):
    """No sample or correction has this id."""

    code = "sample_not_found"


class VisitNotFoundError(PersonError):
    """The visit, or its image, is no longer in the log."""

    code = "visit_not_found"


class EnrollmentError(EdgeFaceError):
    """The faces cannot be enrolled safely."""

    code = "enrollment_error"


EnrolmentError = EnrollmentError
"""The public name up to release 0.3."""


class EnrollmentConflictError(EnrollmentError):
    """The new `samples` contradict those of the enrolled person `person_id`."""

    code = "enrollment_conflict"

    def __init__(self, message: str, person_id: int = 0, samples: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.person_id, self.samples = person_id, list(samples)


class AlreadyEnrolledError(EnrollmentConflictError):
    """The face is enrolled under another name."""

    code = "already_enrolled"


class FaceMismatchError(EnrollmentConflictError):
    """The face does not match the person's earlier samples."""

    code = "face_mismatch"


class EnrollmentCancelledError(EnrollmentError):
    """The enrollment was cancelled before it stored a sample."""

    code = "enrollment_cancelled"


class MediaError(EdgeFaceError):
    """An image or video cannot be read or written."""

    code = "media_error"


class NoFaceError(MediaError):
    """An image contains no face of usable quality."""

    code = "no_face"


class CameraError(EdgeFaceError):
    """A camera is missing, in use or returns no frames."""

    code = "camera_error"


class OutputError(EdgeFaceError):
    """An output lost events or frames."""

    code = "output_failed"


class SyncError(EdgeFaceError):
    """The PostgreSQL server refuses a statement, or its tables cannot be used."""

    code = "sync_error"


class SyncUnavailableError(SyncError):
    """The PostgreSQL server is unreachable, refuses the login or lost the connection."""

    code = "sync_unavailable"


class DataError(EdgeFaceError):
    """A data set for training, calibration or scoring is missing or malformed."""

    code = "data_error"


class MissingDependencyError(EdgeFaceError):
    """A command needs a package that is not installed."""

    code = "missing_dependency"


class SettingsError(EdgeFaceError):
    """A parameter, an option or a key of the settings file has an invalid value."""

    code = "invalid_settings"
