import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch import nn

from edge_face.errors import DataError, ModelError
from edge_face.portraits import make_room
from edge_face.settings import Settings
from edge_face.toolchain.augmentation.context import draw_view
from edge_face.toolchain.augmentation.spoofs import compose_spoofs
from edge_face.toolchain.checkpoint import Checkpoint, load_checkpoint
from edge_face.toolchain.data.liveness import (
    STORED_CONTEXT_SCALE,
    Category,
    build_context_set,
    load_context_set,
    sample_network_inputs,
)
from edge_face.toolchain.scoring.command import command as evaluate
from edge_face.toolchain.scoring.liveness import score_liveness
from edge_face.toolchain.training.liveness import LivenessTask
from edge_face.toolchain.training.liveness_teacher import LivenessTeacher
from edge_face.toolchain.training.loop import Stage, train
from edge_face.toolchain.training.replay import ReplayBuffer

from ..support import grace, make_scene

FACES = torch.tensor([[0, 0, 2 / STORED_CONTEXT_SCALE]]).expand(64, 3)


class FakeTeacher(nn.Module):
    feature_count = 3

    def forward(self, images):
        return images.std((1, 2, 3)) * 20 - 4, images.mean((2, 3))


@pytest.fixture(scope="module")
def contexts(people, tmp_path_factory):
    directory = tmp_path_factory.mktemp("liveness")
    for category, person in ("live", "grace"), ("spoof", "eileen"), ("photo", "grace"):
        shutil.copytree(people / person, directory / category)
    (directory / "background").mkdir()
    for index in range(2):
        cv2.imwrite(str(directory / "background" / f"{index}.jpg"), make_room())
    assert build_context_set(directory, directory / "contexts") == 20
    return directory / "contexts"


def test_context_set_keeps_categories_and_face_positions(contexts):
    samples = load_context_set(contexts)
    assert np.bincount(samples.categories).tolist() == [6, 6, 6, 2]
    faces = samples.faces[samples.get_indices(Category.LIVE)]
    assert np.abs(faces[:, :2]).max() < 0.3
    assert faces[:, 2].min() >= 2 / STORED_CONTEXT_SCALE - 1e-3
    assert len(load_context_set(contexts, 5).images) == 5
    assert sample_network_inputs(contexts, 64, 30).shape == (30, 64, 64, 3)


def test_missing_inputs_are_named(tmp_path):
    (tmp_path / "live").mkdir()
    with pytest.raises(DataError, match="spoof, photo, background"):
        build_context_set(tmp_path, tmp_path / "output")
    with pytest.raises(DataError, match="label liveness"):
        load_context_set(tmp_path)
    with pytest.raises(ModelError, match=r"MiniFASNet\.py"):
        LivenessTeacher(tmp_path)
    with pytest.raises(DataError, match="no clips"):
        list(score_liveness(tmp_path, Settings(), "on"))


def test_every_view_contains_the_centre_of_the_face():
    torch.manual_seed(0)
    view = draw_view(FACES, 32)
    assert (view.u.square() + view.v.square()).amin((1, 2, 3)).max() < 0.01


@pytest.mark.parametrize("is_screen", [False, True])
def test_synthetic_attacks_are_seen_with_and_without_their_edges(is_screen):
    def compose(background_value):
        torch.manual_seed(0)
        backgrounds = torch.full((64, 3, 32, 32), background_value)
        return compose_spoofs(torch.full((64, 3, 48, 48), 0.4), FACES, backgrounds, is_screen)

    dark, bright = compose(0.0), compose(1.0)
    assert dark.min() >= 0
    assert bright.max() <= 1
    background_fractions = ((bright - dark).mean(1) > 0.28).float().mean((1, 2))
    assert (background_fractions > 0.15).sum() >= 5
    assert (background_fractions < 0.01).sum() >= 5


def test_training_updates_the_network(contexts, tmp_path):
    checkpoint, path = Checkpoint("liveness", 0), tmp_path / "liveness.pt"
    task = LivenessTask(checkpoint.build_network(), load_context_set(contexts), FakeTeacher())
    initial_weights = task.network.head.weight.clone()
    train(task, {path: checkpoint}, Stage("train liveness", steps=2, batch_size=8))
    weights = load_checkpoint(path).weights
    assert all(value.isfinite().all() for value in weights.values())
    assert not torch.equal(task.network.head.weight, initial_weights)


def test_replay_buffer_returns_new_rows_and_then_recent_ones():
    buffer = ReplayBuffer(capacity=5, replay_factor=4)
    for start in range(0, 20, 2):
        rows = torch.arange(start, start + 2)
        values, negated = buffer.extend_batch(rows, -rows)
        assert values[:2].tolist() == rows.tolist()
        assert len(values) == 10
        assert torch.equal(negated, -values)
        assert set(values.tolist()) <= set(range(max(0, start - 3), start + 2))


def test_a_motionless_clip_is_named_only_with_liveness_off(tmp_path):
    clip = tmp_path / "room" / "portrait" / "first"
    clip.mkdir(parents=True)
    for index in range(24):
        cv2.imwrite(str(clip / f"{index:02}.jpg"), make_scene((grace(), 320)))
    for mode, named_count in ("off", 1), ("on", 0):
        arguments = ["liveness", "--clips", str(tmp_path), "--liveness", mode, "--json"]
        result = CliRunner().invoke(evaluate, arguments, catch_exceptions=False)
        assert json.loads(result.stdout) == {
            "source": "room",
            "label": "portrait",
            "clips": 1,
            "enrolled_clips": 1,
            "named_clips": named_count,
            "visits": 1,
            "spoof_visits": 1 - named_count,
        }
