"""Whether a person's enrollment is good enough to recognize them, and what to add if it is not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..gallery.records import Person, PersonReference
from ..gallery.sample_vectors import SampleVectors, read_sample_vectors
from ..gallery.store import Gallery
from ..vision.model_file import ModelFile

MIN_SAMPLE_COUNT = 3
MIN_MEAN_QUALITY = 0.6
"""The lower bound on the mean quality of a person's best `MIN_SAMPLE_COUNT` samples."""
MAX_MEAN_COSINE = 0.95
"""Above this mean cosine between them, a person's samples are near duplicates."""
ADVICE_BY_WEAKNESS = {
    "few_samples": f"Add more samples: there are fewer than {MIN_SAMPLE_COUNT}.",
    "low_quality": "Add close, sharp, well-lit samples: the present ones show too little detail.",
    "similar_poses": "Add other poses and expressions: the samples are nearly identical.",
}
CAMERA_ADVICE = "Samples from the camera that will recognize them help the most."


@dataclass(frozen=True)
class EnrollmentState:
    status: Literal["good", "weak", "expired"] = "good"
    """`expired` means that their consent has ended, so they are not recognized."""
    weaknesses: tuple[str, ...] = ()
    """Keys of `ADVICE_BY_WEAKNESS`."""
    advice: tuple[str, ...] = ()


def _find_vector_weaknesses(samples: SampleVectors) -> dict[int, dict[str, bool]]:
    weaknesses = {}
    for batch in samples.iterate_batches():
        count = batch.qualities.shape[1]
        batch.qualities.sort()
        qualities = batch.qualities[:, -MIN_SAMPLE_COUNT:].mean(1)
        # The squared length of a sum of unit vectors is their count plus all pairwise cosines.
        cosines = ((batch.vectors.sum(1) ** 2).sum(1) - count) / max(count * (count - 1), 1)
        columns = batch.person_ids.tolist(), qualities.tolist(), cosines.tolist()
        for person_id, quality, cosine in zip(*columns, strict=True):
            weaknesses[person_id] = {
                "low_quality": quality < MIN_MEAN_QUALITY,
                "similar_poses": cosine > MAX_MEAN_COSINE,
            }
    return weaknesses


def compute_states(people: Sequence[Person], samples: SampleVectors) -> list[EnrollmentState]:
    """A person without vectors is assessed by their sample count alone."""
    vector_weaknesses, states = _find_vector_weaknesses(samples), []
    for person in people:
        flags = {"few_samples": person.samples < MIN_SAMPLE_COUNT}
        flags |= vector_weaknesses.get(person.id, {})
        weaknesses = tuple(name for name, is_present in flags.items() if is_present)
        if person.is_consent_expired:
            advice = (
                f"Their consent ended on {person.consent_expiry}, so they are not recognized.",
                "They are due to be forgotten, unless they renew it.",
            )
            states.append(EnrollmentState("expired", weaknesses, advice))
        elif weaknesses:
            sentences = (*(ADVICE_BY_WEAKNESS[name] for name in weaknesses), CAMERA_ADVICE)
            states.append(EnrollmentState("weak", weaknesses, sentences))
        else:
            states.append(EnrollmentState())
    return states


def assess_enrollments(
    gallery: Gallery, people: Sequence[Person], model: ModelFile | None = None
) -> list[EnrollmentState]:
    """The state of each of `people`, from stored vectors: those of `model` if it has them all."""
    person_ids = [person.id for person in people]
    return compute_states(people, read_sample_vectors(gallery, person_ids, model))


def assess_enrollment(
    gallery: Gallery, person: PersonReference, model: ModelFile | None = None
) -> EnrollmentState:
    return assess_enrollments(gallery, [gallery.get_person(person)], model)[0]
