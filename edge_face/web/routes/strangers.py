"""The visits that got no name, in groups by face."""

import threading
from typing import Any

from flask import Blueprint, current_app

from ...gallery.visit_records import Visit, VisitFilter
from ..context import get_corrections, get_visit_log
from .visits import STRANGER_OUTCOMES

blueprint = Blueprint("strangers", __name__, url_prefix="/api")


class _GroupCache:
    """Clustering is quadratic in the number of visits, so it runs only for new or changed ones.

    Naming or dismissing some visits therefore never rearranges the others.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._group_indices: dict[tuple[int, int | None, float | None], int] = {}

    def group_visits(self, visits: list[Visit]) -> list[list[Visit]]:
        def make_key(visit: Visit) -> tuple[int, int | None, float | None]:
            return visit.id, visit.group_id, visit.quality

        groups: dict[int, list[Visit]] = {}
        with self._lock:
            if not all(make_key(visit) in self._group_indices for visit in visits):
                self._group_indices = {
                    make_key(visit): index
                    for index, group in enumerate(get_corrections().group_visits(visits))
                    for visit in group
                }
            for visit in visits:
                groups.setdefault(self._group_indices[make_key(visit)], []).append(visit)
        return sorted(groups.values(), key=len, reverse=True)


def _describe_group(group: list[Visit]) -> dict[str, Any]:
    visit_ids = [visit.id for visit in group]
    return {"visits": visit_ids, "time": group[0].started, "camera": group[0].camera}


@blueprint.get("/strangers")
def list_strangers() -> dict[str, Any]:
    cache: _GroupCache = current_app.extensions.setdefault("stranger_groups", _GroupCache())
    selection = VisitFilter(outcomes=STRANGER_OUTCOMES, is_dismissed=False, has_image=True)
    groups = cache.group_visits(get_visit_log().list_visits(selection))
    return {"groups": list(map(_describe_group, groups))}
