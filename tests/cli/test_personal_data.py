import csv
import io
import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import pytest

from edge_face import VisitLog
from edge_face.enrollment.corrections import Corrections
from edge_face.gallery.visit_recorder import VisitRecorder

from ..gallery.support import record_visit, to_visit_face
from ..support import eileen, grace, is_private, make_scene


@pytest.fixture
def visit_ids(recognizer_with_grace):
    """Grace has a named visit and an earlier unnamed one. Eileen is a visitor."""
    recognizer = recognizer_with_grace
    person_id = recognizer.gallery.get_person_id("Grace")
    own_face, other_face = (
        to_visit_face(recognizer.embed(make_scene((portrait, 320)))[0])
        for portrait in (grace(), eileen())
    )
    recorder = VisitRecorder(recognizer.gallery, recognizer.models.embedder.file)
    unnamed = {"reason": "no_match", "score": 0.22, "threshold": 0.41}
    return {
        "earlier": record_visit(recorder, face=own_face, **unnamed),
        "named": record_visit(recorder, person_id=person_id, face=own_face),
        "visitor": record_visit(recorder, nearest_id=person_id, face=other_face, **unnamed),
    }


def list_visit_ids(result):
    return {event["visit_id"] for event in result.lines if "visit_id" in event}


def read_archive(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_events_explain_a_missing_name(cli, visit_ids):
    result = cli("events")
    expected_fields = ["0.22", "door", "0.41", "no_match", "Grace", "(no", "match)"]
    assert result.out.splitlines()[-1].split()[3:] == expected_fields
    assert "add samples" in result.err
    event = cli("events", "--json").lines[-1]
    assert (event["name"], event["nearest_name"]) == (None, "Grace") and event["advice"]
    rows = list(csv.DictReader(io.StringIO(cli("events", "--csv").out)))
    assert (rows[-1]["name"], rows[-1]["nearest_name"]) == ("", "Grace")


def test_an_export_by_name_holds_only_that_person(cli, recognizer, visit_ids, media):
    log = VisitLog(recognizer.gallery)
    corrections = Corrections(recognizer.index_cache)
    corrections.name_visits([visit_ids["visitor"]], "Grace", force=True)
    recognizer.gallery.remove_sample(recognizer.gallery.list_samples("Grace")[-1].id)
    corrections.reject_name(visit_ids["visitor"])
    cli("enroll", "Eileen", media / "eileen.jpg")
    cli("consent", "Grace", "--note", "Signed form")
    (report,) = cli("export", "grace.zip", "--name", "grace", "--json").lines
    assert report == {"sample_count": 1, "visit_count": 2, "image_count": 3}
    files = read_archive("grace.zip")
    person, visits = json.loads(files["person.json"]), json.loads(files["visits.json"])
    assert (person["consent_note"], person["correction_count"]) == ("Signed form", 1)
    assert {visit["visit_id"] for visit in visits} == {visit_ids["earlier"], visit_ids["named"]}
    for visit in visits:
        assert files[visit["image"]] == log.get_crop(visit["visit_id"])
        assert len(visit["events"]) == 2
    assert log.get_crop(visit_ids["visitor"]) not in files.values()
    assert not any(b"Eileen" in content for content in files.values())
    assert is_private("grace.zip")
    assert cli("import", "grace.zip").status == 2


def test_an_export_by_name_replaces_only_its_own_kind(cli, visit_ids):
    cli("export", "backup.db")
    for path in Path("backup.db"), Path("gallery.db"):
        content = path.read_bytes()
        assert cli("export", path, "--name", "Grace", "--force").fails_with("Choose another file")
        assert path.read_bytes() == content
    assert cli("export", "a.zip", "--name", "").fails_with("empty")
    assert cli("export", "a.zip", "--name", "nobody").fails_with("Nobody is enrolled")
    assert not Path("a.zip").exists()
    assert [cli("export", "a.zip", "--name", "Grace").status for _ in range(2)] == [0, 0]


def test_a_visitor_is_found_and_exported_by_a_photo(cli, visit_ids, media):
    face = "--face", media / "eileen.jpg"
    assert list_visit_ids(cli("events", *face, "--json")) == {visit_ids["visitor"]}
    assert cli("events", *face, "--until", "2001-01-01", "--json").lines == []
    assert len(list_visit_ids(cli("events", "--face", media / "grace.jpg", "--json"))) == 2
    cli("export", "visitor.zip", *face)
    files = read_archive("visitor.zip")
    assert [visit["visit_id"] for visit in json.loads(files["visits.json"])] == [
        visit_ids["visitor"]
    ]
    assert not any(b"Grace" in content for content in files.values())


@pytest.mark.parametrize(("answer", "status"), [("n\n", 0), ("\n", 0), ("", 2)])
def test_nothing_is_deleted_without_a_yes(cli, visit_ids, monkeypatch, answer, status):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    result = cli("events", "--delete")
    assert result.status == status and "Delete 3 visits" in result.err and "Grace" in result.out
    assert len(list_visit_ids(cli("events", "--json"))) == 3


def test_a_visitors_erasure_leaves_no_image(cli, recognizer, visit_ids, media, monkeypatch):
    gallery = recognizer.gallery
    crop = VisitLog(gallery).get_crop(visit_ids["visitor"])
    gallery.execute("update visits set person_id = nearest_person_id where nearest_person_id")
    Corrections(recognizer.index_cache).reject_name(visit_ids["visitor"])
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    report = cli("events", "--face", media / "eileen.jpg", "--delete", "--json").lines[-1]
    assert (report["visit_count"], report["correction_count"]) == (1, 1) and report["out_of_reach"]
    assert crop[-200:-100] not in gallery.path.read_bytes()
    assert list_visit_ids(cli("events", "--json")) == {visit_ids["earlier"], visit_ids["named"]}
    # An empty selection must not fall back to the whole log.
    assert cli("events", "--face", media / "eileen.jpg", "--delete", "--yes").status == 0
    assert cli("events", "--face", "missing.jpg", "--delete", "--yes").status == 2
    assert cli("events", "--face", "", "--delete", "--yes").status == 2
    assert cli("events", "--name", "", "--delete", "--yes").status == 2
    assert len(list_visit_ids(cli("events", "--json"))) == 2


def test_forget_confirms_what_it_erased(cli, visit_ids):
    result = cli("forget", "Grace", "--json")
    (report,) = result.lines
    keys = "sample_count", "visit_count", "unnamed_visit_count", "image_count"
    assert [report[key] for key in keys] == [1, 1, 1, 2]
    assert "exports" in report["out_of_reach"][0] and "exports" in result.err


def test_consent_ends_after_its_last_day(cli, recognizer_with_grace):
    cli("consent", "Grace", "--note", "Contract 114")
    for days, expected_name in (0, "Grace"), (-1, None), (30, "Grace"):
        expiry = str(date.today() + timedelta(days))
        (person,) = cli("consent", "Grace", "--expires", expiry, "--json").lines
        assert (person["consent_note"], person["consent_expiry"]) == ("Contract 114", expiry)
        assert recognizer_with_grace.identify(grace())[0].name == expected_name
        assert ("due to be forgotten" in cli("people").out) == (expected_name is None)
    assert cli("consent", "Grace", "--expires", "March").fails_with("not a date")
    assert "not recorded" in cli("consent", "Grace", "--clear").out
