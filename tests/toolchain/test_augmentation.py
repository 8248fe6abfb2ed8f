import numpy as np
import pytest
import torch

from edge_face.toolchain.augmentation.augmenter import Augmenter
from edge_face.toolchain.augmentation.occlusion import add_glasses, add_mask
from edge_face.toolchain.augmentation.pose_synthesis import build_yaw_tables, increase_yaw
from edge_face.toolchain.data.conditions import CONDITIONS
from edge_face.vision.geometry import ARCFACE, MIRRORED

from ..support import grace

HALF_TURNED = torch.tensor([[37.0, 51], [71, 51], [64, 72], [41, 92], [68, 92]])
PROFILE = torch.tensor([[43.0, 51], [63, 50], [69, 71], [45, 93], [60, 92]])
FRONTAL = torch.tensor(ARCFACE, dtype=torch.float32)
COLUMNS = torch.arange(112.0).expand(1, 3, 112, 112)
"""A crop whose pixels hold their own column index."""
NO_TEMPLATES = torch.zeros(0, 3, 112, 112, dtype=torch.uint8)


def rotate(crop, landmarks, seed=0):
    torch.manual_seed(seed)
    return increase_yaw(crop, landmarks[None], build_yaw_tables())[0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_yaw_keeps_the_order_of_a_row_and_is_symmetric(seed):
    right = rotate(COLUMNS, HALF_TURNED, seed)
    mirrored = (torch.tensor([111, 0]) + HALF_TURNED * torch.tensor([-1, 1]))[MIRRORED]
    assert right.diff(dim=1).min() > -1e-3
    assert (right - rotate(COLUMNS.flip(3), mirrored, seed).flip(1)).abs().max() < 0.01


def test_yaw_moves_the_nose_outwards():
    assert (rotate(COLUMNS, HALF_TURNED)[72] - 64).abs().argmin() > 65


@pytest.mark.parametrize("landmarks", [FRONTAL, PROFILE])
def test_only_half_turned_faces_are_rotated(landmarks):
    assert torch.allclose(rotate(COLUMNS, landmarks), COLUMNS[0, 0], atol=1e-3)


def test_a_mask_covers_the_mouth_and_sunglasses_cover_the_eyes():
    torch.manual_seed(0)
    crops, landmarks = torch.full((64, 3, 112, 112), 2.0), FRONTAL.expand(64, 5, 2)
    masked, tinted = add_mask(crops, landmarks, NO_TEMPLATES), add_glasses(crops, landmarks, True)
    assert masked[..., 95, 56].max() < 1.5 and masked[..., 40, 38].min() > 1.99
    assert tinted[..., 52, 38].max() < 1.5 and tinted[..., 95, 56].min() > 1.99


def test_the_augmenter_is_seeded_and_never_misaligns_labelled_rows():
    crops, augmenter = torch.rand(128, 3, 112, 112), Augmenter(NO_TEMPLATES)

    def augment(seed):
        torch.manual_seed(seed)
        return augmenter(crops.clone(), FRONTAL.expand(128, 5, 2), 32)

    (first, is_face), (repeated, _), (other, _) = map(augment, (1, 1, 2))
    assert torch.equal(first, repeated) and not torch.equal(first, other)
    assert first.abs().max() <= 1 and is_face[:32].all() and not is_face.all()


@pytest.mark.parametrize("name", [name for name in CONDITIONS if name != "clean"])
def test_a_condition_changes_a_copy_and_moves_the_landmarks_with_the_face(recognizer, name):
    original, (face,) = grace().copy(), recognizer.embed(grace())
    image, landmarks = CONDITIONS[name](grace(), face.landmarks, np.random.default_rng(0))
    assert np.array_equal(grace(), original) and not np.array_equal(image, original)
    relative = landmarks / image.shape[1::-1]
    assert relative == pytest.approx(face.landmarks / original.shape[1::-1], abs=0.01)
