"""Naming, correcting, splitting and dismissing visits. Each returns an `edit_id` for undo."""

from dataclasses import asdict, dataclass
from typing import Any

from flask import Blueprint, abort

from ...gallery.retention import MAX_VISIT_IMAGES
from ..context import get_corrections
from ..parsing import Reference, is_forced, read_body

blueprint = Blueprint("corrections", __name__, url_prefix="/api")


@dataclass
class VisitsBody:
    visits: list[Reference]

    def get_visits(self) -> list[Reference]:
        """The limit is the size of the largest possible group."""
        if not 1 <= len(self.visits) <= MAX_VISIT_IMAGES:
            abort(400, f"Send from 1 to {MAX_VISIT_IMAGES} visit ids.")
        return self.visits


@dataclass
class NamingBody(VisitsBody):
    name: str


@blueprint.post("/people/visits")
def name_visits() -> dict[str, Any]:
    body = read_body(NamingBody)
    naming = get_corrections().name_visits(body.get_visits(), body.name, force=is_forced())
    return asdict(naming.enrollment) | {"edit_id": naming.edit_id}


@blueprint.delete("/visits/<ref:visit>/name")
def reject_name(visit: Reference) -> dict[str, Any]:
    return {"edit_id": get_corrections().reject_name(visit)}


@blueprint.post("/visits/dismiss")
def dismiss_visits() -> dict[str, Any]:
    return {"edit_id": get_corrections().dismiss_visits(read_body(VisitsBody).get_visits())}


@blueprint.post("/visits/split")
def split_visits() -> dict[str, Any]:
    return {"edit_id": get_corrections().split_visits(read_body(VisitsBody).get_visits())}


@blueprint.delete(f"/edits/<int(max={2**62}):edit_id>")
def undo_edit(edit_id: int) -> dict[str, Any]:
    get_corrections().undo(edit_id)
    return {}
