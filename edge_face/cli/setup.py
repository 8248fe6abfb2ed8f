"""Opens the library's objects for a command."""

from typing import TYPE_CHECKING, Any

from ..settings import Settings
from .common import print_stderr

if TYPE_CHECKING:
    from ..recognizer import Recognizer


def open_recognizer(settings: Settings, **overrides: Any) -> "Recognizer":
    import cv2

    from ..recognizer import Recognizer

    cv2.setNumThreads(1)  # Each operation is small, so threads are used for whole images instead.
    return Recognizer(settings=settings, **overrides)


def warn_if_empty(recognizer: "Recognizer") -> None:
    if not recognizer.gallery.count_people():
        print_stderr(
            "Nobody is enrolled, so everyone is a stranger. Start with: edge-face enroll NAME"
        )
