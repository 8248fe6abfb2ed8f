"""Subjects, which are the gallery's people."""

from flask import Blueprint

from ...gallery.bulk import forget_people
from ..context import get_gallery
from .errors import Code, CompreFaceError
from .parsing import read_json_text

blueprint = Blueprint("subjects", __name__, url_prefix="/subjects")


@blueprint.get("", strict_slashes=False)
def list_subjects() -> dict[str, list[str]]:
    return {"subjects": [person.name for person in get_gallery().people()]}


@blueprint.post("", strict_slashes=False)
def create_subject() -> tuple[dict[str, str], int]:
    gallery, name = get_gallery(), read_json_text("subject")
    with gallery.write_transaction():
        if gallery.find_person_id(name):
            raise CompreFaceError(Code.SUBJECT_EXISTS, "Subject already exists")
        return {"subject": gallery.get_person(gallery.create_person(name)).name}, 201


@blueprint.put("/<path:subject>")
def rename_subject(subject: str) -> dict[str, bool]:
    """A name that is in use merges the two subjects."""
    gallery, name = get_gallery(), read_json_text("subject")
    with gallery.write_transaction():
        person = gallery.get_person(subject)
        if name == person.name:
            return {"updated": False}
        if (target_id := gallery.find_person_id(name)) and target_id != person.id:
            gallery.merge(person.id, target_id)
        else:
            gallery.rename(person.id, name)
    return {"updated": True}


@blueprint.delete("/<path:subject>")
def delete_subject(subject: str) -> dict[str, str]:
    return {"subject": get_gallery().forget(subject).name}


@blueprint.delete("")
def delete_subjects() -> dict[str, int]:
    """`subjects/` does not match, so that a client's empty name cannot erase everyone."""
    gallery = get_gallery()
    return {"deleted": len(forget_people(gallery, [person.id for person in gallery.people()]))}
