"""The problems of a whole gallery's enrollments, each with the command that fixes it."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..gallery.names import make_name_key
from ..gallery.records import Person
from ..gallery.sample_vectors import SampleVectors, read_sample_vectors
from ..gallery.store import Gallery
from ..text import format_count
from ..vision.model_file import ModelFile
from .identity_checks import find_mixed_faces, find_similar_pairs
from .state import compute_states

FindingKind: TypeAlias = Literal[
    "expired_consent", "mixed_faces", "duplicate_person", "look_alikes", "weak_enrollment"
]
MAX_FINDINGS_PER_KIND = 20
MAX_SIMILAR_PAIRS = 1000


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    is_error: bool
    """False for a warning: recognition is less reliable, and the gallery is not wrong."""
    message: str
    command: str
    """The shell command that fixes it."""
    person_ids: tuple[int, ...]
    sample_ids: tuple[int, ...] = ()
    """For `mixed_faces`, the samples that `command` removes."""


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    """Errors first. At most `MAX_FINDINGS_PER_KIND` of each kind."""
    counts: dict[str, int]
    """By kind, including the findings that are not listed."""


class _Auditor:
    def __init__(self, people: list[Person], samples: SampleVectors) -> None:
        self._samples = samples
        self._people = {person.id: person for person in people}
        self._name_counts = Counter(make_name_key(person.name) for person in people)

    def _quote_person(self, person: Person) -> str:
        """The person as a command's argument: by uid if the name is shared or like an option."""
        is_usable = self._name_counts[make_name_key(person.name)] == 1 and person.name[0] != "-"
        return shlex.quote(person.name) if is_usable else person.uid

    def check_states(self) -> Iterator[Finding]:
        people = list(self._people.values())
        for person, state in zip(people, compute_states(people, self._samples), strict=True):
            advice = " ".join(state.advice)
            if state.status == "expired":
                command = f"edge-face forget {self._quote_person(person)}"
                message = f"{person.name} has no consent. {advice}"
                yield Finding("expired_consent", True, message, command, (person.id,))
            elif state.status == "weak":
                command = f"edge-face enroll {self._quote_person(person)}"
                message = f"The enrollment of {person.name} is weak. {advice}"
                yield Finding("weak_enrollment", False, message, command, (person.id,))

    def check_mixed_faces(self) -> Iterator[Finding]:
        for person_id, sample_ids in find_mixed_faces(self._samples):
            person = self._people[person_id]
            message = (
                f"The samples of {person.name} show two different faces: "
                f"{format_count(len(sample_ids), 'sample')} of {person.samples} and the rest do "
                "not match. Remove those that show someone else or, if their appearance has "
                "changed, replace the enrollment."
            )
            options = " ".join(f"--remove {sample_id}" for sample_id in sample_ids)
            command = f"edge-face samples {self._quote_person(person)} {options}"
            yield Finding("mixed_faces", True, message, command, (person_id,), tuple(sample_ids))

    def check_pairs(self) -> Iterator[Finding]:
        for pair in find_similar_pairs(self._samples, MAX_SIMILAR_PAIRS):
            first, second = self._people[pair.first_id], self._people[pair.second_id]
            names, person_ids = f"{first.name} and {second.name}", (first.id, second.id)
            target, source = self._quote_person(first), self._quote_person(second)
            if pair.is_duplicate:
                message = (
                    f"{names} have the same face (score {pair.score:.2f}), so it may get neither "
                    "name. Merge them, unless they are identical twins."
                )
                command = f"edge-face merge {source} {target}"
                yield Finding("duplicate_person", True, message, command, person_ids)
            else:
                message = (
                    f"{names} are hard to tell apart (score {pair.score:.2f}). Add samples of "
                    "both from the camera that will recognize them, or merge them if they are "
                    "one person."
                )
                command = f"edge-face enroll {target} && edge-face enroll {source}"
                yield Finding("look_alikes", False, message, command, person_ids)


def audit_gallery(gallery: Gallery, model: ModelFile | None = None) -> Audit:
    """It only reads, and uses stored vectors: those of `model` if it has them all."""
    with gallery.read_transaction():
        auditor = _Auditor(gallery.people(), read_sample_vectors(gallery, None, model))
    findings, counts = [], Counter[str]()
    for check in auditor.check_mixed_faces, auditor.check_pairs, auditor.check_states:
        for finding in check():
            counts[finding.kind] += 1
            if counts[finding.kind] <= MAX_FINDINGS_PER_KIND:
                findings.append(finding)
    return Audit(sorted(findings, key=lambda finding: not finding.is_error), dict(counts))
