"""Queries on the visit log. Only `delete_visits` writes, so they work on a read-only disk."""

import json
from collections.abc import Iterable
from typing import Any

from ..arrays import Array, l2_normalize
from ..errors import VisitNotFoundError
from ..vision.model_file import ModelFile
from .advice import get_advice
from .codec import decode_vectors, encode_time, format_local_time
from .erasure import delete_visits
from .identity import IN_JSON_LIST
from .retention import get_retention_start
from .store import Gallery
from .visit_records import EVENT_FIELDS, Visit, VisitFilter, VisitImage, VisitReference

ALL_VISITS = VisitFilter()
_SELECT_VISITS = """
    select visits.id, visits.uid, camera, started, ended, outcome, person_id, people.uid,
           people.name, nearest_person_id, nearest.name, score, threshold, reason, is_live,
           is_edited, is_dismissed, group_id, quality
    from visits left join people on people.id = person_id
    left join people nearest on nearest.id = nearest_person_id
    left join visit_images on visit_id = visits.id"""
# Events from before a visit was recognized have no name, unless a user named the visit.
EVENT_IS_NAMED = "(person_id not null and (is_edited or event in ('recognized', 'left')))"
EVENT_REASON = f"iif({EVENT_IS_NAMED}, null, iif(is_edited, visits.reason, events.reason))"


def _to_bool(value: int | None) -> bool | None:
    return None if value is None else bool(value)


class VisitLog:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery

    def _build_condition(
        self, selection: VisitFilter, time_column: str = "started"
    ) -> tuple[str, list[Any]]:
        person = selection.person
        terms = {
            "max(started, log_time) >= ?": get_retention_start(self.gallery),
            "person_id = ?": None if person is None else self.gallery.get_person_id(person),
            "camera = ?": selection.camera,
            f"{time_column} >= ?": selection.since and encode_time(selection.since),
            f"{time_column} < ?": selection.until and encode_time(selection.until),
            "(person_id not null) = ?": selection.is_named,
            "is_dismissed = ?": selection.is_dismissed,
            "(visits.id in (select visit_id from visit_images)) = ?": selection.has_image,
        }
        for column, values in ("outcome", selection.outcomes), ("visits.id", selection.ids):
            terms[f"{column} {IN_JSON_LIST}"] = None if values is None else json.dumps(values)
        terms = {term: value for term, value in terms.items() if value is not None}
        return " and ".join(terms), list(terms.values())

    def _select_visits(self, clauses: str, *values: Any) -> list[Visit]:
        rows = self.gallery.fetch_rows(f"{_SELECT_VISITS} where {clauses}", *values)
        return [Visit._make((*row[:14], *map(_to_bool, row[14:17]), *row[17:])) for row in rows]

    def list_visits(
        self,
        selection: VisitFilter = ALL_VISITS,
        *,
        limit: int = -1,
        before: tuple[str, int] | None = None,
    ) -> list[Visit]:
        """Newest first. For the next page, pass the last visit's `(started, id)` as `before`."""
        condition, values = self._build_condition(selection)
        if before:
            condition += " and (started, visits.id) < (?, ?)"
            values += before
        order = "order by started desc, visits.id desc limit ?"
        return self._select_visits(f"{condition} {order}", *values, limit)

    def count_visits(self, selection: VisitFilter = ALL_VISITS) -> int:
        condition, values = self._build_condition(selection)
        query = f"select count(*) from visits where {condition}"
        return int(self.gallery.fetch_value(query, *values))

    def list_presence(self, selection: VisitFilter = ALL_VISITS) -> list[tuple[int, str, str]]:
        """The `person_id`, `started` and `ended` of each named visit, oldest first."""
        condition, values = self._build_condition(selection)
        query = f"""select person_id, started, ended from visits
                    where +person_id not null and {condition} order by started"""
        return self.gallery.fetch_rows(query, *values)

    def list_cameras(self) -> list[str]:
        return self.gallery.fetch_column("select distinct camera from visits order by camera")

    def get_revision(self) -> str:
        """An opaque value that changes whenever people, samples or visits do."""
        query = "select seq from sqlite_sequence where name = 'changes'"
        return f"{self.gallery.get_revision()}.{self.gallery.fetch_value(query)}"

    def get_visits(self, visit_ids: Iterable[int]) -> list[Visit]:
        """Those of the visits that still exist."""
        return self._select_visits(f"visits.id {IN_JSON_LIST}", json.dumps(list(visit_ids)))

    def get_visit(self, visit: VisitReference) -> Visit:
        column = "id" if isinstance(visit, int) else "uid"
        if not (visits := self._select_visits(f"visits.{column} = ?", str(visit))):
            raise VisitNotFoundError(f"Visit {visit} is no longer in the log.")
        return visits[0]

    def get_image(self, visit: VisitReference) -> VisitImage:
        query = """select cast(crop as blob), quality, vector, digest
                   from visit_images join models on id = model_id where visit_id = ?"""
        if not (rows := self.gallery.fetch_rows(query, self.get_visit(visit).id)):
            raise VisitNotFoundError(f"The log holds no image of visit {visit}.")
        return VisitImage(*rows[0])

    def get_crop(self, visit: VisitReference) -> bytes:
        return self.get_image(visit).crop

    def read_vectors(self, model: ModelFile, visit_ids: Iterable[int]) -> dict[int, Array]:
        """Unit vectors by visit id, for the visits that have one from `model`."""
        rows = self.gallery.fetch_rows(
            f"""select visit_id, vector from visit_images join models on id = model_id
                where digest = ? and length(vector) = ? and visit_id {IN_JSON_LIST}""",
            model.digest,
            model.info.dimensions,
            json.dumps(list(visit_ids)),
        )
        vectors = l2_normalize(decode_vectors([row[1] for row in rows], model.info.dimensions))
        return {row[0]: vector for row, vector in zip(rows, vectors, strict=True)}

    def list_events(
        self, selection: VisitFilter = ALL_VISITS, *, explain: bool = False
    ) -> list[dict[str, Any]]:
        """Oldest first, in local time, with the keys `EVENT_FIELDS` and the current names.

        With `explain`, an event without a name also has the keys `EXPLANATION_FIELDS`.
        """
        condition, values = self._build_condition(selection, "time")
        query = f"""
            select event, time, frame, track, iif({EVENT_IS_NAMED}, people.name, null),
                   events.score, box, camera, visits.uid, events.threshold, events.is_live,
                   {EVENT_REASON}, nearest.name
            from events join visits on visits.id = visit_id
            left join people on people.id = person_id
            left join people nearest on nearest.id = nearest_person_id
            where {condition} {"" if selection.person is None else f"and {EVENT_IS_NAMED}"}
            order by events.id"""
        events = []
        for *row, nearest_name in self.gallery.fetch_rows(query, *values):
            events.append(event := dict(zip(EVENT_FIELDS, row, strict=True)))
            if explain and event["name"] is None:
                event.update(nearest_name=nearest_name, advice=get_advice(event["reason"]))
            event["time"], event["box"] = format_local_time(event["time"]), json.loads(event["box"])
            event["is_live"] = _to_bool(event["is_live"])
        return events

    def delete_visits(self, visit_ids: Iterable[int]) -> int:
        """Erase the visits with their events and images. Returns how many there were."""
        with self.gallery.write_transaction():
            if visit_count := delete_visits(self.gallery, visit_ids)[0]:
                self.gallery.request_vacuum()
        self.gallery.vacuum_if_requested()
        return visit_count
