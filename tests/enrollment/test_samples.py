from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edge_face.enrollment.corrections import Corrections
from edge_face.enrollment.pruning import MAX_STORED_SAMPLES
from edge_face.gallery.codec import encode_time
from edge_face.gallery.references import POOLED_RATE_FRACTION, build_references
from edge_face.gallery.store import Gallery
from edge_face.gallery.template import Template
from edge_face.vision.lighting import LIGHTING_SIZE


def list_sample_ids(recognizer, name):
    return [sample.id for sample in recognizer.gallery.list_samples(name)]


def test_six_enrollments_keep_the_newest_and_the_diverse_samples(recognizer, faces, enroll):
    identity = faces.draw_identity()
    distinct = enroll("alice", faces.draw_identity(identity, 0.6), 2)
    for _ in range(6):
        newest = enroll("alice", identity, 12, cosine=0.9)
    sample_ids = list_sample_ids(recognizer, "alice")
    assert (len(sample_ids), newest.pruned_sample_count) == (MAX_STORED_SAMPLES, 12)
    assert {*newest.sample_ids, *distinct.sample_ids} <= set(sample_ids)


def test_a_batch_is_the_newest_even_if_the_clock_has_gone_back(recognizer, faces, enroll):
    identity = faces.draw_identity()
    enroll("alice", identity, MAX_STORED_SAMPLES)
    future = encode_time(datetime.now(UTC) + timedelta(days=400))
    recognizer.gallery.execute("update samples set added = ?", future)
    newest = enroll("alice", identity, 3)
    assert list_sample_ids(recognizer, "alice")[-3:] == newest.sample_ids


def test_undoing_a_named_visit_loses_no_earlier_sample(recognizer, faces, enroll, cli, media):
    enroll("alice", faces.draw_identity(), MAX_STORED_SAMPLES)
    expected_ids, corrections = (
        list_sample_ids(recognizer, "alice"),
        Corrections(recognizer.index_cache),
    )
    cli("run", "--camera", media / "grace.avi")
    naming = corrections.name_visits([corrections.log.list_visits()[0].id], "alice", force=True)
    assert naming.enrollment.added == 1
    corrections.undo(naming.edit_id)
    assert list_sample_ids(recognizer, "alice") == expected_ids


@pytest.mark.parametrize("old_count", [3, 12, 21])
def test_new_samples_count_in_full_on_any_number_of_old_ones(recognizer, faces, enroll, old_count):
    old_identity = faces.draw_identity()
    identities = {"added": faces.draw_identity(old_identity, 0.3), "fresh": faces.draw_identity()}
    enroll("added", old_identity, old_count)
    leads = {}
    for name, identity in identities.items():
        person_id = enroll(name, identity, 3).person_id
        index = recognizer.get_index()
        probes = [faces.draw_identity(identity, 0.7) for _ in range(100)]
        leads[name] = np.mean(
            [
                index.score_person(person_id, Template(probe, np.zeros(LIGHTING_SIZE)), 0.003).lead
                for probe in probes
            ]
        )
    assert leads["added"] > leads["fresh"] - 0.04


@pytest.mark.parametrize("seed", range(20))
def test_the_rate_fractions_sum_to_one(faces, seed):
    rng, identities = np.random.default_rng(seed), [faces.draw_identity() for _ in range(3)]
    times = rng.integers(rng.integers(1, 7), size=rng.integers(1, 30))
    vectors = np.array([faces.draw_identity(identities[time % 3], 0.85) for time in times])
    references = build_references(vectors, vectors, np.ones(len(times)), times)
    fractions = [reference.rate_fraction for reference in references.pooled + references.samples]
    assert sum(fractions) == pytest.approx(1) and min(fractions) > 0
    if len(set(times % 3)) == 1:
        assert [reference.rate_fraction for reference in references.pooled] == [
            POOLED_RATE_FRACTION
        ]


def test_replace_keeps_the_id_and_the_visits(cli, media):
    cli("enroll", "alice", media / "grace.jpg")
    cli("run", "--camera", media / "grace.avi")
    (before,) = cli("people", "alice", "--json").lines
    assert cli("enroll", "alice", media / "eileen.jpg").fails_with("--replace")
    assert cli("enroll", "alice", media / "eileen.jpg", "--replace").status == 0
    (after,) = cli("people", "alice", "--json").lines
    assert (after["id"], after["visits"], after["samples"]) == (before["id"], before["visits"], 1)
    results = cli("identify", media / "grace.jpg", media / "eileen.jpg", "--json").lines
    assert len(after["visits"]) == 1
    assert [result["faces"][0]["name"] for result in results] == [None, "alice"]


def test_a_failed_replacement_keeps_the_old_samples(recognizer_with_grace, media, monkeypatch):
    expected_ids = list_sample_ids(recognizer_with_grace, "Grace")
    monkeypatch.setattr(Gallery, "add_samples", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        recognizer_with_grace.enroll("Grace", media / "eileen.jpg", replace=True)
    assert list_sample_ids(recognizer_with_grace, "Grace") == expected_ids


def test_samples_are_removed_all_or_none(cli, faces, enroll):
    enroll("alice", faces.draw_identity(), 3)
    (other_id,) = enroll("bob", faces.draw_identity(), 1).sample_ids
    first, second, third = cli("samples", "alice", "--json").lines
    remove = "samples", "alice", "--remove", first["number"], "--remove"
    assert cli(*remove, other_id).fails_with("alice has no sample")
    assert cli(*remove, "9" * 30).fails_with("No sample")
    assert cli(*remove, second["id"], "--remove", third["id"]).fails_with("only sample")
    assert cli(*remove, second["id"], "--json").lines == [third]
    assert third["id"] in cli("samples", "alice").out
