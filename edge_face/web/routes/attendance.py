"""Attendance, as pages of JSON or as one CSV file."""

from dataclasses import dataclass
from typing import Any, Literal

from flask import Blueprint, Response

from ...gallery.attendance import LocalPresenceLog, compute_attendance
from ...time_range import parse_time_range
from ..context import get_gallery
from ..parsing import Count, read_query

MAX_PAGE_SIZE = Count(10_000)
blueprint = Blueprint("attendance", __name__, url_prefix="/api")


@dataclass
class AttendanceQuery:
    since: str | None = None
    until: str | None = None
    name: str | None = None
    present: bool = False
    format: Literal["json", "csv"] = "json"
    offset: Count | None = None
    limit: Count = MAX_PAGE_SIZE


@blueprint.get("/attendance")
def get_attendance() -> Response | dict[str, Any]:
    query = read_query(AttendanceQuery)
    attendance = compute_attendance(
        LocalPresenceLog(get_gallery()),
        *parse_time_range(query.since, query.until),
        query.name,
        include_absent=not query.present,
    )
    if query.format == "csv":
        response = Response(attendance.format_csv(), mimetype="text/csv")
        filename = f"attendance-{attendance.first_date}-{attendance.last_date}.csv"
        response.headers.set("Content-Disposition", "attachment", filename=filename)
        return response
    rows = attendance.list_rows(query.offset or 0, min(query.limit, MAX_PAGE_SIZE))
    return {
        "rows": [row.to_json() | {"person_id": row.person.id} for row in rows],
        "total": len(attendance),
        "warning": attendance.warning,
    }
