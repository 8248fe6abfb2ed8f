import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

from edge_face.arrays import l2_normalize
from edge_face.toolchain.checkpoint import Checkpoint, load_checkpoint
from edge_face.toolchain.data.blends import BlendBuffer
from edge_face.toolchain.data.face_bank import FaceBank
from edge_face.toolchain.data.pack import FaceSet
from edge_face.toolchain.networks import DESIGNS
from edge_face.toolchain.networks.nns import Variant, build_nns
from edge_face.toolchain.networks.warm_start import warm_start
from edge_face.toolchain.training import losses
from edge_face.vision.geometry import ARCFACE
from edge_face.vision.model_file import read_model

from ..support import ROOT, find_free_port

TEACHER = ROOT / "models/nns4.pt"


@pytest.fixture
def train(cli, people):
    return lambda options, arch="nns4": cli(
        "train", *arch.split(), "--data", people, *options.split()
    )


def read_losses(path):
    return [point["loss"] for point in load_checkpoint(Path(path)).stages[-1]["curve"]]


def draw_labelled_vectors(seed):
    """Runs of four faces; one person has two runs."""
    vectors = l2_normalize(np.random.default_rng(seed).normal(size=(20, 4)))
    pairs = [(a, p) for a, p in itertools.permutations(range(20), 2) if a // 4 == p // 4]
    return vectors, np.repeat([0, 1, 2, 3, 0], 4), pairs


@pytest.mark.parametrize(
    ("name", "max_multiply_adds"),
    [("nns1", 220e6), ("nns2", 60e6), ("nns3", 20e6), ("nns4", 8e6), ("nn1", 2e9), ("nn2", 2e9)],
)
def test_each_design_is_within_its_cost(name, max_multiply_adds):
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        output = DESIGNS[name].build(128).eval()(torch.zeros(1, 3, *DESIGNS[name].info.size))
    assert output.shape == (1, 128)
    assert max_multiply_adds / 2 < counter.get_total_flops() / 2 <= max_multiply_adds


@pytest.mark.parametrize("seed", range(5))
def test_the_triplet_loss_agrees_with_brute_force(seed):
    vectors, person, pairs = draw_labelled_vectors(seed)
    distances, expected = 2 - 2 * vectors @ vectors.T, []
    for anchor, positive in pairs:
        gaps = distances[anchor, person != person[anchor]] - distances[anchor, positive]
        if len(semi_hard := gaps[(gaps > 0) & (gaps < losses.TRIPLET_MARGIN)]):
            expected.append(losses.TRIPLET_MARGIN - semi_hard.min())
    loss = losses.compute_triplet_loss(torch.from_numpy(vectors), torch.from_numpy(person))
    assert loss.item() == pytest.approx(np.mean(expected), rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_contrastive_loss_agrees_with_brute_force(seed):
    vectors, person, pairs = draw_labelled_vectors(seed)
    odds = np.exp(losses.CONTRASTIVE_SCALE * vectors @ vectors.T)
    expected = [
        -np.log(odds[a, p] / (odds[a, p] + odds[a, person != person[a]].sum())) for a, p in pairs
    ]
    loss = losses.compute_contrastive_loss(torch.from_numpy(vectors), torch.from_numpy(person))
    assert loss.item() == pytest.approx(np.mean(expected), rel=1e-4)


def test_a_warm_start_keeps_the_function_of_the_smaller_network():
    torch.manual_seed(0)
    source = build_nns(Variant(32, 16, (32, 48, 96), (1, 1, 2), 32), 32)
    target = build_nns(Variant(32, 32, (48, 96, 144), (2, 3, 2), 48), 32)
    inputs = torch.randn(8, 3, 32, 32)
    source(inputs)  # Gives the batch norms statistics.
    warm_start(source.eval(), target.eval())
    assert torch.allclose(source(inputs), target(inputs), atol=1e-5)


def make_faces(targets, person, **labels):
    tiles = np.arange(len(person), dtype="u1")[:, None, None, None] + np.zeros((112, 112, 3), "u1")
    return FaceSet(tiles, targets, np.tile(ARCFACE, (len(person), 1, 1)), np.array(person), labels)


def test_held_out_people_and_excluded_faces_are_never_drawn():
    axes = np.eye(4, dtype=np.float32)
    faces = make_faces(axes[[0, 1, 1, 2, 3]], [0, 9, -1, -1, -1])
    assert (faces.held_out.tolist(), faces.training.tolist()) == ([1], [0, 3, 4])
    bank = FaceBank([faces])
    bank.prepare_targets({"test_photos": axes[[3]]})
    assert set(bank.draw(np.random.default_rng(0), 200)) == {0, 3}


def test_blends_are_drawn_as_soon_as_they_are_added():
    """The stand-in teacher labels the blends of each call with another axis."""
    axes, labels = torch.eye(4), {"pca_mean": np.zeros(4), "pca_basis": np.eye(4)}
    faces = make_faces(axes.numpy(), [-1] * 4, teacher_norm=np.ones(4), **labels)
    rows = iter(axes)
    bank = FaceBank([faces], lambda crops: next(rows).expand(len(crops), 4))
    bank.prepare_targets({})
    buffer = BlendBuffer(bank, 2)
    for step in range(3):
        buffer.add(torch.arange(2), torch.arange(4))
        assert set(F.normalize(buffer.draw(100)[2]).argmax(1).tolist()) == set(range(step + 1))


def test_a_killed_run_resumes_to_the_very_same_weights(train, monkeypatch):
    options = "--softmax 1 --steps 6 --batch 8 --save-seconds 0 --no-convert"
    assert train(f"{options} -o whole.pt").status == 0
    save = Checkpoint.save

    def save_and_interrupt(checkpoint, path):
        save(checkpoint, path)
        if checkpoint.progress.get("step") == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_interrupt)
        assert train(f"{options} -o resumed.pt").status == 130
    assert "Resuming resumed.pt at step 3" in train(f"{options} -o resumed.pt").err
    whole, resumed = (load_checkpoint(Path(name)) for name in ("whole.pt", "resumed.pt"))
    assert all(torch.equal(value, resumed.weights[name]) for name, value in whole.weights.items())
    assert resumed.weights["0.0.weight"].dtype == torch.float16 and not resumed.progress


def test_photos_and_a_teacher_give_a_model_that_separates_people(train, cli, people):
    result = train(f"--teacher {TEACHER} --steps 100 --batch 16 --dimensions 64 --augmentation 0.3")
    assert "Wrote runs/nns4.tflite" in result.out, result.err
    assert read_model("runs/nns4.tflite").info.dimensions == 64 and Path("runs/nns4.png").exists()
    assert "ranges" in load_checkpoint(Path("runs/nns4.pt")).calibration
    lines = cli("embed", people, "--model", "runs/nns4.tflite", "--json").lines
    embeddings = [line["faces"][0]["embedding"] for line in lines]
    cosines = np.inner(embeddings, embeddings)
    assert cosines[:6, :6].mean() > cosines[:6, 6:].mean() + 0.5


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["--contrast 1", "--distil-person 1 --rehearse 1"])
def test_each_identity_loss_falls(train, loss):
    options = f"--teacher {TEACHER} {loss} --batch 16 --augmentation 0 --rate 0.2 --no-convert"
    train(f"{options} --steps 1 -o first.pt")
    train(f"{options} --steps 130")
    assert read_losses("runs/nns4.pt")[-1] < read_losses("first.pt")[-1] * 0.85


def test_variants_train_together_from_a_warm_start_until_the_deadline(train):
    options = f"--from {TEACHER} --from {TEACHER} --triplet 1 --batch 8 --no-convert -o both"
    assert train(f"{options} --deadline {time.time() + 6}", "nns3 nns4").status == 0
    for arch in "nns3", "nns4":
        checkpoint = load_checkpoint(Path(f"both/{arch}.pt"))
        assert checkpoint.arch == arch and checkpoint.stages[-1]["minutes"] <= 0.2


@pytest.mark.slow
def test_triplets_with_offline_mining_on_two_processes(people):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={find_free_port()}"]
    argv = f"nns4 --data {people} --triplet 1 --mining offline --steps 4 --batch 8 --no-convert"
    subprocess.run([*launcher, ROOT / "tools/train.py", *argv.split()], check=True)
    assert load_checkpoint(Path("runs/nns4.pt")).stages[0]["samples"] == 2 * 4 * 8


@pytest.mark.slow
def test_every_process_ends_when_its_stage_does():
    """Gloo can deadlock as it is torn down, but only now and then."""
    ports = {str(find_free_port()) for _ in range(60)}
    command = [sys.executable, Path(__file__).with_name("many_stages.py"), *ports]
    group = os.environ | {"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2"}
    workers = [subprocess.Popen(command, env=group | {"RANK": rank}) for rank in "01"]
    try:
        assert [worker.wait(100) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


def test_invalid_options_are_explained(cli, train):
    assert cli("train", "nns4").fails_with("--data")
    assert train("").fails_with("--teacher")
    assert train(f"--from {ROOT / 'models/nns2.pt'}").fails_with("holds nns2")
    assert train(f"--from {TEACHER}", "nns3 nns4").fails_with("one --from for each")
    assert train("", "nns4 deepid").fails_with("trained together")
