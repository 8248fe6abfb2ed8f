"""Queries on the visits of every device. They only read, so a read-only role can run them."""

from typing import Any, Self

from ..errors import AmbiguousNameError, PersonNotFoundError, SettingsError, SyncError
from ..gallery.advice import get_advice
from ..gallery.codec import encode_time, format_local_time
from ..gallery.names import make_name_key, normalize_name
from ..gallery.people import is_uid
from ..gallery.records import Person, PersonReference
from ..gallery.retention import DEFAULT_KEEP_DAYS, SECONDS_PER_DAY
from ..gallery.visit_records import EVENT_FIELDS, VisitFilter
from ..gallery.visits import ALL_VISITS
from .schema import read_version
from .server import Server
from .upload import find_person_uid


class SiteLog:
    """The server's counterpart of `VisitLog`. A `Person.id` is valid only within this object."""

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        try:
            with self._server.use_connection() as connection:
                if not read_version(connection):
                    raise SyncError(f"No device has synchronized with {self._server.label} yet.")
                connection.execute("reset enable_seqscan")  # A report can cover most visits.
        except BaseException:
            self.close()
            raise
        self._people: dict[str, Person] | None = None

    def _fetch_rows(self, query: str, *values: Any) -> list[Any]:
        with self._server.use_connection() as connection:
            return connection.execute(query, values, binary=True).fetchall()

    def _get_people_by_uid(self) -> dict[str, Person]:
        if self._people is None:
            rows = self._fetch_rows(
                """select name,
                          (select count(*) from samples where person_uid = people.uid and is_them),
                          uid, consent_note, consent_expiry from people"""
            )
            rows.sort(key=lambda row: (make_name_key(row[0]), row[2]))
            self._people = {
                uid: Person(name, sample_count, index, uid, uid, *consent)
                for index, (name, sample_count, uid, *consent) in enumerate(rows, 1)
            }
        return self._people

    def people(self) -> list[Person]:
        """Everyone, sorted by name."""
        return list(self._get_people_by_uid().values())

    def get_person(self, person: PersonReference) -> Person:
        if isinstance(person, int):
            matches = [candidate for candidate in self.people() if candidate.id == person]
        elif is_uid(person):
            with self._server.use_connection() as connection:
                uid = find_person_uid(connection, person.strip().lower())
            matches = [candidate for candidate in self.people() if candidate.uid == uid]
        else:
            key = make_name_key(normalize_name(person))
            matches = [other for other in self.people() if make_name_key(other.name) == key]
        if not matches:
            raise PersonNotFoundError(f"Nobody is enrolled as {person} on {self._server.label}.")
        if len(matches) > 1:
            raise AmbiguousNameError.from_uids(matches[0].name, [match.uid for match in matches])
        return matches[0]

    def _build_condition(self, selection: VisitFilter, time_column: str) -> tuple[str, list[Any]]:
        person, since, until = selection.person, selection.since, selection.until
        if selection != VisitFilter(
            person=person, camera=selection.camera, since=since, until=until
        ):
            raise SettingsError("The server's log is filtered only by person, camera and time.")
        terms = {
            "person_uid = %s": None if person is None else self.get_person(person).uid,
            "camera = %s": selection.camera,
            f"{time_column} >= %s": since,
            f"{time_column} < %s": until,
            # Implied by the two above, and indexed.
            "ended >= %s": since,
            "started < %s": until,
        }
        terms = {term: value for term, value in terms.items() if value is not None}
        return " and ".join(["true", *terms]), list(terms.values())

    def list_events(
        self, selection: VisitFilter = ALL_VISITS, *, explain: bool = False
    ) -> list[dict[str, Any]]:
        """As `VisitLog.list_events`, but `nearest_name` is None: it stays on the device."""
        condition, values = self._build_condition(selection, "time")
        query = f"""select {", ".join(EVENT_FIELDS)} from event_log where {condition}
                    order by time, number, visit_id"""
        events = [
            dict(zip(EVENT_FIELDS, row, strict=True)) for row in self._fetch_rows(query, *values)
        ]
        for event in events:
            event["time"] = format_local_time(encode_time(event["time"]))
            if explain and event["name"] is None:
                event.update(nearest_name=None, advice=get_advice(event["reason"]))
        return events

    def list_presence(self, selection: VisitFilter = ALL_VISITS) -> list[tuple[int, str, str]]:
        """The `Person.id`, `started` and `ended` of each named visit, oldest first."""
        condition, values = self._build_condition(selection, "started")
        people = self._get_people_by_uid()
        query = (
            f"select person_uid, started, ended from visit_log where {condition} order by started"
        )
        return [
            (people[uid].id, encode_time(started), encode_time(ended))
            for uid, started, ended in self._fetch_rows(query, *values)
            if uid in people
        ]

    def get_retention_start(self) -> str:
        """The time before which the device with the shortest retention period keeps no visits."""
        query = """select now() - make_interval(secs => coalesce(min(keep_days), %s) * %s)
                   from visit_log"""
        return encode_time(self._fetch_rows(query, DEFAULT_KEEP_DAYS, SECONDS_PER_DAY)[0][0])

    def close(self) -> None:
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
