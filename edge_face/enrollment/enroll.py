"""Stores selected samples, unless they contradict what the gallery already holds."""

import dataclasses
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from ..errors import AlreadyEnrolledError, FaceMismatchError
from ..gallery.codec import encode_time
from ..gallery.embedder import pool_samples, register_embedder
from ..gallery.index_cache import IndexCache
from ..gallery.records import PersonReference, Sample
from ..gallery.references import MAX_BATCH_GAP_SECONDS
from ..gallery.samples import delete_samples, read_sample_record
from ..gallery.store import Gallery
from ..gallery.template import Template
from .pruning import prune_samples
from .sample_selection import SAME_PERSON_RATE
from .state import EnrollmentState, assess_enrollment

DUPLICATE_PERSON_RATE = 1e-4
"""The false positive rate at which new samples count as someone else who is enrolled."""
CONTRADICTION_RATE = 1e-6
"""The false positive rate at which a correction shows the face that is being enrolled. It is far
stricter than naming, so that the correction of a look-alike survives."""
MIN_BATCH_INTERVAL = timedelta(seconds=2 * MAX_BATCH_GAP_SECONDS)


@dataclass(frozen=True)
class Enrollment:
    name: str
    added: int
    samples: int
    """How many the person now has."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Each image that was not used, and the reason."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """Each file that could not be read, and the message."""
    person_id: int = 0
    person_uid: str = ""
    sample_ids: list[int] = field(default_factory=list)
    """The samples that were added."""
    removed_correction_count: int = 0
    """Earlier "that is not them" corrections of this same face."""
    pruned_sample_count: int = 0
    """Older samples that were removed, to keep at most `MAX_STORED_SAMPLES`."""
    state: EnrollmentState = field(default_factory=EnrollmentState)


def _check_conflicts(
    cache: IndexCache, person_id: int, samples: list[Sample], template: Template, replace: bool
) -> None:
    index = cache.get_index()
    # A person who was explicitly rejected for this face is no conflict.
    matches = [
        candidate
        for candidate in index.rank_candidates(template, DUPLICATE_PERSON_RATE)
        if candidate.lead >= 0
        and (
            candidate.person == person_id
            or index.score_negative_samples(candidate.person, template) < candidate.score
        )
    ]
    if matches and (other_id := matches[0].person) != person_id:
        raise AlreadyEnrolledError(
            f"This face is already enrolled as {index.names[other_id]}. If they really are two "
            "people, use force=True.",
            other_id,
            samples,
        )
    if (
        not replace
        and person_id in index.owners
        and index.score_person(person_id, template, SAME_PERSON_RATE, 1).lead < 0
    ):
        raise FaceMismatchError(
            f"This face does not match the earlier samples of {index.names[person_id]}. If it "
            "really is them, use replace=True to drop those samples, or force=True to keep them.",
            person_id,
            samples,
        )


def _remove_contradicted_corrections(
    cache: IndexCache, person_id: int, samples: list[Sample]
) -> int:
    """The later action wins: enrolling a face cancels the corrections that reject that face."""
    gallery, model, correction_ids = cache.gallery, cache.embedder.file, []
    templates = [
        pool_samples(model, samples),
        *(pool_samples(model, [sample]) for sample in samples),
    ]
    for info in gallery.list_samples(person_id, is_them=False):
        record = read_sample_record(gallery, info.id)
        if record and model.digest in record.sample.embeddings:
            correction = pool_samples(model, [record.sample])
            if any(
                float(correction.vector @ template.vector)
                >= cache.impostors.compute_threshold(CONTRADICTION_RATE, 1, correction, template)
                for template in templates
            ):
                correction_ids.append(info.id)
    return delete_samples(gallery, correction_ids)


def _get_batch_time(gallery: Gallery, person_id: int) -> str:
    """After all of the person's samples, even if the system clock has gone back."""
    times = [datetime.fromisoformat(sample.added) for sample in gallery.list_samples(person_id)]
    return encode_time(max([datetime.now(UTC), *(time + MIN_BATCH_INTERVAL for time in times)]))


def describe_enrollment(cache: IndexCache, person: PersonReference) -> Enrollment:
    """The person as they are now, with nothing added."""
    enrolled = cache.gallery.get_person(person)
    return Enrollment(
        enrolled.name,
        0,
        enrolled.samples,
        person_id=enrolled.id,
        person_uid=enrolled.uid,
        state=assess_enrollment(cache.gallery, enrolled.id, cache.embedder.file),
    )


def enroll_samples(
    cache: IndexCache,
    person: PersonReference,
    samples: list[Sample],
    *,
    force: bool = False,
    replace: bool = False,
    prune: bool = True,
) -> Enrollment:
    """One transaction. Call `fill_vectors` first: the checks see only embedded people."""
    gallery, model = cache.gallery, cache.embedder.file
    template = pool_samples(model, samples)
    cache.get_index()  # The first load is slow, so it precedes the write lock.
    with gallery.write_transaction():
        if not force:
            _check_conflicts(cache, gallery.find_person_id(person) or 0, samples, template, replace)
        person_id = gallery.get_or_create_person(person)
        register_embedder(gallery, model)
        removed_count = _remove_contradicted_corrections(cache, person_id, samples)
        added = _get_batch_time(gallery, person_id)
        batch = [dataclasses.replace(sample, added=added) for sample in samples]
        sample_ids = (gallery.replace_samples if replace else gallery.add_samples)(person_id, batch)
        pruned_count = prune_samples(gallery, person_id, model) if prune and sample_ids else 0
        return dataclasses.replace(
            describe_enrollment(cache, person_id),
            added=len(sample_ids),
            sample_ids=sample_ids,
            removed_correction_count=removed_count,
            pruned_sample_count=pruned_count,
        )
