import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from edge_face.gallery import clock
from edge_face.gallery.backup import export_gallery, import_gallery
from edge_face.gallery.records import Embedding, Sample, generate_uid
from edge_face.gallery.visit_recorder import VisitFace

RELEASED = Path(__file__).parent / "released"
RNG = np.random.default_rng(0)
DAY = 86400


def make_samples(count=3, model_digest="a", *, is_them=True, dimensions=256):
    """Each crop is random bytes of a real JPEG's length."""
    return [
        Sample(RNG.bytes(5000), 0.5, {model_digest: Embedding(RNG.bytes(dimensions), 0.5)}, is_them)
        for _ in range(count)
    ]


def make_face(model):
    crop = RNG.integers(0, 256, (112, 112, 3), np.uint8)
    return VisitFace(crop, RNG.normal(size=model.info.dimensions), 0.9)


def to_visit_face(face):
    return VisitFace(face.crop, face.embedding, face.quality.score)


def make_event(kind, visit_id, **fields):
    time = clock.to_datetime(clock.get_system_time()).isoformat()
    defaults = {"time": time, "camera": "door", "frame": 0, "track": 1, "box": [0, 0, 9, 9]}
    return {"event": kind, "visit_id": visit_id, **defaults, **fields}


def record_visit(recorder, *, person_id=None, nearest_id=None, face=None, **fields):
    visit_id = generate_uid()
    for kind in "recognized" if person_id else "unknown", "left":
        event = make_event(kind, visit_id, **fields)
        recorder.record_event(event, person_id=person_id, nearest_id=nearest_id, face=face)
    return visit_id


def read_state(gallery):
    """Everything that replicas must agree on."""
    return gallery.fetch_rows(
        """select people.uid, name, consent_note, consent_expiry, samples.uid, digest, is_them
           from people left join samples on person_id = people.id order by 1, 5"""
    )


def list_names(gallery):
    return [(person.name, person.samples) for person in gallery.people()]


def transfer(source, target):
    export_gallery(source, "transfer.db", force=True)
    return import_gallery(target, "transfer.db")


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def create_released_gallery(path, dump="version_1.sql", changes=""):
    """The dumps hold drawings, not faces."""
    run_sql(path, f"{(RELEASED / dump).read_text()};{changes}")
    return Path(path)


def flip_bit(gallery, sample):
    content = bytearray(gallery.path.read_bytes())
    content[content.index(sample.crop[-40:])] ^= 1
    gallery.path.write_bytes(content)
