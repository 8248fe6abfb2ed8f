"""The detector's and the refiner's labels, crops, targets, training and scoring."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import torch

from edge_face.errors import DataError
from edge_face.toolchain.checkpoint import load_checkpoint
from edge_face.toolchain.data.scene_augmentation import draw_mask
from edge_face.toolchain.data.scene_crops import (
    create_similarity,
    crop_close_up,
    crop_scene,
    paste_scene,
)
from edge_face.toolchain.data.scene_labelling import average_estimates
from edge_face.toolchain.data.scenes import Scene, SceneKind, read_scenes, read_wider
from edge_face.toolchain.networks.detector import DETECTOR
from edge_face.toolchain.scoring.detection import score_detections
from edge_face.toolchain.training.detection import IGNORED, build_mosaics, compute_targets
from edge_face.toolchain.training.refiner_samples import TEMPLATE_BOX
from edge_face.vision import heads
from edge_face.vision.detect import Detection
from edge_face.vision.geometry import ARCFACE, MIRRORED

from ..support import ROOT, SHARED, eileen, grace, make_scene, needs_shared

TEACHER = SHARED / "peers/yunet_n_dynamic.onnx"
MARKER_VALUES = np.array([50, 100, 150, 200, 250])


def create_marked_scene(scale=4, is_certain=True):
    """One face, with a disc of a distinct value at each landmark."""
    image, landmarks = np.zeros((120 * scale, 120 * scale, 3), np.uint8), ARCFACE * scale
    for point, value in zip(landmarks, MARKER_VALUES.tolist(), strict=True):
        cv2.circle(image, point.round().astype(int).tolist(), 7 * scale, (value,) * 3, cv2.FILLED)
    return Scene(image, TEMPLATE_BOX[None] * scale, landmarks[None], np.array([is_certain]))


def read_markers(scene):
    x, y = scene.landmarks[0].round().astype(int).T
    return scene.image[y, x, 0]


@pytest.mark.parametrize("seed", range(12))
def test_labels_follow_the_pixels_through_a_crop(seed):
    rng, mirror = np.random.default_rng(seed), seed % 2 == 1
    scale, roll = rng.uniform(0.08, 0.4), rng.uniform(-3, 3)
    matrix = create_similarity(np.full(2, 280), np.full(2, 64), scale, roll, mirror)
    crop = crop_scene(create_marked_scene(), matrix, 128)
    assert read_markers(crop) == pytest.approx(MARKER_VALUES[MIRRORED if mirror else ...], abs=20)
    assert crop.boxes[0, 2:] == pytest.approx(TEMPLATE_BOX[2:] * 4 * scale)


@pytest.mark.parametrize("seed", range(5))
def test_labels_follow_the_pixels_through_a_close_up(seed):
    close_up = crop_close_up(create_marked_scene(), 0, np.random.default_rng(seed))
    assert close_up.image.size < create_marked_scene().image.size
    assert read_markers(close_up)[:3].tolist() == MARKER_VALUES[:3].tolist()


@pytest.mark.parametrize(("x", "expected_count"), [(56, 1), (120, 2)])
def test_pasting_drops_a_covered_face(x, expected_count):
    crop = crop_scene(create_marked_scene(1), np.eye(2, 3), 128)
    matrix = create_similarity(np.full(2, 56), np.array([x, 58]), 0.5)
    assert len(paste_scene(crop, create_marked_scene(1), matrix).boxes) == expected_count


@pytest.mark.parametrize("seed", range(5))
def test_drawn_mask_covers_the_mouth_and_not_the_eyes(seed):
    scene = create_marked_scene(1)
    draw_mask(scene.image, scene.boxes[0], scene.landmarks[0], np.random.default_rng(seed))
    assert (read_markers(scene) == MARKER_VALUES)[[0, 1, 3, 4]].tolist() == [1, 1, 0, 0]


def test_landmark_outliers_are_discarded():
    estimate = np.concatenate([TEMPLATE_BOX, ARCFACE.ravel()])
    estimates = [estimate - 1, estimate + 1, estimate + 30]
    assert average_estimates(estimates, TEMPLATE_BOX) == pytest.approx(estimate)
    assert np.isnan(average_estimates(estimates[1:], TEMPLATE_BOX)[4:]).all()


def test_positive_cells_decode_to_their_face():
    scene, head = create_marked_scene(1), DETECTOR.levels[1]
    assert not compute_targets([scene], 0)[..., 0].any()
    (targets,) = compute_targets([scene], 1)
    rows, columns = np.nonzero(targets[..., 0] == 1)
    origins = heads.get_cell_origins(rows, columns, head["stride"])
    boxes, landmarks = heads.decode(targets[rows, columns, 2:], origins, head["usual_side"])
    assert len(rows) >= 4
    assert np.abs(boxes - scene.boxes).max() < 1e-3
    assert np.abs(landmarks - scene.landmarks).max() < 1e-3


def test_uncertain_face_is_ignored():
    labels = compute_targets([create_marked_scene(1, is_certain=False)], 1)[..., 0]
    assert np.unique(labels).tolist() == [IGNORED, 0]


def test_mosaic_is_row_major():
    squares = torch.arange(4).reshape(4, 1, 1, 1).expand(4, 2, 2, 1)
    assert build_mosaics(squares)[0, ::2, ::2, 0].tolist() == [[0, 1], [2, 3]]


def test_scores_count_large_faces_and_boxes_on_no_face():
    truth = np.array([[0, 0, 50, 50], [100, 0, 50, 50], [200, 0, 20, 20.0]])
    boxes = {0.9: truth[0], 0.8: truth[2], 0.7: [300, 0, 50, 50], 0.6: truth[1]}
    detections = [Detection(np.array(box), ARCFACE, score) for score, box in boxes.items()]
    scores = score_detections([(truth, detections), (truth[:0], [])])
    assert (scores.compute_recall(), scores.count_false_per_photo()) == (1, 0.5)
    assert scores.find_threshold(0.1) == 0.7
    assert scores.compute_recall(0.7) == 0.5


def test_wider_split_is_by_the_number_in_the_name():
    with pytest.raises(DataError, match=r"label\.txt"):
        read_wider(Path(), (0,))
    Path("label.txt").write_text("# a/b_4.jpg\n1 2 3 4\n0 0 0 0\n# a/b_6.jpg\n5 6 7 8\n")
    ((path, boxes),) = read_wider(Path(), (0, 1)).items()
    assert (path.name, boxes.tolist()) == ("b_4.jpg", [[1, 2, 3, 4]])


@pytest.fixture
def scenes(cli, people):
    for name, image in (
        ("party/two.jpg", make_scene((grace(), 180), (eileen(), 440))),
        ("party/none.jpg", make_scene()),
        ("pets/cat.jpg", skimage.data.chelsea()[..., ::-1]),
    ):
        Path(name).parent.mkdir(exist_ok=True)
        cv2.imwrite(name, image)
    options = "--candid", "party", "--empty", "pets", "--masked", people / "eileen"
    assert cli("label", "scenes", people / "grace", *options, "--teacher", TEACHER).status == 0
    return Path("runs/scenes")


@needs_shared
def test_detector_and_refiner_train_on_labelled_scenes(cli, scenes):
    face_counts = {(kind, scene.is_certain.sum()) for kind, scene in read_scenes(scenes)}
    assert face_counts == {
        (SceneKind.PORTRAIT, 1),
        (SceneKind.MASKED, 1),
        (SceneKind.CANDID, 0),
        (SceneKind.CANDID, 2),
        (SceneKind.EMPTY, 0),
    }
    for arch, options in ("detector", []), ("refiner", ["--detector", "runs/detector.pt"]):
        argv = "train", arch, "--scenes", scenes, "--batch", 16, "--no-convert", *options
        assert cli(*argv, "--steps", 2, "-o", "initial.pt").status == 0
        assert cli(*argv, "--steps", 25).status == 0
        initial, trained = (
            load_checkpoint(Path(path)).stages[-1]["curve"][-1]["loss"]
            for path in ("initial.pt", f"runs/{arch}.pt")
        )
        assert trained < initial
        Path("initial.pt").unlink()


@needs_shared
def test_labelling_names_an_unreadable_photo(cli):
    Path("photos").mkdir()
    shutil.copy(ROOT / "LICENSE", "photos/damaged.jpg")
    assert cli("label", "scenes", "photos", "--teacher", TEACHER).fails_with("damaged.jpg")
    assert not Path("runs/scenes/scenes.jsonl").exists()


@pytest.mark.parametrize("seed", range(4))
def test_bundled_models_detect_a_masked_close_up(recognizer, seed):
    image = grace()[:512].copy()
    (face,) = recognizer.embed(image)
    draw_mask(image, np.array(face.box), face.landmarks, np.random.default_rng(seed))
    x, y, width, height = np.round(face.box).astype(int)
    assert len(recognizer.embed(image[y : y + height, x : x + width])) == 1


def test_bundled_models_detect_no_face_in_a_cat(recognizer):
    assert recognizer.embed(skimage.data.chelsea()[..., ::-1]) == []
