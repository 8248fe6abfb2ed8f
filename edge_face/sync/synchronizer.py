"""The protocol: download, join namesakes and upload, one batch at a time, until all is sent.

Every batch is idempotent, and the cursors advance only after it is committed, so a kill at any
point loses and duplicates nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..errors import SyncError
from ..gallery.changes import get_last_sequence, read_changes
from ..gallery.identity import read_person_record
from ..gallery.integrity import describe_sample
from ..gallery.merge import apply_changes
from ..gallery.namesakes import join_namesakes
from ..gallery.records import Person
from ..gallery.replication import (
    SyncState,
    list_needed_samples,
    read_sync_state,
    read_visit_records,
    write_sync_state,
)
from ..gallery.store import Gallery
from ..vision.tflite import TfliteModel
from .download import download_changes
from .history import ServerStatus, read_status, record_commit
from .report import SyncReport
from .schema import apply_migrations
from .server import Server
from .upload import upload_changes
from .visits import expire_visits, upload_visits

UPLOAD_BATCH_SIZE = 200
"""Records per transaction: about 1.2 MB of crops, which bounds the time under the write lock."""


def _continues_history(status: ServerStatus, state: SyncState) -> bool:
    return bool(status.last_commit_uid) and (status.has_commit or state.commit_uid is None)


class Synchronizer:
    """Holds no lock on the gallery while it waits for the network."""

    def __init__(
        self, gallery: Gallery, server: Server, embedder: TfliteModel | None = None
    ) -> None:
        self._gallery, self._server, self._embedder = gallery, server, embedder
        self._has_tables = self._is_caught_up = False
        self._namesakes: list[list[Person]] = []
        self._namesakes_revision: int | None = None

    def synchronize(self, should_stop: Callable[[], bool] = lambda: False) -> SyncReport:
        """Records that other devices commit after the download are left for the next call."""
        report, self._is_caught_up = SyncReport(), False
        try:
            while not should_stop() and self._run_step(report):
                pass
        except SyncError:
            self._has_tables = False
            raise
        finally:
            self._gallery.vacuum_if_requested()
        if read_sync_state(self._gallery).has_namesakes:
            report.namesakes = self._list_namesakes()
        return report

    def _list_namesakes(self) -> list[list[Person]]:
        """Cached, because it scans every name."""
        if (revision := self._gallery.get_revision()) != self._namesakes_revision:
            self._namesakes, self._namesakes_revision = self._gallery.list_namesakes(), revision
        return self._namesakes

    def _run_step(self, report: SyncReport) -> bool:
        """Returns False if there was nothing to do."""
        state = read_sync_state(self._gallery)
        with self._server.use_connection() as connection:
            if not self._has_tables:
                apply_migrations(connection)
            status = read_status(connection, state.commit_uid)
        self._has_tables = bool(status.version)
        if not self._has_tables:
            return True
        if not status.last_commit_uid:
            with self._server.write_transaction() as connection:
                record_commit(connection)
        elif not _continues_history(status, state):
            self._save_state(state, state.restart())
            report.is_server_reset, self._is_caught_up = True, False
        elif not self._is_caught_up and status.last_sequence > state.download_sequence:
            # Before any upload, so that the faces of someone who was forgotten are never sent.
            self._download_batch(state, report)
        elif state.is_join_pending:
            self._join_namesakes(state, report)
        elif get_last_sequence(self._gallery) > state.upload_sequence:
            self._upload_batch(state, status, report)
        elif status.has_expired_visits:
            with self._server.write_transaction() as connection:
                expire_visits(connection)
        else:
            return False
        return True

    def _save_state(self, expected: SyncState, state: SyncState) -> None:
        """Does nothing if another process has synchronized, or the file was restored, meanwhile."""
        with self._gallery.write_transaction():
            if read_sync_state(self._gallery) == expected:
                write_sync_state(self._gallery, state)

    def _download_batch(self, state: SyncState, report: SyncReport) -> None:
        gallery = self._gallery
        damaged_uids: list[str] = []
        with self._server.read_transaction() as connection:
            if not _continues_history(status := read_status(connection, state.commit_uid), state):
                return
            select_samples = partial(list_needed_samples, gallery)
            changes = download_changes(
                connection, state.download_sequence, select_samples, damaged_uids
            )
        with gallery.write_transaction():
            if read_sync_state(gallery) != state:
                return
            revision = gallery.get_revision()
            apply_changes(gallery, changes, report, origin=state.origin)
            next_state = replace(
                state,
                commit_uid=status.last_commit_uid,
                download_sequence=changes.sequence,
                is_join_pending=state.is_join_pending or gallery.get_revision() != revision,
            )
            write_sync_state(gallery, next_state)
        self._is_caught_up = changes.sequence >= status.last_sequence
        report.damaged_samples += [f"sample {uid} on the server" for uid in damaged_uids]

    def _join_namesakes(self, state: SyncState, report: SyncReport) -> None:
        with self._gallery.write_transaction():
            if read_sync_state(self._gallery) == state:
                report.joined += join_namesakes(self._gallery, self._embedder)
                has_namesakes = bool(self._list_namesakes())
                next_state = replace(state, is_join_pending=False, has_namesakes=has_namesakes)
                write_sync_state(self._gallery, next_state)

    def _upload_batch(self, state: SyncState, status: ServerStatus, report: SyncReport) -> None:
        gallery = self._gallery
        with gallery.read_transaction():
            changes = read_changes(
                gallery, state.upload_sequence, exclude_origin=state.origin, limit=UPLOAD_BATCH_SIZE
            )
            if changes is None:
                return
            visits, owner_ids = read_visit_records(gallery, changes.visit_ids, status.time)
            changes.people += [read_person_record(gallery, key) for key in owner_ids]
            damaged_samples = [describe_sample(gallery, key) for key in changes.damaged_sample_ids]
        next_state = replace(state, upload_sequence=changes.sequence)
        if changes.people or changes.tombstones or changes.links or visits:
            with self._server.write_transaction() as connection:
                status = read_status(connection, state.commit_uid)
                if not _continues_history(status, state):
                    return
                owners, sample_count = upload_changes(connection, changes)
                visit_count = upload_visits(connection, visits, owners)
                next_state = replace(next_state, commit_uid=record_commit(connection))
                if status.last_sequence <= state.download_sequence:
                    # No other device has written, so the new records need not be downloaded.
                    sequence = read_status(connection, None).last_sequence
                    sequence = max(sequence, state.download_sequence)
                    next_state = replace(next_state, download_sequence=sequence)
            report.sent_sample_count += sample_count
            report.sent_visit_count += visit_count
        report.damaged_samples += damaged_samples
        # A file that was restored meanwhile has a shorter change log.
        if get_last_sequence(gallery) >= changes.sequence:
            self._save_state(state, next_state)
