from datetime import datetime

import pytest

from edge_face.gallery.retention import expire_visits, get_keep_days, set_keep_days
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visits import VisitLog

from .support import DAY, make_event, record_visit

YEAR = 365 * DAY


@pytest.fixture
def start_recorder(gallery, model, fake_clock):
    def start_recorder():
        recorder = VisitRecorder(gallery, model)
        recorder.run_maintenance()
        return recorder

    return start_recorder


def list_stored_visits(gallery):
    return gallery.fetch_column("select uid from visits order by id")


def get_age(gallery, fake_clock, visit_id):
    started = datetime.fromisoformat(VisitLog(gallery).get_visit(visit_id).started)
    return round(fake_clock.system_time - started.timestamp())


def test_visits_expire_while_the_service_runs(gallery, fake_clock, start_recorder):
    recorder, visit_ids = start_recorder(), []
    for _ in range(4):
        visit_ids.append(record_visit(recorder))
        fake_clock.advance(5 * DAY)
        recorder.run_maintenance()
    assert list_stored_visits(gallery) == visit_ids[2:]


def test_the_retention_period_applies_to_stored_visits(gallery, fake_clock, start_recorder):
    recorder = start_recorder()
    visit_id = record_visit(recorder)
    set_keep_days(gallery, 30)
    fake_clock.advance(20 * DAY)
    recent_id = record_visit(start_recorder())
    assert (list_stored_visits(gallery), get_keep_days(gallery)) == ([visit_id, recent_id], 30)
    set_keep_days(gallery, 7)
    assert list_stored_visits(gallery) == [recent_id]
    fake_clock.reboot(clock_step=-YEAR)
    set_keep_days(gallery, 0)
    record_visit(recorder)
    assert list_stored_visits(gallery) == []


def test_an_idle_service_writes_nothing(gallery, fake_clock, start_recorder):
    recorder = start_recorder()
    record_visit(recorder)
    content = gallery.path.read_bytes()
    for _ in range(5):
        fake_clock.advance(DAY)
        recorder.run_maintenance()
        set_keep_days(gallery, 14)
    assert gallery.path.read_bytes() == content


@pytest.mark.parametrize("error", [-YEAR, -20 * DAY, -3600, 20 * DAY, YEAR])
def test_a_boot_with_a_wrong_clock_deletes_and_misdates_nothing(
    gallery, fake_clock, start_recorder, error
):
    earlier_id = record_visit(start_recorder())
    fake_clock.reboot(clock_step=error)
    recorder = start_recorder()
    visit_id, queued_event = record_visit(recorder), make_event("unknown", "queued")
    fake_clock.advance(100)
    recorder.run_maintenance()
    fake_clock.system_time -= error
    fake_clock.is_synchronized = True
    recorder.record_event(queued_event)
    fake_clock.advance(100)
    recorder.run_maintenance()
    ages = [get_age(gallery, fake_clock, key) for key in (earlier_id, visit_id, "queued")]
    assert ages == [200] * 3
    assert len({event["time"][:18] for event in VisitLog(gallery).list_events()}) == 1


def test_a_visit_from_a_boot_that_never_had_the_time_is_kept(gallery, fake_clock, start_recorder):
    record_visit(start_recorder())
    fake_clock.reboot(clock_step=-YEAR)
    record_visit(start_recorder())
    fake_clock.reboot(clock_step=YEAR + DAY, is_synchronized=True)
    start_recorder()
    assert len(VisitLog(gallery).list_visits()) == 2


def test_a_clock_that_becomes_wrong_moves_no_earlier_visit(gallery, fake_clock, start_recorder):
    recorder = start_recorder()
    visit_id = record_visit(recorder)
    fake_clock.is_synchronized = False
    fake_clock.system_time += YEAR
    fake_clock.advance(7200)
    recorder.run_maintenance()
    assert get_age(gallery, fake_clock, visit_id) == YEAR + 7200


@pytest.mark.parametrize(
    ("days_off", "is_synchronized", "seconds_until_expiry"),
    [(20, True, 0), (400, True, 3601), (20, False, 14 * DAY)],
)
def test_time_spent_switched_off_counts_once_the_clock_is_trusted(
    gallery, fake_clock, start_recorder, days_off, is_synchronized, seconds_until_expiry
):
    record_visit(start_recorder())
    fake_clock.reboot(clock_step=days_off * DAY, is_synchronized=is_synchronized)
    assert VisitLog(gallery).list_visits() == []
    assert expire_visits(gallery) == (seconds_until_expiry == 0)
    recorder = start_recorder()
    fake_clock.advance(seconds_until_expiry)
    recorder.run_maintenance()
    assert list_stored_visits(gallery) == []


def test_a_shorter_period_applies_without_ntp(gallery, fake_clock, start_recorder):
    record_visit(start_recorder())
    fake_clock.reboot(clock_step=3 * DAY)
    set_keep_days(gallery, 2)
    assert list_stored_visits(gallery) == []


def test_a_clock_that_is_years_ahead_hides_no_visit(gallery, fake_clock, start_recorder):
    record_visit(start_recorder())
    fake_clock.reboot(clock_step=10 * YEAR)
    set_keep_days(gallery, 2)
    assert len(VisitLog(gallery).list_visits()) == 1
