"""Kills in mid-transaction, late commits and stalled writers."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_face import sync_gallery
from edge_face.errors import SyncUnavailableError
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.sync import download, server, synchronizer

from ..gallery.support import list_names, make_samples, read_state, record_visit
from ..support import wait_until
from .support import count_rows, read_server_state, run_sql, sync_all

KILLED_DEVICE = """
import os, sys
from edge_face import Gallery, sync_gallery
from edge_face.sync import download, synchronizer

url, name, call_count = sys.argv[1], sys.argv[2], int(sys.argv[3])
download.BATCH_SIZE = synchronizer.UPLOAD_BATCH_SIZE = 4
function = getattr(synchronizer, name)

def call_and_kill(*arguments, **options):
    global call_count
    result = function(*arguments, **options)
    if not (call_count := call_count - 1):
        os.kill(os.getpid(), 9)
    return result

setattr(synchronizer, name, call_and_kill)
sync_gallery(Gallery(), url)
"""


@pytest.fixture
def site(url, gallery, other, model):
    """`gallery` has ten samples and three visits to send, and ten samples to receive."""
    other.add_samples("b", make_samples(10))
    sync_gallery(other, url)
    gallery.add_samples("a", make_samples(10))
    for _ in range(3):
        record_visit(VisitRecorder(gallery, model), person_id=1)


def assert_complete_after_retry(url, gallery, other):
    sync_all(url, gallery, other)
    assert list_names(other) == [("a", 10), ("b", 10)]
    assert read_state(gallery) == read_state(other) == read_server_state(url)
    assert (count_rows(url, "vectors"), count_rows(url, "event_log")) == (20, 6)


def intercept_commit(monkeypatch, callback):
    """Calls `callback` once, after the next upload's statements and before its commit."""
    record_commit = synchronizer.record_commit

    def record_and_call(connection):
        monkeypatch.setattr(synchronizer, "record_commit", record_commit)
        uid = record_commit(connection)
        callback(connection)
        return uid

    monkeypatch.setattr(synchronizer, "record_commit", record_and_call)


@pytest.mark.parametrize(
    ("function_name", "call_count"),
    [
        pytest.param("apply_changes", 2, id="in a download's transaction"),
        pytest.param("record_commit", 2, id="in an upload's transaction"),
        pytest.param("write_sync_state", 6, id="between the two commits of an upload"),
    ],
)
def test_a_killed_device_loses_nothing(url, gallery, other, site, function_name, call_count):
    argv = [sys.executable, "-c", KILLED_DEVICE, url, function_name, str(call_count)]
    assert subprocess.run(argv).returncode == -signal.SIGKILL
    assert count_rows(url, "samples") < 20
    assert_complete_after_retry(url, gallery, other)


def test_a_killed_server_loses_nothing(postgres, url, gallery, other, site, monkeypatch):
    def kill_server(connection):
        for process_id in postgres.process.pid, connection.info.backend_pid:
            os.kill(process_id, signal.SIGKILL)
        postgres.process.wait()

    intercept_commit(monkeypatch, kill_server)
    try:
        with pytest.raises(SyncUnavailableError):
            sync_gallery(gallery, url)
    finally:
        postgres.start()
    assert count_rows(url, "samples") == 10
    assert_complete_after_retry(url, gallery, other)


def test_a_connection_lost_during_a_download_loses_nothing(url, gallery, other, site, monkeypatch):
    read_samples = download._read_samples

    def disconnect_and_read(connection, *arguments):
        run_sql(url, "select pg_terminate_backend(%s, 60000)", connection.info.backend_pid)
        return read_samples(connection, *arguments)

    with monkeypatch.context() as patch, pytest.raises(SyncUnavailableError):
        patch.setattr(download, "_read_samples", disconnect_and_read)
        sync_gallery(gallery, url)
    assert_complete_after_retry(url, gallery, other)


@pytest.fixture
def delayed_upload(url, gallery, other, monkeypatch):
    """Holds the upload of the person "late" before its commit. Yields its future and an event."""
    sync_gallery(other, url)
    gallery.add_samples("late", make_samples())
    other.add_samples("early", make_samples())
    is_waiting, may_commit = threading.Event(), threading.Event()
    intercept_commit(monkeypatch, lambda _: (is_waiting.set(), may_commit.wait()))
    with ThreadPoolExecutor() as executor:
        upload = executor.submit(sync_gallery, gallery, url)
        wait_until(is_waiting.is_set)
        yield upload, may_commit
        may_commit.set()


def test_a_late_commit_is_not_skipped(url, other, open_gallery, delayed_upload, monkeypatch):
    monkeypatch.setattr(server, "STALL_SECONDS", 3600)
    (upload, may_commit), reader = delayed_upload, open_gallery("reader.db")
    with ThreadPoolExecutor() as executor:
        second_upload = executor.submit(sync_gallery, other, url)
        query = "select from pg_stat_activity where wait_event_type = 'Lock'"
        try:
            wait_until(lambda: second_upload.done() or run_sql(url, query))
            sync_gallery(reader, url)
        finally:
            may_commit.set()
    assert upload.result().sent_sample_count == second_upload.result().sent_sample_count == 3
    sync_gallery(reader, url)
    assert list_names(reader) == [("early", 3), ("late", 3)]


def test_a_stalled_writer_does_not_block_the_site(url, gallery, other, delayed_upload, monkeypatch):
    monkeypatch.setattr(server, "STALL_SECONDS", 0.1)
    upload, may_commit = delayed_upload
    assert sync_gallery(other, url).sent_sample_count == 3
    may_commit.set()
    assert isinstance(upload.exception(), SyncUnavailableError)
    sync_all(url, gallery, other)
    assert list_names(other) == [("early", 3), ("late", 3)]
