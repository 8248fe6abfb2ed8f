"""One model's in-memory index of a gallery, updated incrementally. It only ever reads."""

import json
import threading
from collections import defaultdict
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, l2_normalize
from ..vision.lighting import LIGHTING_SIZE
from ..vision.tflite import TfliteModel
from .codec import decode_vectors
from .identity import IN_JSON_LIST
from .matching import Index
from .store import Gallery
from .thresholds import read_impostors

# The covering index spares reading every crop.
_SELECT_VECTORS = """
    select person_id, is_them, vector, vectors.quality, setting, julianday(added) * 86400
    from samples indexed by samples_summary left join vectors
      on sample_id = id and model_id = (select id from models where digest = ?)
    where person_id in (select id from people where {condition}) order by person_id"""


class _Version(NamedTuple):
    """The newest row of `revisions`, and the day, because consent expires without a write."""

    number: int
    nonce: int
    day: str


class _Snapshot(NamedTuple):
    version: _Version
    loaded_index: Index
    incomplete_person_ids: set[int]
    """People with a sample that this model has not embedded yet."""


class IndexCache:
    """Thread-safe. Samples without a vector from this model are left out; see `backfill`."""

    def __init__(self, gallery: Gallery, embedder: TfliteModel) -> None:
        self.gallery, self.embedder = gallery, embedder
        self.impostors = read_impostors(embedder.info.impostors)
        self._snapshot: _Snapshot | None = None
        self.backfill_lock = threading.Lock()
        """Held while vectors are computed, so that two threads do not embed the same crops."""

    def get_index(self) -> Index:
        """The gallery's current state. The object stays the same while the gallery does."""
        return self._refresh().loaded_index

    @property
    def current(self) -> Index:
        """The index as last loaded, without a query or a lock."""
        return (self._snapshot or self._refresh()).loaded_index

    @property
    def pending_person_count(self) -> int:
        """How many people `current` cannot name, because their vectors are still missing."""
        return len(self.current.pending_ids)

    def list_incomplete_people(self) -> list[int]:
        return sorted(self._refresh().incomplete_person_ids)

    def _refresh(self) -> _Snapshot:
        # What is read inside a caller's transaction may yet be rolled back.
        is_committed = not self.gallery.in_transaction
        with self.gallery.read_transaction():
            query = "select number, nonce from revisions order by number desc limit 1"
            ((number, nonce),) = self.gallery.fetch_rows(query)
            version, previous = _Version(number, nonce, date.today().isoformat()), self._snapshot
            if previous and previous.version == version:
                return previous
            changed_ids = self._list_changed_people(previous.version, version) if previous else None
            snapshot = self._load(version, changed_ids)
            if previous and changed_ids is not None:
                snapshot = _Snapshot(
                    version,
                    previous.loaded_index.remove_people(changed_ids).add_people(
                        snapshot.loaded_index
                    ),
                    previous.incomplete_person_ids - changed_ids | snapshot.incomplete_person_ids,
                )
            len(snapshot.loaded_index)  # Builds the templates now, not on a camera's thread.
            if is_committed:
                self._snapshot = snapshot
            return snapshot

    def _list_changed_people(self, previous: _Version, version: _Version) -> set[int] | None:
        """None if `previous` is not in the file's history, as after a restore."""
        nonce = self.gallery.fetch_value(
            "select nonce from revisions where number = ?", previous.number
        )
        if nonce != previous.nonce or previous.day != version.day:
            return None
        query = "select distinct person_id from revisions where number > ? and person_id not null"
        return set(self.gallery.fetch_column(query, previous.number))

    def _load(self, version: _Version, person_ids: set[int] | None) -> _Snapshot:
        condition, values = "coalesce(consent_expiry, '~') >= ?", [version.day]
        if person_ids is not None:
            condition += f" and id {IN_JSON_LIST}"
            values.append(json.dumps(list(person_ids)))
        names = self.gallery.fetch_rows(f"select id, name from people where {condition}", *values)
        rows = self.gallery.fetch_rows(
            _SELECT_VECTORS.format(condition=condition), self.embedder.file.digest, *values
        )
        return _Snapshot(version, *self._build_index(dict(names), rows))

    def _build_index(self, names: dict[int, str], rows: list[Any]) -> tuple[Index, set[int]]:
        dimensions = self.embedder.info.dimensions
        samples, corrections = [], defaultdict(list)
        incomplete_ids, blocked_ids = set(), set()
        for row in rows:
            person_id, is_them, vector = row[:3]
            if vector is not None and len(vector) == dimensions:
                if is_them:
                    samples.append(row)
                else:
                    corrections[person_id].append(vector)
            elif vector != b"":  # An empty vector marks a damaged crop.
                incomplete_ids.add(person_id)
                if not is_them:
                    blocked_ids.add(person_id)
        owners = np.array([row[0] for row in samples], np.int64)
        vectors = decode_vectors([row[2] for row in samples], dimensions)
        negatives: dict[int, Array] = {
            person_id: l2_normalize(decode_vectors(blobs, dimensions))
            for person_id, blobs in corrections.items()
        }
        lightings = decode_vectors([row[4] for row in samples], LIGHTING_SIZE)
        qualities = np.array([row[3] for row in samples], np.float32)
        times = np.array([row[5] for row in samples], np.float64)
        # Until a correction is embedded, any face could be the corrected one.
        pending_ids = frozenset(blocked_ids | incomplete_ids.difference(owners.tolist()))
        columns = owners, vectors, lightings, qualities, times
        return Index(self.impostors, names, *columns, negatives, pending_ids), incomplete_ids
