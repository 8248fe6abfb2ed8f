"""Identification in households of five, under each hard condition."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...arrays import Array
from ...gallery.thresholds import HOUSEHOLD_SIZE, Impostors
from ...vision.faces import FacePipeline
from ..data.conditions import CONDITIONS
from .naming import ENROLLED_PHOTO_COUNT, NamingScores, score_naming, select_people
from .subjects import Subjects, read_subjects

PERSON_COUNT, PHOTO_COUNT = 200, 6


def split_households(people: list[list[int]]) -> list[list[list[int]]]:
    size = min(HOUSEHOLD_SIZE, max(1, len(people) // 2))
    return [people[start : start + size] for start in range(0, len(people), size)]


def _summarize(
    is_found: Array, from_clean: NamingScores, from_degraded: NamingScores
) -> dict[str, float]:
    return {
        "faces_found": float(is_found.mean()),
        "named_right": from_clean.named_right,
        "strangers_named": from_clean.strangers_named,
        "strangers_named_if_enrolled_so": from_degraded.strangers_named,
    }


def score_households(
    clean: Subjects,
    degraded: Subjects,
    person: Array,
    people: list[list[int]],
    impostors: Impostors,
) -> dict[str, float]:
    """Degraded probes against clean enrollments, and against degraded ones."""
    rows = np.concatenate(people)
    from_clean, from_degraded = (
        score_naming(references, degraded, person, split_households(people), impostors, rows)
        for references in (clean, degraded)
    )
    return _summarize(degraded.is_found[rows], from_clean, from_degraded)


def score_conditions(
    pipeline: FacePipeline,
    files: list[str],
    person: Array,
    impostors: Impostors,
    names: Sequence[str] = tuple(CONDITIONS),
) -> Iterator[dict[str, Any]]:
    """Each condition is applied to the original photo, in which the face is then detected again."""
    people = select_people(person, ENROLLED_PHOTO_COUNT + 1, PERSON_COUNT)
    if not (people := [rows[:PHOTO_COUNT] for rows in people]):
        return
    rows = np.concatenate(people)
    clean = read_subjects(pipeline, files, rows)
    for name in names:

        def degrade(row: int, image: Array, name: str = name) -> Array:
            return CONDITIONS[name](image, clean.landmarks[row], np.random.default_rng(row))[0]

        rows = rows[clean.is_found[rows]]
        degraded = clean if name == "clean" else read_subjects(pipeline, files, rows, degrade)
        yield {"condition": name, **score_households(clean, degraded, person, people, impostors)}


def score_probes(
    pipeline: FacePipeline,
    files: list[str],
    person: Array,
    is_probe: Array,
    impostors: Impostors,
) -> dict[str, float]:
    """For photos taken in a real condition: those of `is_probe`, against the others."""
    subjects, probe_rows = (
        read_subjects(pipeline, files, range(len(files))),
        np.flatnonzero(is_probe),
    )
    across, within = [], []
    for rows in map(np.array, select_people(person, 1, len(files))):
        references, probes = rows[~is_probe[rows]].tolist(), rows[is_probe[rows]].tolist()
        if references and probes:
            across.append(np.resize(references, ENROLLED_PHOTO_COUNT).tolist() + probes)
        if probes:
            within.append(probes)
    from_references, from_probes = (
        score_naming(subjects, subjects, person, split_households(people), impostors, probe_rows)
        for people in (across, within)
    )
    return _summarize(subjects.is_found[probe_rows], from_references, from_probes)
