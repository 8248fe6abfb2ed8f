import subprocess
import sys
from pathlib import Path

import pytest

from edge_face.errors import ExportConflictError, GalleryError
from edge_face.gallery.backup import export_gallery, import_gallery
from edge_face.gallery.integrity import check_gallery
from edge_face.gallery.store import Gallery
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.recognizer import Recognizer

from ..support import eileen, grace, is_private, make_scene
from .support import flip_bit, list_names, make_samples, read_state, record_visit, run_sql, transfer


def test_a_round_trip_keeps_samples_corrections_and_vectors_and_is_idempotent(gallery, other):
    gallery.add_samples("Zoë", make_samples() + make_samples(1, "b", is_them=False))
    assert export_gallery(gallery, "backup").sample_count == 4
    assert is_private("backup")
    report = import_gallery(other, "backup")
    assert (report.added_sample_count, report.added_correction_count) == (3, 1)
    query = "select digest, quality, vector from vectors join models on id = model_id order by 3"
    assert (read_state(other), other.fetch_rows(query)) == (
        read_state(gallery),
        gallery.fetch_rows(query),
    )
    content = other.path.read_bytes()
    assert import_gallery(other, "backup").added_sample_count == 0
    assert other.path.read_bytes() == content


def test_a_rename_reaches_the_other_gallery_and_an_old_backup_does_not_revert_it(gallery, other):
    gallery.add_samples("Alice", make_samples())
    export_gallery(gallery, "old.db")
    import_gallery(other, "old.db")
    gallery.rename("Alice", "Alicia")
    assert transfer(gallery, other).renamed == [("Alice", "Alicia")]
    import_gallery(other, "old.db")
    assert list_names(other) == [("Alicia", 3)]


def test_namesakes_are_joined_only_if_their_faces_match(recognizer_with_grace, cli):
    for path, image in ("same.db", make_scene((grace(), 320))), ("different.db", eileen()):
        with Recognizer(path, threads=1) as recognizer:
            recognizer.enroll("grace", image)
    gallery = recognizer_with_grace.gallery
    uid = gallery.get_person("Grace").uid
    assert "is now one person" in cli("import", "same.db").err
    assert [(person.uid, person.samples) for person in gallery.people()] == [(uid, 2)]
    result = cli("import", "different.db")
    assert result.status == 0 and "kept apart" in result.err and uid in result.err
    assert list_names(gallery) == [("Grace", 2), ("grace", 1)]
    assert uid in cli("people").out and uid in cli("forget", "grace").err
    assert "2 people are named" in check_gallery(gallery)[0]


def test_a_forgotten_person_stays_forgotten_until_restored_under_a_new_id(gallery, cli):
    gallery.add_samples("Bob", make_samples())
    old_uid = gallery.get_person("Bob").uid
    export_gallery(gallery, "backup")
    for _ in range(2):
        gallery.forget("Bob")
        assert "Bob was forgotten, and stays forgotten" in cli("import", "backup").err
        assert gallery.people() == []
        for _ in range(2):
            assert "Restored Bob" in cli("import", "backup", "--restore", "bob").err
        assert list_names(gallery) == [("Bob", 3)] and gallery.get_person("Bob").uid != old_uid


def test_an_import_reports_whom_it_forgot_and_the_visits_that_it_skipped(
    gallery, other, model, cli
):
    other.add_samples("Bob", make_samples())
    transfer(other, gallery)
    other.forget("Bob")
    record_visit(VisitRecorder(other, model))
    messages = cli("import", other.path).err
    assert "Forgot Bob" in messages and "1 visit was not imported" in messages


def test_an_export_loses_nobody_unless_they_were_forgotten_or_it_is_forced(gallery, other, cli):
    for name in "a", "b":
        gallery.add_samples(name, make_samples())
    export_gallery(gallery, "backup")
    content = Path("backup").read_bytes()
    result = cli("export", "backup", "--gallery", other.path)
    assert result.status == 2 and "a, b" in result.err and "--force" in result.err
    assert cli("export", "backup", "--gallery", "mistyped.db").status == 2
    assert Path("backup").read_bytes() == content
    gallery.forget("a")
    gallery.rename("b", "c")
    assert export_gallery(gallery, "backup").person_count == 1
    assert export_gallery(other, "backup", force=True).person_count == 0


def test_an_export_never_overwrites_another_kind_of_file(gallery, other):
    Path("notes.txt").write_text("text")
    for path in gallery.path, other.path, "notes.txt", ".":
        with pytest.raises(ExportConflictError, match="another file"):
            export_gallery(gallery, path, force=True)


def test_an_export_opens_as_a_gallery_and_becomes_one_if_modified(gallery):
    gallery.add_samples("a", make_samples())
    export_gallery(gallery, "backup")
    with Gallery("backup") as backup:
        assert list_names(backup) == [("a", 3)] and backup.is_export()
        backup.rename("a", "b")
        assert not backup.is_export()
    assert import_gallery(gallery, "backup").renamed == [("a", "b")]


KILLED_EXPORT = """
import os
from edge_face.gallery import backup, store
os.fsync = lambda _: os.kill(os.getpid(), 9)
backup.export_gallery(store.Gallery(), "backups/backup")
"""


def test_a_killed_export_leaves_only_the_previous_file(gallery):
    gallery.add_samples("a", make_samples())
    export_gallery(gallery, "backups/backup")
    content = Path("backups/backup").read_bytes()
    gallery.add_samples("b", make_samples())
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT]).returncode == -9
    assert [path.read_bytes() for path in Path("backups").iterdir()] == [content]


def test_an_export_works_without_unnamed_files(gallery, other, monkeypatch):
    monkeypatch.delattr("os.O_TMPFILE")
    gallery.add_samples("a", make_samples())
    Path("transfer.db.partial").write_text("left by a killed export")
    assert transfer(gallery, other).added_sample_count == 3
    assert list(Path().glob("transfer*")) == [Path("transfer.db")]


def test_a_damaged_crop_is_reported_skipped_and_repaired_from_a_backup(gallery, cli):
    samples = make_samples()
    gallery.add_samples("a", samples)
    export_gallery(gallery, "backup")
    flip_bit(gallery, samples[1])
    (problem,) = check_gallery(gallery)
    assert f"{samples[1].uid} of a is damaged" in problem
    result = cli("export", "new")
    assert (
        result.status == 0 and "Exported 2 samples" in result.err and samples[1].uid in result.err
    )
    assert export_gallery(gallery, "backup").sample_count == 3
    assert import_gallery(gallery, "backup").repaired_sample_count == 1
    assert check_gallery(gallery) == []


def test_the_intact_samples_of_a_damaged_backup_are_imported(gallery, other):
    gallery.add_samples("a", make_samples())
    export_gallery(gallery, "backup")
    run_sql("backup", "update samples set crop = 'x' where id = 2")
    report = import_gallery(other, "backup")
    assert (report.added_sample_count, len(report.damaged_samples)) == (2, 1)


@pytest.mark.parametrize(
    "change",
    [
        "update vectors set vector = zeroblob(256)",
        "update people set name = 'c' where id = 2",
        "insert into tombstones (uid, kind) select uid, 'person' from people",
    ],
)
def test_an_export_with_a_wrong_checksum_imports_nobody(gallery, other, change):
    for name in "a", "b":
        gallery.add_samples(name, make_samples())
    export_gallery(gallery, "backup")
    run_sql("backup", change)
    with pytest.raises(GalleryError, match="damaged"):
        import_gallery(other, "backup")
    assert other.people() == []
