import threading
from contextlib import closing
from dataclasses import replace

import pytest

from edge_face.gallery import refresher
from edge_face.gallery.backfill import fill_vectors, fill_visit_vectors
from edge_face.gallery.codec import encode_jpeg
from edge_face.gallery.embedder import create_sample
from edge_face.gallery.index_cache import IndexCache
from edge_face.gallery.records import Embedding
from edge_face.gallery.refresher import IndexRefresher
from edge_face.gallery.template import Template
from edge_face.gallery.thresholds import FALSE_NAME_RATE
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visits import VisitLog
from edge_face.vision.faces import describe_crop

from ..support import eileen, grace, wait_until
from .support import flip_bit, record_visit, to_visit_face


@pytest.fixture
def cache(gallery, recognizer):
    return IndexCache(gallery, recognizer.index_cache.embedder)


@pytest.fixture
def faces(recognizer):
    return [recognizer.embed(image)[0] for image in (grace(), eileen())]


def make_foreign_sample(model, face, jpeg_quality=95, is_them=True):
    """A sample that only another model has embedded."""
    sample = create_sample(model, encode_jpeg(face.crop, jpeg_quality), face.embedding, 0.01)
    return replace(sample, embeddings={"old": Embedding(bytes(8), 0.01)}, is_them=is_them)


def match_name(index, face):
    template = Template(face.embedding, face.lighting, face.quality.score)
    return index.match(template, FALSE_NAME_RATE).name


def test_loading_never_embeds_and_the_backfill_stores_each_models_quality(cache, model, faces):
    cache.gallery.add_samples("Grace", [make_foreign_sample(model, faces[0])])
    assert (len(cache.get_index()), cache.pending_person_count) == (0, 1)
    fill_vectors(cache)
    assert (match_name(cache.current, faces[0]), cache.pending_person_count) == ("Grace", 0)
    old, new = cache.gallery.fetch_column("select quality from vectors order by model_id")
    assert old == 0.01 and new > 0.5


def test_no_look_alike_is_named_at_any_point_of_a_backfill(cache, model, faces):
    for name in "Grace", "Twin":
        samples = [make_foreign_sample(model, faces[0], quality) for quality in (95, 90)]
        cache.gallery.add_samples(name, samples)
    names = []

    def record_name():
        names.append(match_name(cache.get_index(), faces[0]))
        return False

    fill_vectors(cache, should_stop=record_name)
    assert len(names) >= 4 and set(names) == {None} and len(cache.current) == 2


def test_a_person_is_not_named_while_a_correction_of_theirs_lacks_its_vector(cache, model, faces):
    cache.gallery.add_samples("Grace", [make_foreign_sample(model, faces[0])])
    fill_vectors(cache)
    cache.gallery.add_samples("Grace", [make_foreign_sample(model, faces[1], is_them=False)])
    assert match_name(cache.get_index(), faces[0]) is None
    fill_vectors(cache)
    assert match_name(cache.get_index(), faces[0]) == "Grace"


def test_a_damaged_crop_or_vector_does_not_stop_recognition(cache, model, faces):
    samples = [make_foreign_sample(model, faces[0], quality) for quality in (95, 90)]
    cache.gallery.add_samples("Grace", samples)
    flip_bit(cache.gallery, samples[0])
    fill_vectors(cache)
    cache.gallery.execute("update vectors set vector = x'01' where length(vector) > 8")
    fill_vectors(cache)
    assert (match_name(cache.current, faces[0]), cache.list_incomplete_people()) == ("Grace", [])


def test_a_forget_takes_effect_while_the_backfill_is_blocked(cache, model, faces, monkeypatch):
    monkeypatch.setattr(refresher, "MAX_STARTUP_CROPS", 0)
    cache.gallery.add_samples("Grace", [make_foreign_sample(model, faces[0])])
    fill_vectors(cache)
    cache.gallery.add_samples("Eileen", [make_foreign_sample(model, faces[1])])
    is_embedding, is_released = threading.Event(), threading.Event()

    def describe_when_released(crop):
        is_embedding.set()
        is_released.wait(60)
        return describe_crop(cache.embedder, crop)

    with closing(IndexRefresher(cache, describe_when_released)) as index_refresher:
        index_refresher.start()
        wait_until(is_embedding.is_set)
        assert [match_name(cache.current, face) for face in faces] == ["Grace", None]
        cache.gallery.forget("Grace")
        wait_until(lambda: match_name(cache.current, faces[0]) is None)
        is_released.set()
        wait_until(lambda: match_name(cache.current, faces[1]) == "Eileen")


def test_visits_get_the_new_models_vectors(cache, model, faces):
    record_visit(VisitRecorder(cache.gallery, model), face=to_visit_face(faces[0]))
    cache.gallery.execute("update models set digest = 'old'")
    log = VisitLog(cache.gallery)
    assert log.read_vectors(model, [1]) == {}
    fill_visit_vectors(cache)
    assert log.read_vectors(model, [1])[1] @ faces[0].embedding > 0.9
