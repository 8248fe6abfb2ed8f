"""The values that the visit log returns, and the filter that selects them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeAlias

from .records import PersonReference

VisitReference: TypeAlias = int | str
"""An integer id, or the `visit_id` of its events."""

EVENT_FIELDS = (
    *("event", "time", "frame", "track", "name", "score", "box", "camera", "visit_id"),
    *("threshold", "is_live", "reason"),
)
EXPLANATION_FIELDS = "nearest_name", "advice"
"""For the log's reader only: the nearest person is not a match, so no alert may carry them."""


class Visit(NamedTuple):
    id: int
    uid: str
    """The `visit_id` of its events."""
    camera: str
    started: str
    ended: str
    """The time of its latest event. Both times are ISO 8601 in UTC."""
    outcome: str
    """`recognized`, `unknown`, `inconclusive` or `spoof`, after any correction."""
    person_id: int | None
    person_uid: str | None
    name: str | None
    nearest_person_id: int | None
    nearest_name: str | None
    """Not a match, unless it is also `name`."""
    score: float | None
    threshold: float | None
    reason: str | None
    is_live: bool | None
    is_edited: bool
    """Whether a user has given or removed the name."""
    is_dismissed: bool
    group_id: int | None
    """Set when a user has split this visit from its cluster of unknown faces."""
    quality: float | None
    """The quality of its image; None if it has no image."""


class VisitImage(NamedTuple):
    crop: bytes
    quality: float
    vector: bytes
    model_digest: str


@dataclass(frozen=True, kw_only=True)
class VisitFilter:
    """Each field that is not None must match."""

    person: PersonReference | None = None
    camera: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive."""
    outcomes: tuple[str, ...] | None = None
    is_named: bool | None = None
    is_dismissed: bool | None = None
    has_image: bool | None = None
    ids: tuple[int, ...] | None = None
