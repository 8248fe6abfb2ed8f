"""Whether the warning about a weak enrollment predicts failures, and added samples count."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...arrays import Array
from ...enrollment.sample_selection import MAX_SAMPLES, MIN_ENROLLMENT_QUALITY
from ...enrollment.state import compute_states
from ...gallery.codec import quantize_vectors
from ...gallery.matching import Index
from ...gallery.records import Person
from ...gallery.sample_vectors import SampleVectors
from ...gallery.thresholds import FALSE_NAME_RATE, Impostors
from ...vision.faces import FacePipeline
from ..data.conditions import CONDITIONS
from .conditions import PERSON_COUNT, split_households
from .naming import select_people
from .subjects import Subjects, read_subjects

ENROLLMENT_SIZES, PROBE_COUNT = (1, 2, 3, 5), 3
NEW_SAMPLE_COUNT, MAX_NEW_PROBE_COUNT = 3, 10
SMALL_PHOTO_SIZE = 70
STRANGERS_PER_HOUSEHOLD = 200


class Batch(NamedTuple):
    subjects: Subjects
    rows: list[int]


class Trial(NamedTuple):
    """One person's enrollment, oldest batch first, and the photos that should get their name."""

    batches: list[Batch]
    probes: Batch


class Outcome(NamedTuple):
    is_weak: bool
    probe_count: int
    named_count: int


def _build_samples(trials: list[Trial], impostors: Impostors) -> tuple[SampleVectors, Array]:
    """The samples that `enroll` would accept, and the number of each one's batch."""
    rows = [
        (owner, number, subjects.vectors[row], subjects.lightings[row], subjects.qualities[row])
        for owner, trial in enumerate(trials)
        for number, (subjects, batch_rows) in enumerate(trial.batches)
        for row in batch_rows
    ]
    columns = list(map(np.array, zip(*rows, strict=True)))
    is_accepted = columns[-1] >= MIN_ENROLLMENT_QUALITY
    owners, numbers, vectors, lightings, qualities = (column[is_accepted] for column in columns)
    stored = quantize_vectors(vectors), quantize_vectors(lightings), qualities
    return SampleVectors(impostors, owners, np.arange(len(owners)), *stored), numbers


def _identify(index: Index, probes: Batch) -> list[int | None]:
    rows = [row for row in probes.rows if probes.subjects.is_found[row]]
    return [index.match(probes.subjects.get_template(row), FALSE_NAME_RATE).person for row in rows]


def run_trials(trials: list[Trial], impostors: Impostors) -> tuple[list[Outcome], float]:
    """Each enrolled person's outcome in a household of five; the fraction of strangers named."""
    outcomes, stranger_results = [], []
    for household in split_households([[number] for number in range(len(trials))]):
        members = [trials[number] for (number,) in household]
        samples, times = _build_samples(members, impostors)
        owners, counts = (
            part.tolist() for part in np.unique(samples.person_ids, return_counts=True)
        )
        people = [Person("", count, owner) for owner, count in zip(owners, counts, strict=True)]
        columns = samples.person_ids, samples.vectors, samples.lightings, samples.qualities, times
        index = Index(impostors, dict.fromkeys(owners, ""), *columns)
        for owner, state in zip(owners, compute_states(people, samples), strict=True):
            probes = members[owner].probes
            named_count = _identify(index, probes).count(owner)
            outcomes.append(Outcome(state.status == "weak", len(probes.rows), named_count))
        rows = [row for i, t in enumerate(trials) if [i] not in household for row in t.probes.rows]
        strangers = Batch(members[0].probes.subjects, rows[:STRANGERS_PER_HOUSEHOLD])
        stranger_results += [person is not None for person in _identify(index, strangers)]
    return outcomes, sum(stranger_results) / max(len(stranger_results), 1)


def _summarize(case: str, outcomes: list[Outcome], strangers_named: float | None) -> dict[str, Any]:
    probe_count = sum(outcome.probe_count for outcome in outcomes)
    return {
        "case": case,
        "enrollments": len(outcomes),
        "warned": sum(outcome.is_weak for outcome in outcomes),
        "probes": probe_count,
        "named_right": sum(outcome.named_count for outcome in outcomes) / max(probe_count, 1),
        "strangers_named": strangers_named,
    }


def score_warning(
    versions: dict[str, Subjects], people: list[list[int]], impostors: Impostors
) -> Iterator[dict[str, Any]]:
    """Each size of enrollment from each version of the photos. The probes are always clean."""
    by_warning = defaultdict(list)
    for name, subjects in versions.items():
        for size in ENROLLMENT_SIZES:
            trials = [
                Trial([Batch(subjects, rows[:size])], Batch(versions["clean"], rows[-PROBE_COUNT:]))
                for rows in people
            ]
            outcomes, strangers_named = run_trials(trials, impostors)
            for outcome in outcomes:
                by_warning[outcome.is_weak].append(outcome)
            yield _summarize(f"{size} {name}", outcomes, strangers_named)
    yield _summarize("all with the warning", by_warning[True], None)
    yield _summarize("all without the warning", by_warning[False], None)


def score_added_samples(
    name: str, clean: Subjects, changed: Subjects, people: list[list[int]], impostors: Impostors
) -> Iterator[dict[str, Any]]:
    """The old samples are clean. The new samples and the probes show the `changed` appearance."""
    cases = defaultdict(list)
    for rows in people:
        old = Batch(clean, rows[:MAX_SAMPLES])
        new = Batch(changed, rows[MAX_SAMPLES:][:NEW_SAMPLE_COUNT])
        probes = Batch(changed, rows[MAX_SAMPLES + NEW_SAMPLE_COUNT :])
        for case, batches in ("12 old", [old]), ("12 old, 3 new", [old, new]), ("3 new", [new]):
            cases[case].append(Trial(batches, probes))
    for case, trials in cases.items():
        yield _summarize(f"{name}: {case}", *run_trials(trials, impostors))


def score_enrollments(
    pipeline: FacePipeline, files: list[str], person: Array, impostors: Impostors
) -> Iterator[dict[str, Any]]:
    photo_count, batch_rows = max(ENROLLMENT_SIZES) + PROBE_COUNT, MAX_SAMPLES + NEW_SAMPLE_COUNT
    people = [rows[:photo_count] for rows in select_people(person, photo_count, PERSON_COUNT)]
    frequent_people = [
        rows[: batch_rows + MAX_NEW_PROBE_COUNT]
        for rows in select_people(person, batch_rows + 1, PERSON_COUNT)
    ]
    all_rows = {row for rows in people + frequent_people for row in rows}
    clean = read_subjects(pipeline, files, sorted(all_rows))

    def read_version(rows: list[int], degrade: Callable[[int, Array], Array]) -> Subjects:
        return read_subjects(pipeline, files, [row for row in rows if clean.is_found[row]], degrade)

    def make_degrader(name: str) -> Callable[[int, Array], Array]:
        draw = CONDITIONS[name]
        return lambda row, image: draw(image, clean.landmarks[row], np.random.default_rng(row))[0]

    def shrink_photo(_: int, image: Array) -> Array:
        scale = SMALL_PHOTO_SIZE / max(image.shape)
        return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    if enrolled_rows := [row for rows in people for row in rows[:-PROBE_COUNT]]:
        versions = {"clean": clean, "small": read_version(enrolled_rows, shrink_photo)}
        versions["night"] = read_version(enrolled_rows, make_degrader("night"))
        yield from score_warning(versions, people, impostors)
    if new_rows := [row for rows in frequent_people for row in rows[MAX_SAMPLES:]]:
        for name in "glasses", "sunglasses":
            changed = read_version(new_rows, make_degrader(name))
            yield from score_added_samples(name, clean, changed, frequent_people, impostors)
        # The extreme of a change: the new samples and the probes show another person altogether.
        old_count = len(frequent_people) // 2
        pairs = zip(frequent_people[:old_count], frequent_people[old_count:], strict=False)
        mixed_people = [old[:MAX_SAMPLES] + new for old, new in pairs]
        yield from score_added_samples("another face", clean, clean, mixed_people, impostors)
