"""A subject's examples, which are a person's samples. An `image_id` is a sample's uid."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from flask import Blueprint, Response, abort, request

from ...enrollment.single_sample import enroll_face
from ...errors import SampleNotFoundError
from ...gallery.bulk import erase_samples, forget_people, list_named_samples
from ...gallery.records import SampleInfo
from ...gallery.store import Gallery
from ..context import get_engine, get_gallery
from ..parsing import Count, read_query
from ..responses import make_jpeg_response
from ..uploads import limit_concurrency
from .errors import Code, CompreFaceError
from .parsing import read_faces, read_image_query

DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = Count(20), 2000
blueprint = Blueprint("examples", __name__, url_prefix="/faces")


@dataclass
class PageQuery:
    page: Count = Count(0)  # noqa: RUF009
    size: Count = DEFAULT_PAGE_SIZE
    subject: str | None = None


def get_example(gallery: Gallery, image_id: str) -> SampleInfo:
    """A correction is no example: it shows someone else."""
    if image_id.isascii() and (sample := gallery.get_sample(image_id.lower())).is_them:
        return sample
    raise SampleNotFoundError(f"No example has the id {image_id!a}.")


def _describe_example(gallery: Gallery, sample: SampleInfo) -> dict[str, str]:
    return {"image_id": sample.uid, "subject": gallery.get_person(sample.person_id).name}


@blueprint.post("")
def add_example() -> tuple[dict[str, str], int]:
    engine, query = get_engine(), read_image_query()
    with limit_concurrency():
        if (subject := request.values.get("subject")) is None:
            raise CompreFaceError(Code.MISSING_PARAMETER, "Required parameter subject is missing")
        face, *other_faces = read_faces(replace(query, limit=Count(2))).faces
        if other_faces:
            raise CompreFaceError(Code.TOO_MANY_FACES, "More than one face in the source image")
        sample = enroll_face(engine.index_cache, subject, face)
    return _describe_example(engine.gallery, sample), 201


@blueprint.get("", strict_slashes=False)
def list_examples() -> dict[str, Any]:
    gallery, query = get_gallery(), read_query(PageQuery)
    size = min(query.size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
    rows, total = list_named_samples(gallery, query.subject, size, query.page * size)
    return {
        "faces": [{"image_id": uid, "subject": name} for uid, name in rows],
        "page_number": query.page,
        "page_size": size,
        "total_pages": math.ceil(total / size),
        "total_elements": total,
    }


@blueprint.get("/<image_id>/img")
def get_example_image(image_id: str) -> Response:
    """The reference specifies an empty body for an unknown id."""
    gallery, content = get_gallery(), b""
    with suppress(SampleNotFoundError):
        content = gallery.get_sample_crop(get_example(gallery, image_id).id)
    return make_jpeg_response(content)


@blueprint.delete("")
def delete_subject_examples() -> dict[str, int]:
    """Only an absent `subject` selects everyone; an empty one is an error."""
    gallery, subject = get_gallery(), request.args.get("subject")
    if subject is None:
        person_ids = [person.id for person in gallery.people()]
    else:
        person_ids = [person_id] if (person_id := gallery.find_person_id(subject)) else []
    return {"deleted": sum(erasure.sample_count for erasure in forget_people(gallery, person_ids))}


def _delete_examples(samples: list[SampleInfo]) -> list[dict[str, str]]:
    descriptions = [_describe_example(get_gallery(), sample) for sample in samples]
    erase_samples(get_gallery(), samples)
    return descriptions


@blueprint.delete("/<image_id>")
def delete_example(image_id: str) -> dict[str, str]:
    return _delete_examples([get_example(get_gallery(), image_id)])[0]


@blueprint.post("/delete")
def delete_examples() -> list[dict[str, str]]:
    image_ids, samples = request.get_json(), []
    if not isinstance(image_ids, list) or not all(isinstance(item, str) for item in image_ids):
        abort(400, "The request's body must be a JSON array of image ids.")
    for image_id in image_ids:
        with suppress(SampleNotFoundError):
            samples.append(get_example(get_gallery(), image_id))
    return _delete_examples(list(dict.fromkeys(samples)))
