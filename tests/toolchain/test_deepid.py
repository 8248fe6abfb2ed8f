from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from edge_face.toolchain.checkpoint import load_checkpoint
from edge_face.toolchain.components import fit_principal_components
from edge_face.toolchain.data.pack import as_tile
from edge_face.toolchain.data.patches import cut_patches
from edge_face.toolchain.inference import to_input_tensor
from edge_face.toolchain.networks import DESIGNS
from edge_face.toolchain.networks.deepid import PATCHES, WITHOUT_SKIP, Ensemble, PatchNetwork
from edge_face.toolchain.scoring import neural_verifier
from edge_face.toolchain.scoring.joint_bayesian import JointBayesian, fit_covariances
from edge_face.vision.embed import crop_model_input

from ..support import grace


def draw_covariance(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T / size + 0.1 * np.eye(size)


def draw_people(rng, between, within, people):
    """One to five faces of each person, sorted by person."""
    person, zero = np.repeat(np.arange(people), rng.integers(1, 6, people)), between[0] * 0
    identities = rng.multivariate_normal(zero, between, people)
    return identities[person] + rng.multivariate_normal(zero, within, len(person)), person


def compute_exact_log_ratio(x, y, between, within, pooled):
    def log_density(shared):
        joint = np.block([[between + within / pooled, shared], [shared, between + within]])
        both = np.hstack([x, y])
        return -((both @ np.linalg.inv(joint) * both).sum(1) + np.linalg.slogdet(joint)[1]) / 2

    return log_density(between) - log_density(between * 0)


@pytest.mark.parametrize("seed", range(4))
def test_joint_bayesian_finds_known_covariances_and_their_likelihood_ratio(seed):
    rng = np.random.default_rng(seed)
    between, within = draw_covariance(rng, 5), draw_covariance(rng, 5)
    vectors, person = draw_people(rng, between, within, 20_000)
    fitted, found = (
        JointBayesian.fit(vectors + 3, person),
        fit_covariances(vectors - vectors.mean(0), person),
    )
    assert np.abs(np.array(found) - [between, within]).max() < 0.07
    x, y = vectors[:200], vectors[1:201]
    for pooled in 1, 3:
        ratios = fitted.compute_log_ratio(x + 3, y + 3, pooled)
        exact = compute_exact_log_ratio(x - vectors.mean(0), y - vectors.mean(0), *found, pooled)
        assert ratios == pytest.approx(exact, abs=1e-6)
        assert np.abs(ratios - compute_exact_log_ratio(x, y, between, within, pooled)).mean() < 0.1


def test_the_neural_verifier_learns_which_values_tell_people_apart():
    rng, is_informative = np.random.default_rng(0), np.arange(96) % 6 == 0
    vectors, person = draw_people(
        rng, np.diag(is_informative * 4.0), np.diag(np.where(is_informative, 1, 25.0)), 1500
    )
    vectors, known = vectors.astype(np.float32), person < 1000
    verifier = neural_verifier.fit_neural_verifier(vectors[known].reshape(-1, 2, 48), person[known])
    vectors, person = vectors[~known], person[~known]
    assert ((verifier.score(vectors[1:], vectors[:-1]) > 0) == (np.diff(person) == 0)).mean() > 0.93


@pytest.mark.parametrize("length", [40, 2000])
def test_principal_components(length):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(length, 3)))[0]
    vectors = rng.normal(size=(500, 3)) * [30, 10, 3] @ axes.T + rng.normal(7, 0.01, (500, length))
    assert np.abs(fit_principal_components(vectors, 3)[1].T @ axes) == pytest.approx(
        np.eye(3), abs=0.05
    )


def test_the_network_and_patches_are_the_papers():
    assert len(set(PATCHES)) == 60
    assert not any(patch.grey for patch in PATCHES[:30]) and all(p.grey for p in PATCHES[30:])
    assert [patch.landmark for patch in PATCHES[:30]] == [None] * 15 + [0, 1, 2, 3, 4] * 3
    kernels = [(20, 3, 4, 4), (40, 20, 3, 3), (60, 40, 3, 3), (80, 60, 2, 2), (160, 80, 2, 1)]
    for patch, expected in (PATCHES[0], [*kernels, (160, 60, 3, 2)]), (WITHOUT_SKIP, kernels):
        assert [w.shape for w in PatchNetwork(patch).parameters() if w.ndim == 4] == expected


@pytest.fixture
def face(recognizer):
    found = recognizer.embed(grace())[0]
    return as_tile(found.crop, found.landmarks)


def to_tensors(face):
    tile, points = face
    return torch.tensor(tile[None]).permute(0, 3, 1, 2) / 255, torch.tensor(points[None]).float()


def test_a_landmark_patch_is_centred_on_its_landmark(face):
    crops, landmarks = to_tensors(face)
    crops[:] = torch.arange(112) / 112
    for patch in PATCHES:
        values = cut_patches(patch, crops, landmarks)
        assert values.shape == (1, 1 if patch.grey else 3, *patch.shape)
        if patch.landmark is not None:
            column = (values[0, 0, 15, 15] + 1) * 56
            assert column.item() == pytest.approx(face[1][patch.landmark, 0], abs=0.01)


def test_the_converted_ensemble_sees_the_patches_that_it_trained_on(face):
    ensemble, inputs = Ensemble(PATCHES[:5]).eval(), []
    for network in ensemble:
        network.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    ensemble(to_input_tensor(crop_model_input(DESIGNS["deepid"].info, face[0])[None], ensemble))
    for patch, converted in zip(PATCHES[:5], inputs, strict=True):
        trained = cut_patches(patch, *to_tensors(face))
        assert torch.cosine_similarity(converted.flatten(), trained.flatten(), 0) > 0.97


@pytest.fixture
def pack(face):
    """Sixty synthetic people: one portrait under a pattern for each, with noise."""
    rng, person = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    patterns = [cv2.resize(rng.normal(0, 35, (8, 8, 3)), (112, 112)) for _ in range(60)]
    tiles = face[0] + np.array(patterns)[person] + rng.normal(0, 8, (360, 112, 112, 3))
    Path("pack").mkdir()
    np.save("pack/tiles.npy", tiles.clip(0, 255).astype(np.uint8))
    landmarks = np.tile(face[1] * 2, (360, 1, 1)).astype(np.uint8)
    np.savez("pack/labels.npz", person=person, landmarks_x2=landmarks, embedding=np.zeros((360, 0)))
    return "pack"


def test_an_ensemble_trains_converts_and_runs_like_any_model(cli, pack, media):
    result = cli("train", "deepid5", "--data", pack, "--steps", 40, "--batch", 16)
    assert "Wrote runs/deepid5.tflite" in result.out, result.err
    assert load_checkpoint(Path("runs/deepid5.pt")).stages[0]["curve"][-1]["accuracy"] > 0.95
    model = "--model", "runs/deepid5.tflite", "--json"
    (line,) = cli("embed", media / "grace.jpg", *model).lines
    assert len(line["faces"][0]["embedding"]) == 150
    assert cli("enroll", "Grace", media / "grace.jpg", *model).status == 0
    events = cli("run", "--camera", media / "eileen.avi", *model).lines
    assert [event["name"] for event in events] == [None, None] and events[1]["event"] == "left"


@pytest.mark.slow
def test_the_table_has_each_ensemble_under_each_verifier(cli, pack, people, monkeypatch):
    monkeypatch.setattr(neural_verifier, "STEPS", 5)
    argv = "deepid", "--data", pack, "--steps", 2, "--batch", 8, "--no-convert"
    assert cli("train", *argv).status == 0
    rows = cli("evaluate", "runs/deepid.pt", "--photos", people, "--held-out", pack, "--json").lines
    assert [(row["patches"], row["skip_connection"]) for row in rows] == [
        (1, False),
        *((count, True) for count in (1, 5, 15, 30, 60)),
    ]
    assert (np.diff([row["multiply_adds"] for row in rows]) > 0).all()
    assert all(
        0.4 < row[name] <= 1 for row in rows for name in ("cosine", "joint_bayesian", "neural")
    )
    assert rows[-1]["cosine"] > 0.6


def test_joint_bayesian_for_any_embedder(cli, pack, people):
    (scores,) = cli(
        "evaluate", "--photos", people, "--held-out", pack, "--pairs-only", "--json"
    ).lines
    assert scores["accuracy_by_joint_bayesian"] > 0.9
    assert 0 <= scores["held_out_named_by_joint_bayesian"] <= 1
    assert cli("evaluate", "--photos", people, "--held-out", people).fails_with("more people")
    assert cli("train", "deepid1", "--data", people).fails_with("at least 15")
