"""What a camera's pipeline reports."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from ..arrays import Array
from ..capture.frame import Frame

EventName = Literal["recognized", "unknown", "inconclusive", "spoof", "left"]


@dataclass(frozen=True)
class BestCrop:
    """A visit's best aligned crop (112x112 BGR), with the visit's pooled embedding."""

    crop: Array
    vector: Array
    quality: float


def _round_score(score: float | None) -> float | None:
    return None if score is None else round(score, 3)


@dataclass(frozen=True)
class Event:
    """A change in a visit. `left` is the last event of every visit, and repeats its outcome."""

    event: EventName
    time: datetime
    frame: int
    track: int
    """The visit's number, within one run of one camera."""
    name: str | None
    score: float | None
    """The cosine to the nearest enrolled person, named or not."""
    box: list[int]
    camera: str = ""
    visit_id: str = ""
    """The same for all events of one visit, and unique across runs and devices."""
    threshold: float | None = None
    """The cosine that the nearest person required."""
    is_live: bool | None = None
    """None if liveness is off, or the evidence was insufficient."""
    reason: str | None = None
    """Why `name` is None."""
    person_id: int | None = field(default=None, repr=False)
    nearest_person_id: int | None = field(default=None, repr=False)
    """For the visit log only: without a name it is not a match, and no alert may carry it."""
    best_crop: BestCrop | None = field(default=None, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """The published JSON object. It holds no image, embedding or person id."""
        return {
            "event": self.event,
            "time": self.time.isoformat(timespec="milliseconds"),
            "camera": self.camera,
            "visit_id": self.visit_id,
            "frame": self.frame,
            "track": self.track,
            "name": self.name,
            "score": _round_score(self.score),
            "threshold": _round_score(self.threshold),
            "box": self.box,
            "is_live": self.is_live,
            "reason": self.reason,
        }


@dataclass(frozen=True)
class TrackedFace:
    """A face in view."""

    track: int
    box: list[int]
    name: str | None
    is_live: bool | None = None
    status: EventName | None = None
    """The visit's latest event; None while it is undecided."""


@dataclass(frozen=True)
class FrameResult:
    frame: Frame | None
    """None while the camera delivers no frame, and in the result of `finish`."""
    faces: list[TrackedFace]
    events: list[Event]
    is_processed: bool = False
    """False if the frame was skipped; `faces` are then those of an earlier frame."""
    is_idle: bool = False
    """Whether no face is tracked, so that the source may skip frames while nothing moves."""
    camera: str = ""
