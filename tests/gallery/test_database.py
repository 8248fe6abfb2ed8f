import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from edge_face.errors import GalleryClosedError, GalleryError
from edge_face.gallery.backup import import_gallery
from edge_face.gallery.records import Sample
from edge_face.gallery.store import Gallery

from ..support import is_private, wait_until
from .support import create_released_gallery, list_names, make_samples, run_sql

WRITER = """
import os
from edge_face.gallery.records import Sample
from edge_face.gallery.store import Gallery
gallery = Gallery()
for _ in range({person_count}):
    gallery.add_samples(os.urandom(8).hex(), (Sample(os.urandom(300_000), 1) for _ in range(10)))
"""


def test_the_file_and_its_journal_are_private(gallery, tmp_path):
    with gallery.write_transaction():
        gallery.add_samples("a", make_samples())
        assert [is_private(path) for path in tmp_path.glob("gallery.db*")] == [True, True]


def test_a_kill_at_any_moment_leaves_whole_enrollments(gallery):
    for delay in 0, 0.004, 0.02, 0.05:
        size = gallery.path.stat().st_size
        with subprocess.Popen([sys.executable, "-c", WRITER.format(person_count=50)]) as writer:
            wait_until(lambda size=size: gallery.path.stat().st_size > size)
            time.sleep(delay)
            writer.send_signal(signal.SIGKILL)
        assert gallery.fetch_column("pragma integrity_check") == ["ok"]
        assert {person.samples for person in gallery.people()} <= {10}


def test_a_full_disk_changes_nothing(gallery):
    gallery.add_samples("a", make_samples())
    limit = gallery.path.stat().st_size + 400_000
    script = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({limit}, {limit}))"
    script += WRITER.format(person_count=1)
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Free some disk space" in result.stderr
    assert list_names(gallery) == [("a", 3)]


def test_concurrent_writers_queue_even_on_a_new_file():
    def write_samples(writer_index):
        with Gallery() as gallery:
            for index in range(5):
                gallery.add_samples("shared", [Sample(bytes([writer_index, index]), 1)])

    writers = [threading.Thread(target=write_samples, args=[index]) for index in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    with Gallery() as gallery:
        assert list_names(gallery) == [("shared", 20)]


@pytest.mark.parametrize("kind", ["text", "truncated", "newer", "foreign"])
def test_an_invalid_file_is_rejected_and_left_unchanged(gallery, tmp_path, kind):
    gallery.add_samples("a", make_samples(20))
    path, content = tmp_path / "invalid.db", gallery.path.read_bytes()
    contents = {"text": b"hello" * 99, "truncated": content[: len(content) // 2], "newer": content}
    path.write_bytes(contents.get(kind, b""))
    scripts = {"newer": "pragma user_version = 99", "foreign": "create table mine (a)"}
    if kind in scripts:
        run_sql(path, scripts[kind])
    before = path.read_bytes()
    with pytest.raises(GalleryError):
        Gallery(path).people()
    with pytest.raises(GalleryError):
        import_gallery(gallery, path)
    assert (path.read_bytes(), gallery.path.read_bytes()) == (before, content)


def test_a_closed_gallery_is_reported_as_closed(gallery):
    gallery.close()
    for action in gallery.people, lambda: gallery.create_person("a"):
        with pytest.raises(GalleryClosedError, match="is closed"):
            action()


@pytest.mark.parametrize("restore_file", [os.replace, shutil.copyfile])
def test_a_file_that_is_restored_while_open_is_read_and_written(gallery, restore_file):
    gallery.add_samples("a", make_samples())
    with Gallery("backup.db") as backup:  # It has the same size and change counter.
        backup.add_samples("b", make_samples())
    assert list_names(gallery) == [("a", 3)]
    restore_file("backup.db", gallery.path)
    assert list_names(gallery) == [("b", 3)]
    restore_file(create_released_gallery("old.db"), gallery.path)
    gallery.add_samples("c", make_samples())
    with Gallery() as reopened:
        assert list_names(reopened) == [("c", 3), ("Zoë", 2)]


def test_a_file_in_the_middle_of_a_restore_is_not_written(gallery):
    gallery.path.write_bytes(b"")
    with pytest.raises(GalleryError, match="restore"):
        gallery.create_person("a")
    assert gallery.path.read_bytes() == b""
