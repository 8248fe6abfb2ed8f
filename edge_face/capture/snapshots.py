"""What the snapshot cameras share: turning received image files into frames."""

import logging
import time

from ..errors import MediaError
from .frame import Frame
from .photos import MAX_UPLOAD_BYTES, Photo

log = logging.getLogger(__name__)


class SnapshotDecoder:
    def __init__(self, label: str) -> None:
        self._label, self._index, self._has_warned = f"a snapshot from {label}", -1, False

    def decode_snapshot(self, content: bytes) -> Frame:
        """Raise `MediaError` for anything that an upload would be refused for."""
        timestamp = time.monotonic()
        if len(content) > MAX_UPLOAD_BYTES:
            raise MediaError(f"{self._label} is over the limit of {MAX_UPLOAD_BYTES >> 20} MB.")
        image, _ = Photo(content, self._label).decode()
        self._index, self._has_warned = self._index + 1, False
        return Frame(self._index, timestamp, lambda: image, is_snapshot=True)

    def warn_once(self, error: MediaError) -> None:
        """Log only the first of consecutive unusable snapshots."""
        if not self._has_warned:
            log.warning("Skipped: %s", error)
        self._has_warned = True
