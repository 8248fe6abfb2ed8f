"""New, emptied, restored and cloned devices, and emptied and restored servers."""

import shutil
from pathlib import Path

import pytest

from edge_face import sync_gallery
from edge_face.errors import SyncError
from edge_face.sync import history, schema

from ..gallery.support import list_names, make_samples, read_state
from .support import count_rows, dump_server, read_server_state, restore_server, run_sql, sync_all


def test_an_emptied_device_is_refilled(url, gallery, open_gallery):
    gallery.add_samples("a", make_samples())
    sync_gallery(gallery, url)
    gallery.close()
    gallery.path.unlink()
    sync_gallery(emptied := open_gallery(gallery.path), url)
    assert list_names(emptied) == [("a", 3)]
    assert read_server_state(url) == read_state(emptied)


def test_a_restored_device_regains_its_own_later_changes(url, gallery):
    for name in "ab":
        gallery.add_samples(name, make_samples())
    sync_gallery(gallery, url)
    shutil.copy(gallery.path, "backup.db")
    gallery.add_samples("c", make_samples())
    gallery.forget("a")
    sync_gallery(gallery, url)
    shutil.move("backup.db", gallery.path)
    gallery.add_samples("d", make_samples())
    sync_gallery(gallery, url)
    assert list_names(gallery) == [("b", 3), ("c", 3), ("d", 3)]
    assert read_server_state(url) == read_state(gallery)


def test_clones_exchange_their_changes(url, gallery, open_gallery):
    gallery.add_samples("a", make_samples())
    sync_gallery(gallery, url)
    gallery.add_samples("unsent", make_samples())
    clone = open_gallery(shutil.copy(gallery.path, "clone.db"))
    gallery.add_samples("b", make_samples())
    clone.add_samples("c", make_samples())
    sync_all(url, gallery, clone, gallery)
    assert list_names(clone) == [("a", 3), ("b", 3), ("c", 3), ("unsent", 3)]
    assert read_state(gallery) == read_state(clone) == read_server_state(url)


@pytest.mark.parametrize(
    "statement",
    [
        "drop schema edge_face cascade",
        "truncate server, commits, people, tombstones, links restart identity cascade",
        "truncate people cascade",
        "delete from people",
        "delete from samples",
        "delete from tombstones",
    ],
)
def test_an_emptied_server_is_refilled_by_any_device(url, gallery, other, open_gallery, statement):
    for name in "ab":
        gallery.add_samples(name, make_samples())
    gallery.forget("b")
    sync_all(url, gallery, other)
    run_sql(url, statement)
    assert sync_gallery(other, url).is_server_reset
    assert list_names(other) == [("a", 3)]
    assert count_rows(url, "tombstones") == 4
    sync_gallery(new := open_gallery("new.db"), url)
    assert read_state(new) == read_state(gallery)


def test_a_restored_server_that_has_since_overtaken_a_device_is_detected(
    postgres, url, gallery, other, open_gallery
):
    for name in "ab":
        gallery.add_samples(name, make_samples())
    sync_all(url, gallery, other)
    dump = dump_server(postgres, url)
    gallery.add_samples("c", make_samples(1))
    gallery.forget("a")
    sync_gallery(gallery, url)
    restore_server(postgres, url, dump)
    for index in range(3):
        other.add_samples("d", make_samples(5))
        assert not sync_gallery(other, url).is_server_reset, index
    report = sync_gallery(gallery, url)
    assert (report.is_server_reset, report.sent_sample_count) == (True, 1)
    sync_all(url, other, new := open_gallery("new.db"))
    assert list_names(new) == [("b", 3), ("c", 1), ("d", 15)]
    assert read_state(gallery) == read_state(other) == read_server_state(url)


def test_a_device_whose_commit_was_pruned_catches_up(url, gallery, other, monkeypatch):
    monkeypatch.setattr(history, "MAX_COMMITS", 2)
    gallery.add_samples("a", make_samples())
    sync_gallery(gallery, url)
    for _ in range(3):
        other.add_samples("b", make_samples(1))
        sync_gallery(other, url)
    assert count_rows(url, "commits") == 2
    assert sync_gallery(gallery, url).sent_sample_count == 0
    assert list_names(gallery) == [("a", 3), ("b", 3)]


def test_a_later_format_is_migrated_to_and_then_refused(url, gallery, other, monkeypatch):
    gallery.add_samples("a", make_samples())
    sync_gallery(gallery, url)
    (script := Path("format_2.sql")).write_text("alter table people add note text")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, script])
        sync_gallery(other, url)
    assert list_names(other) == [("a", 3)]
    gallery.forget("a")
    with pytest.raises(SyncError, match="newer edge-face"):
        sync_gallery(gallery, url)
    assert run_sql(url, "select name, note from people") == [("a", None)]
