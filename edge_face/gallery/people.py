"""Looking up people and their samples."""

import re
from datetime import date

from ..errors import AmbiguousNameError, PersonError, PersonNotFoundError, SampleNotFoundError
from .database import GalleryFile
from .identity import find_person_by_id, find_person_by_uid
from .names import make_name_key, make_search_key, normalize_name
from .records import Person, PersonReference, SampleInfo

_UID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_uid(reference: PersonReference) -> bool:
    return isinstance(reference, str) and bool(_UID_PATTERN.fullmatch(reference.strip().lower()))


class GalleryReader(GalleryFile):
    def _select_people(self, clauses: str, *values: object) -> list[Person]:
        query = f"""select name,
                           (select count(*) from samples where person_id = people.id and is_them),
                           id, uid, entity_key, consent_note, consent_expiry
                    from people {clauses}"""
        return [
            Person(*row[:6], row[6] and date.fromisoformat(row[6]))  # type: ignore[call-arg]
            for row in self.fetch_rows(query, *values)
        ]

    def people(self) -> list[Person]:
        """Everyone, sorted by name."""
        return self.list_people()

    def list_people(self, search: str = "", limit: int = -1, offset: int = 0) -> list[Person]:
        """The people whose names contain `search`, ignoring case and accents."""
        clauses = "where instr(search_key, ?) order by key, id limit ? offset ?"
        return self._select_people(clauses, make_search_key(search), limit, offset)

    def count_people(self, search: str = "") -> int:
        query = "select count(*) from people where instr(search_key, ?)"
        return int(self.fetch_value(query, make_search_key(search)))

    def list_namesakes(self) -> list[list[Person]]:
        """Each group of people who share a name, as a merge of two galleries can cause."""
        with self.read_transaction():
            keys = self.fetch_column("select key from people group by key having count(*) > 1")
            return [self._select_people("where key = ? order by id", key) for key in keys]

    def get_revision(self) -> int:
        """An opaque number that changes whenever people, samples or vectors do."""
        return int(self.fetch_value("select nonce from revisions order by number desc limit 1"))

    def find_person_id(self, person: PersonReference) -> int | None:
        """Raises `AmbiguousNameError` for a name that several people share."""
        if isinstance(person, int):
            return find_person_by_id(self, person)
        if is_uid(person) and (person_id := find_person_by_uid(self, person.strip().lower())):
            return person_id
        name = normalize_name(person)
        rows = self.fetch_rows("select id, uid from people where key = ?", make_name_key(name))
        if len(rows) > 1:
            raise AmbiguousNameError.from_uids(name, [uid for _, uid in rows])
        return int(rows[0][0]) if rows else None

    def get_person_id(self, person: PersonReference) -> int:
        if (person_id := self.find_person_id(person)) is None:
            if isinstance(person, int) or is_uid(person):
                raise PersonNotFoundError(f"No person in the gallery has the id {person}.")
            raise PersonNotFoundError(
                f"Nobody is enrolled as {normalize_name(person)}. See `edge-face people`."
            )
        return person_id

    def get_person(self, person: PersonReference) -> Person:
        with self.read_transaction():
            return self._select_people("where id = ?", self.get_person_id(person))[0]

    def _select_samples(self, condition: str, *values: object) -> list[SampleInfo]:
        query = f"""select id, uid, person_id, added, quality, is_them from samples
                    where {condition} order by added, id"""
        return [
            SampleInfo(sample_id, uid, person_id, added, quality, bool(is_them))
            for sample_id, uid, person_id, added, quality, is_them in self.fetch_rows(
                query, *values
            )
        ]

    def list_samples(self, person: PersonReference, *, is_them: bool = True) -> list[SampleInfo]:
        """Oldest first. With `is_them=False`, the person's corrections."""
        condition = "person_id = ? and is_them = ?"
        return self._select_samples(condition, self.get_person_id(person), is_them)

    def get_sample(self, sample: int | str) -> SampleInfo:
        """By id or uid."""
        column = "id" if isinstance(sample, int) else "uid"
        if not (samples := self._select_samples(f"{column} = ?", str(sample))):
            raise SampleNotFoundError(f"No sample in the gallery has the id {sample}.")
        return samples[0]

    def get_sample_crop(self, sample: int | str) -> bytes:
        with self.read_transaction():
            query = "select cast(crop as blob) from samples where id = ?"
            return bytes(self.fetch_value(query, self.get_sample(sample).id))

    def list_sample_crops(self, limit: int) -> list[tuple[bytes, int]]:
        """Crops with the ids of their people."""
        return self.fetch_rows("select crop, person_id from samples where is_them limit ?", limit)

    def _reject_taken_name(self, name: str, person_id: int) -> None:
        query = "select id from people where key = ?"
        owner_ids = self.fetch_column(query, make_name_key(name))
        if owner_ids and person_id not in owner_ids:
            raise PersonError(
                f"Someone else is enrolled as {name}. Choose another name or, if they are the "
                "same person, merge them."
            )
