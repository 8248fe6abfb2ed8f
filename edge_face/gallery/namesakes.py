"""People who share a name after a merge: one person if their faces match, and otherwise two."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations

from ..vision.faces import describe_crop
from ..vision.model_file import DEFAULT_EMBEDDER, read_model
from ..vision.tflite import TfliteModel
from .codec import decode_crop, encode_vector
from .embedder import pool_samples
from .records import Embedding, Person, Sample
from .samples import read_sample_record
from .store import Gallery
from .thresholds import read_impostors

JOIN_FALSE_POSITIVE_RATE = 1e-4
"""How often two different people with one name are joined."""


def describe_namesakes(people: list[Person]) -> str:
    return (
        f"{len(people)} people are named {people[0].name}: "
        f"{', '.join(person.uid for person in people)}. Rename one (edge-face rename ID NEW) or, "
        "if they are the same person, merge them (edge-face merge ID ID)."
    )


def _read_samples(gallery: Gallery, person: Person) -> list[Sample]:
    records = (read_sample_record(gallery, info.id) for info in gallery.list_samples(person.id))
    return [record.sample for record in records if record]


def _embed_sample(embedder: TfliteModel, sample: Sample) -> Sample:
    if embedder.file.digest in sample.embeddings:
        return sample
    vector, quality = describe_crop(embedder, decode_crop(sample.crop))
    embedding = Embedding(encode_vector(vector), quality.score)
    return replace(sample, embeddings={embedder.file.digest: embedding})


def _is_same_person(
    first: list[Sample], second: list[Sample], get_embedder: Callable[[], TfliteModel]
) -> bool:
    if not first or not second:
        return False
    if {sample.digest for sample in first} == {sample.digest for sample in second}:
        return True
    embedder = get_embedder()
    templates = [
        pool_samples(embedder.file, [_embed_sample(embedder, sample) for sample in samples])
        for samples in (first, second)
    ]
    threshold = read_impostors(embedder.info.impostors).compute_threshold(
        JOIN_FALSE_POSITIVE_RATE, 1, *templates
    )
    return float(templates[0].vector @ templates[1].vector) >= threshold


def join_namesakes(gallery: Gallery, embedder: TfliteModel | None = None) -> list[str]:
    """Merge the people who have one name and one face, and return their names.

    They were enrolled on two devices; left apart, each would make the other's match ambiguous.
    Call this after all of a replica's changes are applied, because a link is permanent. Without
    `embedder`, the default model is loaded if it is needed.
    """
    get_embedder = cache(lambda: embedder or TfliteModel(read_model(DEFAULT_EMBEDDER, "embedder")))
    joined_names = []
    for people in gallery.list_namesakes():
        samples = {person.id: _read_samples(gallery, person) for person in people}
        for target, source in combinations(people, 2):
            if gallery.find_person_id(source.id) != gallery.find_person_id(
                target.id
            ) and _is_same_person(samples[target.id], samples[source.id], get_embedder):
                joined_names.append(gallery.merge(source.id, target.id).name)
    return joined_names
