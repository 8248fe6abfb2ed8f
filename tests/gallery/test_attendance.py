import csv
import io
import random
import time
from datetime import date, datetime, timedelta

import pytest

from edge_face.errors import PersonNotFoundError, SettingsError
from edge_face.gallery.attendance import LocalPresenceLog, compute_attendance
from edge_face.gallery.codec import encode_time
from edge_face.gallery.records import generate_uid
from edge_face.gallery.retention import set_keep_days

TODAY = date(2026, 10, 27)
YESTERDAY = TODAY - timedelta(1)


@pytest.fixture(autouse=True)
def set_time(fake_clock):
    """Central European time, two days after the clocks went back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        fake_clock.system_time = datetime(2026, 10, 27, 18).timestamp()
        yield
    time.tzset()


@pytest.fixture
def log(gallery):
    for name in "bob", "Alice":
        gallery.create_person(name)
    return LocalPresenceLog(gallery)


def add_visit(log, name, start, seconds=5, camera="Front"):
    started = datetime.fromisoformat(start).astimezone()
    with log.gallery.write_transaction():
        log.gallery.insert_row(
            "visits",
            uid=generate_uid(),
            camera=camera,
            started=encode_time(started),
            ended=encode_time(started + timedelta(seconds=seconds)),
            log_time=encode_time(started),
            outcome="recognized" if name else "unknown",
            person_id=name and log.gallery.get_person_id(name),
        )


def list_values(attendance):
    return [(row.date.day, row.person.name, *row[2:]) for row in attendance]


def test_today_covers_all_cameras_and_lists_absentees(log):
    add_visit(log, "bob", "2026-10-26T09:00")
    add_visit(log, "Alice", "2026-10-27T08:00", seconds=3600)
    add_visit(log, "Alice", "2026-10-27T08:10", camera="Back")
    add_visit(log, None, "2026-10-27T10:00")
    attendance = compute_attendance(log)
    assert list_values(attendance) == [
        (27, "Alice", "2026-10-27T08:00:00.000+01:00", "2026-10-27T09:00:00.000+01:00", 2),
        (27, "bob", None, None, 0),
    ]
    assert attendance.warning is None
    assert len(compute_attendance(log, include_absent=False)) == 1
    assert [row.visit_count for row in compute_attendance(log, YESTERDAY, person="BOB")] == [1, 0]


def test_a_day_of_25_hours(log):
    for start in "00:10+02:00", "02:50+02:00", "23:30+01:00":
        add_visit(log, "Alice", f"2026-10-25T{start}")
    for start in "02:50+02:00", "02:10+01:00":  # The later visit has the earlier clock time.
        add_visit(log, "bob", f"2026-10-25T{start}")
    assert list_values(compute_attendance(log, until=date(2026, 10, 25))) == [
        (25, "Alice", "2026-10-25T00:10:00.000+02:00", "2026-10-25T23:30:05.000+01:00", 3),
        (25, "bob", "2026-10-25T02:50:00.000+02:00", "2026-10-25T02:10:05.000+01:00", 2),
    ]


def test_a_day_of_23_hours(log):
    set_keep_days(log.gallery, 365)
    for start in "2026-03-28T23:30", "2026-03-29T23:30", "2026-03-30T00:30":
        add_visit(log, "bob", start)
    attendance = compute_attendance(log, date(2026, 3, 28), date(2026, 3, 30), "bob")
    assert [row.visit_count for row in attendance] == [1, 1, 1]


def test_a_visit_across_midnight_counts_on_both_days(log):
    add_visit(log, "bob", "2026-10-26T23:59", seconds=120)
    expected = [
        (26, "bob", "2026-10-26T23:59:00.000+01:00", "2026-10-26T23:59:59.999+01:00", 1),
        (27, "bob", "2026-10-27T00:00:00.000+01:00", "2026-10-27T00:01:00.000+01:00", 1),
    ]
    assert list_values(compute_attendance(log, YESTERDAY, person="bob")) == expected
    assert list_values(compute_attendance(log, person="bob")) == expected[1:]


def test_nobody_is_absent_on_an_expired_or_future_day(log):
    set_keep_days(log.gallery, 1)
    add_visit(log, "bob", "2026-10-26T19:00")
    attendance = compute_attendance(log, date(2026, 1, 1), date(2026, 12, 31))
    assert [row[:2] for row in list_values(attendance)] == [(26, "bob"), (27, "Alice"), (27, "bob")]
    assert "before 2026-10-26 18:00" in attendance.warning


def test_a_range_equals_its_days_and_its_pages(log):
    rng, first_date = random.Random(0), date(2026, 10, 22)
    for _ in range(30):
        start = datetime(2026, 10, 21) + timedelta(days=rng.uniform(0, 6))
        add_visit(log, rng.choice(["Alice", "bob"]), start.isoformat(), rng.uniform(0, 40_000))
    attendance = compute_attendance(log, first_date)
    days = [compute_attendance(log, until=first_date + timedelta(index)) for index in range(6)]
    pages = [attendance.list_rows(offset, 5) for offset in range(0, len(attendance), 5)]
    for parts in days, pages:
        assert [row for part in parts for row in part] == list(attendance)


@pytest.mark.parametrize(
    ("name", "expected"),
    [(name, name) for name in ('Zoë "Z", Jr', "May", "Agent 47", "李雷")]
    + [(name, f"'{name}") for name in ("=1+1", "@A1", "-x", "007", "1e5", "3/4", "May 5", "TRUE")],
)
def test_a_name_stays_text_in_csv(gallery, name, expected):
    gallery.create_person(name)
    content = b"".join(compute_attendance(LocalPresenceLog(gallery)).format_csv())
    assert content.startswith(b"\xef\xbb\xbfdate,name,first_seen,last_seen,visit_count,id\r\n")
    _, row = csv.reader(io.StringIO(content.decode()))
    assert row[:5] == ["2026-10-27", expected, "", "", "0"]


def test_invalid_parameters_are_rejected(log):
    for since, until in (TODAY, YESTERDAY), (date.min, TODAY), (TODAY, date(9000, 1, 1)):
        with pytest.raises(SettingsError):
            compute_attendance(log, since, until)
    with pytest.raises(PersonNotFoundError):
        compute_attendance(log, person="carol")
