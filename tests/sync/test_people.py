"""People, samples, corrections and removals, in both directions."""

import itertools
import shutil
from datetime import date

import pytest

from edge_face import Recognizer, sync_gallery
from edge_face.gallery.backup import export_gallery, import_gallery
from edge_face.sync import synchronizer
from edge_face.sync.server import Server

from ..gallery.support import (
    create_released_gallery,
    flip_bit,
    list_names,
    make_samples,
    read_state,
)
from ..support import eileen, grace
from .support import count_rows, dump_server, read_server_state, run_sql, sync_all


def test_every_kind_of_change_goes_both_ways(url, gallery, other):
    gallery.add_samples("Zoë'; --", samples := make_samples(3))
    other.add_samples("bob", make_samples(2))
    other.add_samples("robert", make_samples(1))
    sync_all(url, gallery, other, gallery)
    assert list_names(gallery) == list_names(other) == [("bob", 2), ("robert", 1), ("Zoë'; --", 3)]
    other.rename("Zoë'; --", "アリス")
    other.remove_sample(samples[0].uid)
    other.add_samples("アリス", make_samples(1, is_them=False))
    gallery.merge("robert", "bob")
    gallery.set_consent("bob", "form 7", date(2031, 2, 3))
    report = sync_all(url, other, gallery)
    assert (report.renamed, report.removed_sample_count) == ([("Zoë'; --", "アリス")], 1)
    assert report.added_correction_count == 1
    entity_key = other.get_person("bob").entity_key
    assert sync_gallery(other, url).merged == [("robert", "bob")]
    assert other.get_person("bob").entity_key == entity_key
    assert list_names(other) == [("bob", 3), ("アリス", 2)]
    assert read_state(gallery) == read_state(other) == read_server_state(url)


def test_a_sample_arrives_with_all_of_its_fields(url, gallery, other):
    gallery.add_samples("a", make_samples())
    sync_all(url, gallery, other)
    query = """select uid, added, samples.quality, setting, crop, vectors.quality, vector
               from samples join vectors on sample_id = id order by uid"""
    assert other.fetch_rows(query) == gallery.fetch_rows(query)


def test_forget_erases_a_person_to_whom_an_offline_device_added_samples(
    postgres, url, gallery, other
):
    gallery.add_samples("Secret Name", make_samples())
    sync_all(url, gallery, other)
    gallery.forget("Secret Name")
    other.add_samples("Secret Name", late_samples := make_samples())
    other.rename("Secret Name", "Secret Alias")
    report = sync_all(url, gallery, other)
    assert [erasure.name for erasure in report.forgotten] == ["Secret Alias"]
    assert report.sent_sample_count == 0
    sync_gallery(gallery, url)
    assert read_state(gallery) == read_state(other) == read_server_state(url) == []
    assert b"Secret" not in dump_server(postgres, url) + other.path.read_bytes()
    assert late_samples[0].crop[:40] not in other.path.read_bytes()
    assert count_rows(url, "vectors") == 0


def test_forget_erases_samples_that_the_forgetting_device_never_received(url, gallery, other):
    gallery.add_samples("a", make_samples())
    sync_all(url, gallery, other)
    other.add_samples("a", make_samples())
    gallery.forget("a")
    sync_all(url, other, gallery)
    assert count_rows(url, "samples") == 0
    sync_gallery(other, url)
    assert list_names(other) == []


def test_the_server_refuses_samples_of_someone_forgotten_during_the_upload(
    url, gallery, other, monkeypatch
):
    gallery.add_samples("a", make_samples())
    sync_all(url, gallery, other)
    other.add_samples("a", make_samples())
    gallery.forget("a")
    upload_batch = synchronizer.Synchronizer._upload_batch

    def upload_after_forget(*arguments):
        monkeypatch.setattr(synchronizer.Synchronizer, "_upload_batch", upload_batch)
        sync_gallery(gallery, url)
        upload_batch(*arguments)
        assert read_server_state(url) == []

    monkeypatch.setattr(synchronizer.Synchronizer, "_upload_batch", upload_after_forget)
    sync_all(url, other, other)
    assert list_names(other) == read_server_state(url) == []


def test_only_a_new_enrollment_brings_a_forgotten_person_back(url, gallery, other, open_gallery):
    gallery.add_samples("a", samples := make_samples())
    export_gallery(gallery, "backup.db")
    sync_all(url, gallery, other)
    gallery.forget("a")
    import_gallery(third := open_gallery("third.db"), "backup.db")
    sync_all(url, gallery, third, gallery)
    assert list_names(gallery) == list_names(third) == []
    gallery.add_samples("a", [type(sample)(sample.crop, 0.5) for sample in samples])
    sync_all(url, gallery, other, third, gallery)
    assert list_names(gallery) == list_names(other) == list_names(third) == [("a", 3)]


def test_copies_of_a_format_1_gallery_become_the_same_people(url, open_gallery):
    first = open_gallery(create_released_gallery("first.db"))
    changes = "delete from samples where id = (select min(id) from samples)"
    second = open_gallery(create_released_gallery("second.db", changes=changes))
    expected_names = list_names(first)
    sync_all(url, first, second, first)
    assert list_names(second) == expected_names
    assert read_state(first) == read_state(second) == read_server_state(url)


def test_devices_with_different_models_recognize_each_others_people(url):
    with Recognizer("a.db", model="nns2") as first, Recognizer("b.db", model="nns4") as second:
        first.enroll("Grace", grace())
        second.enroll("Eileen", eileen())
        for recognizer in first, second, first:
            recognizer.sync(url)
        assert first.identify(eileen())[0].name == "Eileen"
        assert second.identify(grace())[0].name == "Grace"


def test_two_people_with_one_name_are_kept_apart_and_reported(url, cli, media):
    for path, photo in ("a.db", "grace.jpg"), ("b.db", "eileen.jpg"):
        cli("enroll", "Sam", media / photo, "--gallery", path)
        cli("sync", url, "--gallery", path)
    for path in "a.db", "b.db":
        result = cli("sync", url, "--gallery", path, "--json")
        assert result.status == 0 and "2 people are named Sam" in result.err
        ((first, second),) = result.lines[0]["namesakes"]
    assert cli("events", "--sync", url, "--name", "sam").fails_with(second["id"])
    cli("rename", first["id"], "Samantha", "--gallery", "b.db")
    for path in "b.db", "a.db":
        assert "are named" not in cli("sync", url, "--gallery", path).err


def test_one_person_enrolled_on_two_devices_becomes_one(url):
    with Recognizer("a.db") as first, Recognizer("b.db") as second:
        first.enroll("Grace", grace())
        second.enroll("grace", grace()[:, ::-1].copy())
        first.sync(url)
        assert len(second.sync(url).joined) == 1
        first.sync(url)
        assert len(first.gallery.people()) == 1
        assert read_state(first.gallery) == read_state(second.gallery) == read_server_state(url)


@pytest.mark.parametrize("location", ["device", "server"])
def test_a_damaged_crop_is_reported_and_blocks_nothing(url, gallery, other, location):
    gallery.add_samples("a", samples := make_samples())
    if location == "device":
        flip_bit(gallery, samples[1])
    reports = [sync_gallery(gallery, url)]
    if location == "server":
        run_sql(url, "update samples set crop = 'x' where uid = %s", samples[1].uid)
    reports.append(sync_gallery(other, url))
    assert sum(len(report.damaged_samples) for report in reports) == 1
    assert list_names(other) == [("a", 2)]


def test_a_synchronization_without_changes_writes_nothing(url, gallery, other):
    gallery.add_samples("a", make_samples())
    sync_all(url, gallery, other)
    shutil.copy(gallery.path, "clone.db")
    contents, commit_count = other.path.read_bytes(), count_rows(url, "commits")
    sync_all(url, gallery, other)
    assert other.path.read_bytes() == contents
    assert gallery.path.read_bytes() == gallery.path.with_name("clone.db").read_bytes()
    assert count_rows(url, "commits") == commit_count


def test_the_work_without_changes_does_not_depend_on_the_gallery_size(url, gallery):
    """Counts SQLite's virtual machine instructions, and the rows that PostgreSQL reads."""
    query = """select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class
               where relnamespace = 'edge_face'::regnamespace"""
    costs = []
    for person_count in 2, 60:
        with gallery.write_transaction():
            for index in range(person_count):
                gallery.add_samples(f"person {index}", make_samples(1))
        sync_gallery(gallery, url)
        with Server(url) as server, server.read_transaction() as connection:
            instructions = itertools.count()
            gallery.connection.set_progress_handler(lambda c=instructions: next(c) < 0, 1)
            synchronizer.Synchronizer(gallery, server).synchronize()
            gallery.connection.set_progress_handler(None, 1)
            costs.append((next(instructions), connection.execute(query).fetchone()[0]))
    assert costs[0] == costs[1] and all(costs[0])
