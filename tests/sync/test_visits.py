"""The site's log."""

import shutil
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from edge_face import sync_gallery
from edge_face.errors import PersonNotFoundError, SettingsError
from edge_face.gallery.edits import update_visits
from edge_face.gallery.retention import set_keep_days
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visit_records import VisitFilter
from edge_face.gallery.visits import VisitLog
from edge_face.sync.site_log import SiteLog

from ..gallery.support import DAY, make_event, make_face, make_samples, record_visit
from .support import count_rows, dump_server, run_sql, sync_all


@pytest.fixture
def recorder(gallery, model):
    """The person with the id 1 is alice."""
    gallery.add_samples("alice", make_samples(1))
    return VisitRecorder(gallery, model)


def list_site_events(url, **conditions):
    with SiteLog(url) as site_log:
        return site_log.list_events(VisitFilter(**conditions))


def list_remaining_days(url):
    query = "select round(extract(epoch from expires - now()) / 86400) from visits order by 1"
    return [days for (days,) in run_sql(url, query)]


def test_events_on_the_server_equal_the_local_ones(url, cli, gallery, recorder):
    recorder.record_event(make_event("unknown", "late", score=0.1 + 0.2, reason="too_dark"))
    sync_gallery(gallery, url)
    for kind in "recognized", "left":
        recorder.record_event(make_event(kind, "late", score=0.7, is_live=True), person_id=1)
    record_visit(recorder, camera="=Tür 100% 'x'", threshold=0.4, is_live=False)
    gallery.rename("alice", "Alicia")
    sync_gallery(gallery, url)
    for options in ["--json"], ["--csv"], ["--name", "ALICIA"], ["--since", "1h", "--json"]:
        local = cli("events", *options)
        assert local.out and cli("events", *options, "--sync", url).out == local.out
    assert cli("events", "--until", "yesterday", "--sync", url).out == ""


def test_the_site_log_covers_every_device_and_follows_merges(url, gallery, other, recorder, model):
    record_visit(recorder, person_id=1, camera="front")
    other.add_samples("ali", make_samples(1))
    source_uid = other.get_person("ali").uid
    record_visit(VisitRecorder(other, model), person_id=1, camera="back")
    sync_all(url, other, gallery)
    gallery.merge("ali", "alice")
    sync_gallery(gallery, url)
    events = list_site_events(url, person=source_uid)
    assert [(event["camera"], event["name"]) for event in events[::2]] == [
        ("front", "alice"),
        ("back", "alice"),
    ]
    assert len(list_site_events(url, camera="back")) == 2
    assert VisitLog(gallery).count_visits() == 1
    with pytest.raises(PersonNotFoundError):
        list_site_events(url, person="ali")
    with pytest.raises(SettingsError):
        list_site_events(url, has_image=True)


def test_no_image_or_vector_of_a_visit_is_sent(postgres, url, gallery, recorder, model):
    image = VisitLog(gallery).get_image(record_visit(recorder, face=make_face(model)))
    assert sync_gallery(gallery, url).sent_visit_count == 1
    dump = dump_server(postgres, url).decode()
    assert image.crop[-30:].hex() not in dump and image.vector[:30].hex() not in dump


def test_values_that_postgresql_cannot_store_block_nothing(url, gallery, recorder):
    record_visit(recorder, camera="a\0b", threshold=float("inf"), score=float("nan"))
    sync_gallery(gallery, url)
    assert run_sql(url, "select camera, threshold, score from visits") == [("ab", None, None)]


def test_forget_erases_the_visits_of_every_device(url, gallery, other, recorder):
    record_visit(recorder, person_id=1)
    record_visit(recorder)
    sync_all(url, gallery, other)
    other.forget("alice")
    sync_gallery(other, url)
    assert run_sql(url, "select outcome from visits") == [("unknown",)]
    record_visit(recorder, person_id=1)
    sync_gallery(gallery, url)
    assert count_rows(url, "visits") == 1


def test_a_clone_neither_duplicates_nor_reverts_visits(url, gallery, recorder, open_gallery):
    for _ in range(3):
        record_visit(recorder)
    clone = open_gallery(shutil.copy(gallery.path, "clone.db"))
    update_visits(gallery, [1], person_id=1, outcome="recognized", is_edited=True)
    VisitLog(gallery).delete_visits([2])
    assert sync_all(url, gallery, clone).sent_visit_count == 0
    assert [event["name"] for event in list_site_events(url)] == ["alice", "alice", None, None]


def test_visits_are_hidden_when_they_expire_and_deleted_by_any_device(
    url, gallery, other, recorder
):
    record_visit(recorder)
    sync_gallery(gallery, url)
    assert list_remaining_days(url) == [14]
    run_sql(url, "update visits set expires = now()")
    assert list_site_events(url) == []
    sync_gallery(other, url)
    assert count_rows(url, "visits") == 0


@pytest.mark.parametrize("clock_error_days", [-3650, 0, 3650])
def test_the_retention_period_applies_whatever_the_clock_says(
    url, gallery, other, model, fake_clock, clock_error_days
):
    fake_clock.reboot(clock_step=(clock_error_days - 5) * DAY)
    recorder = VisitRecorder(gallery, model)
    record_visit(recorder)
    fake_clock.advance(5 * DAY)
    record_visit(recorder)
    record_visit(VisitRecorder(other, model))
    sync_all(url, gallery, other)
    for keep_days, expected_days in (30, [14, 25, 30]), (2, [2, 14]), (0, [14]):
        set_keep_days(gallery, keep_days)
        sync_gallery(gallery, url)
        assert list_remaining_days(url) == expected_days


def test_the_retention_start_is_that_of_the_shortest_period(url, gallery, other, model):
    for device, keep_days in (gallery, 30), (other, 3):
        set_keep_days(device, keep_days)
        record_visit(VisitRecorder(device, model))
        sync_gallery(device, url)
    with SiteLog(url) as site_log:
        age = datetime.now().astimezone() - datetime.fromisoformat(site_log.get_retention_start())
    assert round(age / timedelta(1)) == 3


def test_an_emptied_server_regains_the_visits(url, gallery, recorder):
    record_visit(recorder, person_id=1)
    sync_gallery(gallery, url)
    run_sql(url, "drop schema edge_face cascade")
    sync_gallery(gallery, url)
    assert list_site_events(url) == VisitLog(gallery).list_events()


def test_attendance_covers_every_door_and_lists_absentees(
    url, cli, gallery, other, recorder, model
):
    gallery.add_samples("bob", make_samples(1))
    record_visit(recorder, person_id=1)
    sync_all(url, gallery, other)
    record_visit(VisitRecorder(other, model), person_id=other.get_person_id("alice"))
    sync_gallery(other, url)
    result = cli(
        "attendance", "--sync", url, "--since", "yesterday", "--json", "--gallery", "no.db"
    )
    visit_counts = Counter()
    for row in result.lines:
        visit_counts[row["name"]] += row["visit_count"]
    assert dict(visit_counts) == {"alice": 2, "bob": 0} and not result.err
    assert not Path("no.db").exists()
    assert "keeps no visits" in cli("attendance", "--sync", url, "--since", "20d").err
