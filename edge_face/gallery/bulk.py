"""Listing and erasing across many people, with one transaction and one rewrite of the file."""

from collections import Counter
from collections.abc import Iterable

from .erasure import erase_person
from .records import Erasure, SampleInfo
from .samples import delete_samples
from .store import Gallery


def list_named_samples(
    gallery: Gallery, name: str | None, limit: int, offset: int
) -> tuple[list[tuple[str, str]], int]:
    """A page of sample uids with their people's names, oldest first; and the count on all pages."""
    with gallery.read_transaction():
        condition, values = "is_them", []
        if name is not None:
            condition, values = "is_them and person_id = ?", [gallery.find_person_id(name)]
        total = gallery.fetch_value(f"select count(*) from samples where {condition}", *values)
        query = f"""select samples.uid, name from samples join people on people.id = person_id
                    where {condition} order by samples.id limit ? offset ?"""
        return gallery.fetch_rows(query, *values, limit, min(offset, total)), total


def forget_people(gallery: Gallery, person_ids: Iterable[int]) -> list[Erasure]:
    with gallery.write_transaction():
        erasures = [erase_person(gallery, gallery.get_person_id(key)) for key in person_ids]
    gallery.vacuum_if_requested()
    return erasures


def erase_samples(gallery: Gallery, samples: list[SampleInfo]) -> None:
    """Remove distinct samples and their bytes. A person who would have none left is forgotten."""
    with gallery.write_transaction():
        # Forgetting comes first, because it searches the visit log with the person's samples.
        counts = Counter(sample.person_id for sample in samples)
        forget_people(gallery, [k for k, n in counts.items() if gallery.get_person(k).samples <= n])
        if delete_samples(gallery, [sample.id for sample in samples]):
            gallery.request_vacuum()
    gallery.vacuum_if_requested()
