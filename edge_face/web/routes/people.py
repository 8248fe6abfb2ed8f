"""Listing, renaming, merging and forgetting people."""

from dataclasses import asdict, dataclass
from typing import Any

from flask import Blueprint

from ...enrollment.state import assess_enrollment
from ...errors import PersonError
from ...gallery.records import Person
from ..context import get_engine, get_gallery
from ..parsing import Count, Reference, read_body, read_query

DEFAULT_OFFSET, DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = Count(0), Count(100), 500
blueprint = Blueprint("people", __name__, url_prefix="/api/people")


@dataclass
class PeopleQuery:
    search: str = ""
    offset: Count = DEFAULT_OFFSET
    limit: Count = DEFAULT_PAGE_SIZE
    details: bool = False


@dataclass
class RenameBody:
    name: str


@dataclass
class MergeBody:
    target: Reference


def _describe_person(person: Person, has_details: bool) -> dict[str, Any]:
    samples = get_gallery().list_samples(person.id)
    description: dict[str, Any] = {
        "id": person.id,
        "name": person.name,
        "samples": [item.id for item in samples],
    }
    if has_details:
        best_sample = max(samples, key=lambda sample: sample.quality, default=None)
        state = assess_enrollment(get_gallery(), person.id, get_engine().models.embedder.file)
        description |= {
            "uid": person.uid,
            "best_sample": best_sample and best_sample.id,
            "consent_note": person.consent_note,
            "consent_expiry": person.consent_expiry and person.consent_expiry.isoformat(),
            "enrollment": asdict(state),
        }
    return description


def _find_exact_match(name: str) -> dict[str, Any] | None:
    try:
        return _describe_person(get_gallery().get_person(name), True)
    except PersonError:  # The name is invalid, unknown or shared.
        return None


@blueprint.get("")
def list_people() -> dict[str, Any]:
    gallery, query = get_gallery(), read_query(PeopleQuery)
    with gallery.read_transaction():
        people = gallery.list_people(query.search, min(query.limit, MAX_PAGE_SIZE), query.offset)
        response: dict[str, Any] = {
            "people": [_describe_person(person, query.details) for person in people],
            "total": gallery.count_people(query.search),
        }
        if query.details:
            response["exact_match"] = _find_exact_match(query.search)
        return response


@blueprint.get("/<ref:person>")
def get_person(person: Reference) -> dict[str, Any]:
    with (gallery := get_gallery()).read_transaction():
        return _describe_person(gallery.get_person(person), True)


@blueprint.patch("/<ref:person>")
def rename_person(person: Reference) -> dict[str, Any]:
    get_gallery().rename(person, read_body(RenameBody).name)
    return {}


@blueprint.post("/<ref:person>/merge")
def merge_person(person: Reference) -> dict[str, Any]:
    return _describe_person(get_gallery().merge(person, read_body(MergeBody).target), True)


@blueprint.delete("/<ref:person>")
def forget_person(person: Reference) -> dict[str, Any]:
    return asdict(get_gallery().forget(person))
