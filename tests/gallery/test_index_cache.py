import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from edge_face.errors import PersonError
from edge_face.gallery.index_cache import IndexCache
from edge_face.gallery.store import Gallery
from edge_face.vision.tflite import TfliteModel

from .support import make_samples


@pytest.fixture
def cache(gallery, model):
    return IndexCache(gallery, TfliteModel(model))


@pytest.fixture
def add_sample(model):
    def add_sample(gallery, name, is_them=True):
        (sample,) = make_samples(1, model.digest, dimensions=model.info.dimensions)
        gallery.add_samples(name, [replace(sample, is_them=is_them)])

    return add_sample


def read_contents(index):
    columns = index.owners, index.vectors, index.lightings, index.qualities
    rows = sorted(zip(*(column.tolist() for column in columns), strict=True))
    negatives = {key: sorted(vectors.tolist()) for key, vectors in index.negative_samples.items()}
    return index.names, rows, index.owners.tolist(), index._means.round(5).tolist(), negatives


@pytest.mark.parametrize("seed", range(4))
def test_an_incrementally_updated_index_equals_a_fresh_one(cache, add_sample, seed):
    rng = np.random.default_rng(seed)
    with Gallery() as writer:
        for _ in range(40):
            for operation in rng.integers(10, size=rng.integers(1, 3)):
                name, other_name = map(str, rng.integers(8, size=2))
                with suppress(PersonError):
                    if operation == 0:
                        writer.forget(name)
                    elif operation == 1:
                        writer.rename(name, other_name)
                    elif operation == 2:
                        writer.remove_sample(int(rng.integers(40)))
                    elif operation == 3:
                        writer.merge(name, other_name)
                    elif operation == 4:
                        with cache.gallery.write_transaction():
                            add_sample(cache.gallery, name)
                            cache.get_index()
                            raise PersonError("rolled back")
                    else:
                        add_sample(writer, name, rng.random() < 0.8)
            expected = read_contents(IndexCache(writer, cache.embedder).get_index())
            assert read_contents(cache.get_index()) == expected


def test_only_changed_people_are_loaded_again(cache, gallery, add_sample, monkeypatch):
    for name in "abc":
        add_sample(gallery, name)
    assert cache.get_index() is cache.get_index() is cache.current
    loaded_names, build_index = [], cache._build_index

    def record_names(names, rows):
        loaded_names.extend(names.values())
        return build_index(names, rows)

    monkeypatch.setattr(cache, "_build_index", record_names)
    add_sample(gallery, "d")
    gallery.rename("a", "e")
    assert (len(cache.get_index()), sorted(loaded_names)) == (4, ["d", "e"])


def test_a_restored_file_with_a_diverged_history_is_loaded_whole(cache, gallery, add_sample):
    add_sample(gallery, "a")
    with Gallery(shutil.copy(gallery.path, "backup.db")) as backup:
        for name in "bc":
            add_sample(backup, name)
    add_sample(gallery, "x")
    cache.get_index()
    shutil.copyfile("backup.db", gallery.path)
    assert sorted(cache.get_index().names.values()) == ["a", "b", "c"]


def test_a_person_is_indexed_through_the_last_day_of_their_consent(cache, gallery, add_sample):
    add_sample(gallery, "a")
    for days, expected_count in (0, 1), (-1, 0), (1, 1):
        gallery.set_consent("a", None, date.today() + timedelta(days))
        assert len(cache.get_index()) == expected_count
