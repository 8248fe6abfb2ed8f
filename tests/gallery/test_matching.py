import base64
from dataclasses import replace

import numpy as np
import pytest

from edge_face.arrays import l2_normalize
from edge_face.gallery.clustering import _link_average, cluster
from edge_face.gallery.codec import quantize_vectors
from edge_face.gallery.matching import Index
from edge_face.gallery.template import Template
from edge_face.gallery.thresholds import Impostors, read_impostors

# Random unit vectors of 256 dimensions score with a spread of 1/16.
IMPOSTORS = Impostors((0, 1 / 16), (0, 1 / 16), {"quality": 0.3}, lighting=0.2)
LIGHTINGS = np.eye(2)


def make_template(vector, lighting=1):
    return Template(vector, LIGHTINGS[lighting])


def build_index(vectors, negative_samples=None):
    people = np.arange(1, len(vectors) + 1)
    names = {person: f"p{person}" for person in people}
    return Index(
        IMPOSTORS,
        names,
        people,
        quantize_vectors(vectors),
        LIGHTINGS[[0] * len(vectors)],
        np.ones(len(vectors)),
        np.zeros(len(vectors)),
        negative_samples or {},
    )


def cluster_vectors(vectors, people=None):
    return cluster(((vector, 1) for vector in vectors), IMPOSTORS, people)


def draw_vectors(seed, count):
    return l2_normalize(np.random.default_rng(seed).normal(size=(count, 256)))


def test_nobody_enrolled_names_nobody():
    match = build_index(np.zeros((0, 256))).match(make_template(draw_vectors(0, 1)[0]), 0.5)
    assert (match.name, match.score) == (None, None)


@pytest.mark.parametrize("people", [1, 10, 300])
def test_the_false_name_rate_holds_at_any_size(people):
    index = build_index(draw_vectors(1, people))
    named = [
        index.match(make_template(stranger), 0.05).name is not None
        for stranger in draw_vectors(2, 1500)
    ]
    assert np.mean(named) < 0.06
    assert (
        index.match(
            make_template(l2_normalize(index.vectors[0] / 400 + draw_vectors(3, 1)[0])), 0.05
        ).name
        == "p1"
    )


def test_the_threshold_rises_with_gallery_size_strictness_and_low_quality():
    clear, unclear = (Template(np.ones(1), np.zeros(2), quality) for quality in (1, 0.3))
    plain = IMPOSTORS.compute_threshold(1e-4, 1, clear, clear)
    assert plain == pytest.approx(3.719 / 16, abs=1e-3)
    assert plain < IMPOSTORS.compute_threshold(1e-4, 10, clear, clear)
    assert plain < IMPOSTORS.compute_threshold(1e-5, 1, clear, clear)
    assert plain < IMPOSTORS.compute_threshold(1e-4, 1, clear, unclear)


def test_a_crowded_region_needs_a_higher_score_and_other_faces_do_not():
    centre, isolated = draw_vectors(0, 2)
    crowd = l2_normalize(centre + draw_vectors(1, 50))
    cohort = base64.b64encode((4 * crowd[1:]).astype("<f2").tobytes()).decode()
    impostors = replace(IMPOSTORS, weights={"cohort": 0.5}, cohort=cohort)
    crowded, sparse = (
        impostors.compute_threshold(1e-6, 1, *[Template(vector, np.zeros(2))] * 2)
        for vector in (crowd[0], isolated)
    )
    plain = impostors.get_normalized_threshold(1e-6, 1)
    assert sparse == pytest.approx(plain) and crowded > 2 * plain


def test_the_statistics_of_metadata_format_1_still_load():
    fields = {"random": [0, 0.07], "alike": [0, 0.1], "pooling": 0.3, "poor": 0.1, "setting": 0.2}
    impostors, face = read_impostors(fields | {"faces": 9}), make_template(np.ones(1))
    assert impostors.compute_threshold(1e-3, 1, face, face) == pytest.approx(0.509, abs=1e-3)


def test_a_cosine_counts_for_less_in_identical_lighting():
    owner, other = draw_vectors(0, 2)
    index, face = build_index(owner[None]), l2_normalize(owner + 2.5 * other)
    assert [index.match(make_template(face, lighting), 0.001).name for lighting in (1, 0)] == [
        "p1",
        None,
    ]


def test_an_artefact_that_all_faces_share_raises_the_required_lead(monkeypatch):
    artefact, *people = draw_vectors(0, 6)
    index = build_index(l2_normalize(0.6 * artefact + np.array(people)))
    strangers = l2_normalize(0.6 * artefact + draw_vectors(1, 2000))

    def count_named():
        return sum(index.match(make_template(v), 0.003).name is not None for v in strangers)

    owner = l2_normalize(0.6 * artefact + people[0] + 0.8 * draw_vectors(2, 1)[0])
    assert index.match(make_template(owner), 0.003).name == "p1"
    named_count = count_named()
    monkeypatch.setattr("edge_face.gallery.matching.MAX_BACKGROUND_COSINE", 1)
    assert count_named() > 1.5 * named_count


def test_twins_are_too_close_to_call():
    face, one, other = draw_vectors(0, 3)
    index = build_index(l2_normalize(np.array([face + 0.3 * one, face + 0.35 * other])))
    assert index.match(make_template(face), 0.01).name is None


def test_a_corrected_face_loses_the_name_and_its_owner_keeps_it():
    owner, other, noise = draw_vectors(0, 3)
    double = l2_normalize(owner + other)
    assert build_index(owner[None]).match(make_template(double), 0.01).name == "p1"
    index = build_index(owner[None], {1: double[None]})
    assert index.match(make_template(l2_normalize(double + 0.6 * noise)), 0.01).name is None
    assert index.match(make_template(l2_normalize(owner + 0.6 * noise)), 0.01).name == "p1"


@pytest.mark.parametrize("seed", range(12))
def test_linkage_agrees_with_scipy(seed):
    from scipy.cluster.hierarchy import fcluster, linkage

    rng = np.random.default_rng(seed)
    vectors = l2_normalize(rng.normal(size=(rng.integers(2, 150), 6)))
    expected = fcluster(linkage(vectors, "average", "cosine"), 0.5, "distance")
    labels = _link_average(vectors, 0.5)
    assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)


def test_groups_are_numbered_by_size():
    vectors = draw_vectors(0, 3)[[0, 1, 2, 1, 0, 1]]
    assert cluster_vectors(vectors[:0]) == []
    assert cluster_vectors(vectors[:1]) == [None]
    assert cluster_vectors(vectors) == [1, 0, None, 0, 1, 0]
    assert cluster_vectors(vectors, people=3) == [1, 0, 2, 0, 1, 0]
    assert cluster_vectors(vectors[[0] * 5000]) == [0] * 5000
    assert cluster([(vectors[0], quality) for quality in (1, 0.1, 1)], IMPOSTORS) == [0, None, 0]


@pytest.mark.slow
def test_50000_faces_cluster_in_a_gigabyte():
    import tracemalloc

    person = np.arange(50_000) % 5000
    vectors = l2_normalize(draw_vectors(0, 5000)[person] + 0.8 * draw_vectors(1, 50_000))
    tracemalloc.start()
    groups = cluster_vectors(vectors)
    assert tracemalloc.get_traced_memory()[1] < 500e6
    tracemalloc.stop()
    assert len(set(zip(groups, person, strict=True))) == 5000  # Nobody is split.
    assert len(set(groups)) > 4975  # Of 12 million pairs of people, a few are alike by chance.
