"""The first and last time that each person was seen on each local day."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple, Protocol

from ..errors import SettingsError
from ..spreadsheet import escape_name, format_csv
from . import clock
from .codec import encode_time, format_local_time
from .records import Person, PersonReference
from .retention import get_retention_start
from .visit_records import VisitFilter
from .visits import VisitLog

ATTENDANCE_FIELDS = "date", "name", "first_seen", "last_seen", "visit_count", "id"
MAX_DAY_COUNT = 36600
MIN_YEAR, MAX_YEAR = 1970, 9998
MAX_VISIT_DURATION = timedelta(days=1)
"""How long before the range a visit may have started, and still count within the range."""
_TIME_RESOLUTION = timedelta(milliseconds=1)


class PresenceLog(Protocol):
    """A gallery's log, or a server's."""

    def people(self) -> list[Person]: ...
    def get_person(self, person: PersonReference) -> Person: ...
    def list_presence(self, selection: VisitFilter = ...) -> list[tuple[int, str, str]]: ...
    def get_retention_start(self) -> str: ...


class LocalPresenceLog(VisitLog):
    def people(self) -> list[Person]:
        return self.gallery.people()

    def get_person(self, person: PersonReference) -> Person:
        return self.gallery.get_person(person)

    def get_retention_start(self) -> str:
        return get_retention_start(self.gallery)


class AttendanceRow(NamedTuple):
    date: date
    person: Person
    first_seen: str | None
    """ISO 8601 in local time; None for an absent person."""
    last_seen: str | None
    visit_count: int

    def to_json(self) -> dict[str, Any]:
        values = self.date.isoformat(), self.person.name, *self[2:], self.person.uid
        return dict(zip(ATTENDANCE_FIELDS, values, strict=True))


class _Day(NamedTuple):
    date: date
    people: list[Person]
    """Those who get a row."""
    presence: dict[int, list[Any]]
    """The first stored time, the last, and the visit count, by person id."""


@dataclass(frozen=True)
class Attendance:
    """Rows by date, then by name. They are built on demand, because most are absences."""

    first_date: date
    last_date: date
    warning: str | None
    """Set if the range starts before the log does."""
    _days: list[_Day]

    def __len__(self) -> int:
        return sum(len(day.people) for day in self._days)

    def __iter__(self) -> Iterator[AttendanceRow]:
        return self._iterate_rows(0)

    def _iterate_rows(self, offset: int) -> Iterator[AttendanceRow]:
        for day in self._days:
            for person in day.people[offset:]:
                if entry := day.presence.get(person.id):
                    first_seen, last_seen = map(format_local_time, entry[:2])
                    yield AttendanceRow(day.date, person, first_seen, last_seen, entry[2])
                else:
                    yield AttendanceRow(day.date, person, None, None, 0)
            offset = max(0, offset - len(day.people))

    def list_rows(self, offset: int = 0, limit: int | None = None) -> list[AttendanceRow]:
        return list(islice(self._iterate_rows(offset), limit))

    def format_csv(self) -> Iterator[bytes]:
        records = (row.to_json() | {"name": escape_name(row.person.name)} for row in self)
        return format_csv(ATTENDANCE_FIELDS, (record.values() for record in records))


def _get_day_start(day: date) -> datetime:
    """Computed for each date, because a day may have 23 or 25 hours."""
    return datetime.combine(day, time()).astimezone()


def _to_local_time(value: date | datetime, *, is_end: bool) -> datetime:
    if not MIN_YEAR <= value.year <= MAX_YEAR:
        raise SettingsError(f"The year must be from {MIN_YEAR} to {MAX_YEAR}, not {value.year}.")
    if isinstance(value, datetime):
        return value.astimezone()
    return _get_day_start(value + timedelta(is_end))


def _get_last_date(end: datetime) -> date:
    return (end - _TIME_RESOLUTION).astimezone().date()


def _group_by_day(
    presence: Iterable[tuple[int, str, str]], boundaries: list[datetime]
) -> list[dict[int, list[Any]]]:
    """`presence` is ordered by start. A visit that spans a boundary is split there."""
    starts = [encode_time(boundary) for boundary in boundaries]
    ends = [encode_time(boundary - _TIME_RESOLUTION) for boundary in boundaries[1:]]
    days: list[dict[int, list[Any]]] = [{} for _ in ends]
    for person_id, started, ended in presence:
        ended = max(started, ended)  # The clock may be set back during a visit.
        index = max(bisect_right(starts, started) - 1, 0)
        while index < len(days) and starts[index] <= ended:
            last_seen = min(ended, ends[index])
            if entry := days[index].get(person_id):
                entry[1], entry[2] = max(entry[1], last_seen), entry[2] + 1
            else:
                days[index][person_id] = [max(started, starts[index]), last_seen, 1]
            index += 1
    return days


def compute_attendance(
    log: PresenceLog,
    since: date | datetime | None = None,
    until: date | datetime | None = None,
    person: PersonReference | None = None,
    *,
    include_absent: bool = True,
) -> Attendance:
    """A date as `until` is included; a time is not.

    By default the range ends today, and covers one day. Nobody is reported absent on a future
    day, or on a day that the log no longer covers completely.
    """
    now = clock.to_datetime(clock.get_system_time()).astimezone()
    end = _to_local_time(until or now.date(), is_end=True)
    start = _to_local_time(since or _get_last_date(end), is_end=False)
    if start >= end:
        raise SettingsError("`since` must be earlier than `until`, whose default is today.")
    first_date, last_date = start.date(), _get_last_date(end)
    if (day_count := (last_date - first_date).days + 1) > MAX_DAY_COUNT:
        raise SettingsError(f"The range has {day_count} days; the maximum is {MAX_DAY_COUNT}.")
    dates = [first_date + timedelta(index) for index in range(day_count)]
    boundaries = [start, *map(_get_day_start, dates[1:]), end]

    people = log.people() if person is None else [log.get_person(person)]
    selection = VisitFilter(person=person, since=start - MAX_VISIT_DURATION, until=end)
    presence_by_day = _group_by_day(log.list_presence(selection), boundaries)
    retention_start = datetime.fromisoformat(log.get_retention_start())
    days = []
    for day, day_start, presence in zip(dates, boundaries, presence_by_day, strict=False):
        if include_absent and retention_start <= day_start <= now:
            days.append(_Day(day, people, presence))
        elif presence:
            days.append(_Day(day, [entry for entry in people if entry.id in presence], presence))
    warning = None
    if start < retention_start:
        warning = (
            f"The log keeps no visits from before {retention_start.astimezone():%Y-%m-%d %H:%M}. "
            "Days up to then are incomplete, and list no absences. `edge-face run --keep-days` "
            "sets how long visits are kept."
        )
    return Attendance(first_date, last_date, warning, days)
