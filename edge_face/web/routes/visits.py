"""Reading the visit log: its history, each visit, and the groups of unknown faces."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from flask import Blueprint, Response, abort

from ...gallery.advice import get_advice
from ...gallery.retention import get_keep_days
from ...gallery.visit_records import Visit, VisitFilter
from ..context import get_corrections, get_gallery, get_visit_log
from ..parsing import Count, Reference, read_query
from ..responses import make_jpeg_response

RECENT_VISIT_COUNT = 200
DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = Count(50), 500
STRANGER_OUTCOMES = "unknown", "inconclusive"
"""A spoof is not offered for enrollment."""
blueprint = Blueprint("visits", __name__, url_prefix="/api")


@dataclass
class HistoryQuery:
    person: Count | None = None
    camera: str | None = None
    outcome: Literal["recognized", "unknown", "inconclusive", "spoof"] | None = None
    since: datetime | None = None
    until: datetime | None = None
    cursor: str | None = None
    limit: Count = DEFAULT_PAGE_SIZE


def _summarize_visit(visit: Visit) -> dict[str, Any]:
    return {
        "id": visit.id,
        "visit_id": visit.uid,
        "time": visit.started,
        "camera": visit.camera,
        "name": visit.name,
    }


def describe_visit(visit: Visit) -> dict[str, Any]:
    fields = "ended", "outcome", "person_id", "score", "threshold", "reason", "is_live", "is_edited"
    return (
        _summarize_visit(visit)
        | {field: getattr(visit, field) for field in fields}
        | {"is_dismissed": visit.is_dismissed, "has_image": visit.quality is not None}
        | {"nearest_name": None if visit.name else visit.nearest_name}
        | {"advice": get_advice(visit.reason)}
    )


def _parse_cursor(cursor: str) -> tuple[str, int]:
    """A cursor holds the sort key itself, so it stays valid when its visit is deleted."""
    started, _, visit_id = cursor.rpartition("_")
    if not (visit_id.isdecimal() and len(visit_id) <= 18):
        abort(400, "The cursor must be the next_cursor of an earlier response.")
    return f"{started}+00:00", int(visit_id)


def _make_cursor(visit: Visit) -> str:
    """It omits the constant offset, whose plus sign would need escaping in a query."""
    return f"{visit.started.removesuffix('+00:00')}_{visit.id}"


@blueprint.get("/visits")
def list_recent_visits() -> dict[str, Any]:
    selection = VisitFilter(has_image=True, is_dismissed=False)
    visits = get_visit_log().list_visits(selection, limit=RECENT_VISIT_COUNT)
    strangers = [visit for visit in visits if visit.outcome in STRANGER_OUTCOMES]
    groups = get_corrections().group_visits(strangers)
    return {
        "named": [_summarize_visit(visit) for visit in visits if visit.name],
        "strangers": [list(map(_summarize_visit, group)) for group in groups],
    }


@blueprint.get("/visits/history")
def list_history() -> dict[str, Any]:
    query = read_query(HistoryQuery)
    selection = VisitFilter(
        person=query.person,
        camera=query.camera,
        since=query.since,
        until=query.until,
        outcomes=query.outcome and (query.outcome,),
    )
    limit = min(max(query.limit, 1), MAX_PAGE_SIZE)
    before = _parse_cursor(query.cursor) if query.cursor else None
    visits = get_visit_log().list_visits(selection, limit=limit + 1, before=before)
    return {
        "visits": list(map(describe_visit, visits[:limit])),
        "next_cursor": _make_cursor(visits[limit - 1]) if len(visits) > limit else None,
        "keep_days": get_keep_days(get_gallery()),
    }


@blueprint.get("/visits/cameras")
def list_logged_cameras() -> dict[str, Any]:
    return {"cameras": get_visit_log().list_cameras()}


@blueprint.get("/visits/<ref:visit>")
def get_visit(visit: Reference) -> dict[str, Any]:
    return describe_visit(get_visit_log().get_visit(visit))


@blueprint.get("/visits/<ref:visit>.jpg")
def get_visit_crop(visit: Reference) -> Response:
    return make_jpeg_response(get_visit_log().get_crop(visit))
