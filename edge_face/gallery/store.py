"""The gallery: the changes that a user makes to people and their samples."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from ..errors import PersonError
from ..paths import resolve_gallery_path
from .erasure import erase_person
from .identity import read_person_record, write_person_record
from .merge import MergeReport, apply_link
from .names import normalize_name
from .people import GalleryReader, is_uid
from .records import (
    Erasure,
    Link,
    Person,
    PersonRecord,
    PersonReference,
    Sample,
    generate_uid,
    increment_version,
)
from .samples import delete_redundant_samples, delete_samples, insert_embeddings, insert_sample

MAX_CONSENT_NOTE_LENGTH = 1000


class Gallery(GalleryReader):
    """A `person` parameter takes a name, a uid or an integer id."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, read_only: bool = False
    ) -> None:
        super().__init__(resolve_gallery_path(path), read_only=read_only)

    def create_person(self, name: str) -> int:
        """A new person without samples, even if the name is in use. Returns their id."""
        record = PersonRecord(generate_uid(), normalize_name(name), increment_version())
        return write_person_record(self, record)

    def get_or_create_person(self, person: PersonReference) -> int:
        """An unknown name creates a person; an unknown id is an error."""
        with self.write_transaction():
            if isinstance(person, int) or is_uid(person):
                return self.get_person_id(person)
            return self.find_person_id(person) or self.create_person(person)

    def add_samples(self, person: PersonReference, samples: Iterable[Sample]) -> list[int]:
        """Atomically add the crops that the person does not have yet. Returns the new ids.

        A sample replaces a correction with the same crop, and the reverse: the later action wins.
        """
        query = "select id from samples where person_id = ? and digest = ? and is_them = ?"
        sample_ids = []
        with self.write_transaction():
            person_id = self.get_or_create_person(person)
            for sample in samples:
                key = person_id, sample.digest
                if contradicted_ids := self.fetch_column(query, *key, not sample.is_them):
                    delete_samples(self, contradicted_ids)
                if existing_id := self.fetch_value(query, *key, sample.is_them):
                    insert_embeddings(self, existing_id, sample)
                else:
                    sample_ids.append(insert_sample(self, person_id, sample))
        return sample_ids

    def replace_samples(self, person: PersonReference, samples: list[Sample]) -> list[int]:
        """Atomically replace a person's samples. Their id, visits and corrections stay."""
        with self.write_transaction():
            person_id = self.get_or_create_person(person)
            delete_samples(self, [sample.id for sample in self.list_samples(person_id)])
            return self.add_samples(person_id, samples)

    def remove_sample(self, sample: int | str, *, allow_last: bool = False) -> None:
        """Remove a sample or a correction, by id or uid."""
        with self.write_transaction():
            info = self.get_sample(sample)
            owner = self.get_person(info.person_id)
            if info.is_them and owner.samples == 1 and not allow_last:
                raise PersonError(f"That is the only sample of {owner.name}. Forget them instead.")
            delete_samples(self, [info.id])

    def rename(self, old: PersonReference, new: str) -> None:
        new = normalize_name(new)
        with self.write_transaction():
            person_id = self.get_person_id(old)
            self._reject_taken_name(new, person_id)
            record = read_person_record(self, person_id)
            record = replace(record, name=new, name_version=increment_version(record.name_version))
            write_person_record(self, record, person_id)

    def set_consent(self, person: PersonReference, note: str | None, expiry: date | None) -> None:
        """Set both values. After the day `expiry`, the person is not recognized."""
        if note and (len(note) > MAX_CONSENT_NOTE_LENGTH or not note.isprintable()):
            raise PersonError(
                f"A consent note is one line of at most {MAX_CONSENT_NOTE_LENGTH} characters."
            )
        with self.write_transaction():
            person_id = self.get_person_id(person)
            record = read_person_record(self, person_id)
            record = replace(
                record,
                consent_note=note or None,
                consent_expiry=expiry.isoformat()[:10] if expiry else None,
                consent_version=increment_version(record.consent_version),
            )
            write_person_record(self, record, person_id)

    def merge(self, source: PersonReference, target: PersonReference) -> Person:
        """Move the samples and visits of `source` to `target`, who keeps their name and id."""
        with self.write_transaction():
            source_id, target_id = self.get_person_id(source), self.get_person_id(target)
            source_record = read_person_record(self, source_id)
            target_record = read_person_record(self, target_id)
            if source_id == target_id:
                raise PersonError(f"The source and the target are both {target_record.name}.")
            version = increment_version(source_record.name_version, target_record.name_version)
            write_person_record(self, replace(target_record, name_version=version), target_id)
            apply_link(self, Link(source_record.uid, target_record.uid), MergeReport())
            delete_redundant_samples(self, target_id)
            return self.get_person(target_id)

    def forget(self, name: PersonReference) -> Erasure:
        """Remove a person and every stored face of theirs, and leave none of their bytes."""
        with self.write_transaction():
            erasure = erase_person(self, self.get_person_id(name))
        self.vacuum_if_requested()
        return erasure
