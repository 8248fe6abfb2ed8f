import json
import os
import sqlite3
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta

import pytest

from edge_face.errors import GalleryError, VisitNotFoundError
from edge_face.gallery import retention
from edge_face.gallery.store import Gallery
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visit_records import VisitFilter
from edge_face.gallery.visits import VisitLog
from edge_face.time_range import parse_time_range

from .support import create_released_gallery, make_event, make_face, record_visit


@pytest.fixture
def recorder(gallery, model):
    return VisitRecorder(gallery, model)


@pytest.fixture
def log(gallery):
    return VisitLog(gallery)


def test_a_visit_keeps_its_reason_threshold_and_nearest_person(gallery, recorder, log):
    result = {"score": 0.2, "threshold": 0.4, "reason": "too_dark", "is_live": True}
    for kind in "inconclusive", "left":
        nearest_id = gallery.get_or_create_person("a")
        recorder.record_event(make_event(kind, "v", **result), nearest_id=nearest_id)
    visit = log.get_visit("v")
    assert visit == log.get_visit(visit.id)
    assert (visit.outcome, visit.name, visit.nearest_name) == ("inconclusive", None, "a")
    assert all(result.items() <= record.items() for record in [visit._asdict(), *log.list_events()])
    gallery.forget("a")
    assert log.get_visit("v").nearest_name is None


def test_events_before_a_recognition_have_no_name(gallery, recorder, log):
    person_id = gallery.create_person("a")
    recorder.record_event(make_event("spoof", "v"))
    for kind in "recognized", "left":
        recorder.record_event(make_event(kind, "v"), person_id=person_id)
    assert [event["name"] for event in log.list_events()] == [None, "a", "a"]
    assert len(log.list_events(VisitFilter(person="a"))) == 2


def test_a_failed_commit_can_be_repeated_and_affects_no_other_visit(gallery, recorder, log, model):
    person_id, event, face = (
        gallery.create_person("a"),
        make_event("unknown", "v"),
        make_face(model),
    )

    def deny_commit(action, argument, *_):
        is_commit = (action, argument) == (sqlite3.SQLITE_TRANSACTION, "COMMIT")
        return sqlite3.SQLITE_DENY if is_commit else sqlite3.SQLITE_OK

    gallery.connection.set_authorizer(deny_commit)
    with pytest.raises(GalleryError):
        recorder.record_event(event, face=face)
    gallery.connection.set_authorizer(None)
    named_id = record_visit(recorder, person_id=person_id)  # It reuses the rolled-back row id.
    recorder.record_event(event, face=face)
    assert (log.get_visit(named_id).quality, log.get_visit("v").quality) == (None, face.quality)
    assert len(log.list_events()) == 3


def test_images_are_bounded_and_visits_are_not(recorder, log, model, monkeypatch):
    monkeypatch.setattr(retention, "MAX_VISIT_IMAGES", 2)
    visit_ids = [record_visit(recorder, face=make_face(model)) for _ in range(4)]
    assert [visit.quality is not None for visit in log.list_visits()] == [True, True, False, False]
    with pytest.raises(VisitNotFoundError, match="no image"):
        log.get_crop(visit_ids[0])


def test_visits_are_filtered_and_paged_to_the_end(gallery, recorder, log):
    person_id, now = gallery.create_person("a"), datetime.now(UTC)
    with gallery.write_transaction():
        for index in range(12):
            fields = {"camera": "xy"[index % 2], "time": (now - timedelta(index // 4)).isoformat()}
            record_visit(recorder, person_id=None if index % 3 else person_id, **fields)
    pages = [log.list_visits(limit=5)]
    while pages[-1]:
        pages.append(log.list_visits(limit=5, before=(pages[-1][-1].started, pages[-1][-1].id)))
    assert [visit for page in pages for visit in page] == log.list_visits()
    yesterday = {"since": now - timedelta(1.5), "until": now - timedelta(0.5)}
    selections = {}, {"person": "a"}, {"camera": "x"}, {"is_named": False}, yesterday, {"ids": ()}
    assert [log.count_visits(VisitFilter(**fields)) for fields in selections] == [12, 4, 6, 8, 4, 0]
    assert (len(log.list_presence()), log.list_cameras()) == (4, ["x", "y"])


def test_a_deleted_visit_is_not_recreated_by_its_last_event(recorder, log, model):
    recorder.record_event(make_event("unknown", "v"))
    assert log.delete_visits([log.get_visit("v").id]) == 1
    recorder.record_event(make_event("left", "v"), face=make_face(model))
    assert log.list_visits() == []


@pytest.mark.parametrize("is_format_1", [False, True])
def test_events_works_on_a_disk_that_accepts_no_write(model, is_format_1):
    if is_format_1:
        create_released_gallery("gallery.db")
    else:
        with Gallery() as gallery:
            recorder, expired = VisitRecorder(gallery, model), datetime.now(UTC) - timedelta(20)
            record_visit(recorder, time=expired.isoformat())
            recorder.record_event(make_event("unknown", "v"))
    script = """import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
from edge_face.cli.main import main; raise SystemExit(main(["events", "--json"]))"""
    result = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["camera"] == "door"
    assert not os.path.exists("gallery.db-journal")


def test_today_and_yesterday_are_whole_local_days():
    midnights = [
        datetime.combine(date.today() + timedelta(days), time()).astimezone() for days in (-1, 0, 1)
    ]
    assert parse_time_range("yesterday", "yesterday") == tuple(midnights[:2])
    assert parse_time_range("Today", str(date.today())) == tuple(midnights[1:])
