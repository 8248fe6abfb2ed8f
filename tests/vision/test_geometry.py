import zlib

import cv2
import numpy as np
import pytest

from edge_face.vision import heads
from edge_face.vision.geometry import (
    ARCFACE,
    compute_iou,
    downscale_image,
    estimate_alignment,
    suppress_non_maxima,
    transform_points,
    warp_image,
)


@pytest.mark.parametrize(
    ("others", "expected"),
    [([], []), ([[0, 0, 2, 2]], [1]), ([[1, 0, 2, 2], [2, 2, 1, 1], [0, 0, 0, 0]], [1 / 3, 0, 0])],
)
def test_iou_of_one_box_with_others(others, expected):
    assert compute_iou(np.array([[0, 0, 2, 2]]), np.reshape(others, (-1, 4)))[0] == pytest.approx(
        expected
    )


def test_suppression_keeps_the_highest_score_of_each_cluster():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 10, 10], [50, 0, 10, 10.0]])
    assert suppress_non_maxima(boxes[:0], np.zeros(0)).tolist() == []
    assert suppress_non_maxima(boxes, np.array([0.5, 0.9, 0.6])).tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(20))
def test_alignment_undoes_any_rotation_scale_and_shift(seed):
    a, b, x, y = np.random.default_rng(seed).normal(size=4) * [3, 3, 500, 500]
    points = transform_points(ARCFACE, np.array([[a, -b, x], [b, a, y]]))
    assert transform_points(points, estimate_alignment(points)) == pytest.approx(ARCFACE)


@pytest.mark.parametrize("seed", range(10))
def test_outputs_decode_to_what_was_encoded(seed):
    rng = np.random.default_rng(seed)
    boxes, landmarks, origins = (
        rng.uniform(5, 90, (3, 4)),
        rng.uniform(0, 99, (3, 5, 2)),
        rng.uniform(0, 99, (3, 2)),
    )
    decoded = heads.decode(heads.encode(boxes, landmarks, origins, 24), origins, 24)
    assert decoded[0] == pytest.approx(boxes)
    assert decoded[1] == pytest.approx(landmarks)


def test_downscaling_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    assert np.ptp(warp_image(stripes, np.array([[0.25, 0, -9], [0, 0.25, -9]]), 48)) < 5
    assert np.ptp(downscale_image(stripes, 0.23)) < 5


def test_warp_is_identical_in_every_opencv_version():
    image = (np.arange(90_000).reshape(100, 300, 3) ** 2 % 251).astype(np.uint8)
    matrix = np.array([[0.81, 0.13, -20.3], [-0.13, 0.81, 5.7]])
    crop = warp_image(image, matrix, 48)
    assert (
        np.abs(crop.astype(int) - cv2.warpAffine(image, matrix, (48, 48), borderMode=1)).mean()
        < 1.5
    )
    assert zlib.crc32(crop.tobytes()) == 3238369915


@pytest.mark.parametrize("x", [10, 39_950])
def test_warp_at_either_end_of_a_panorama(x):
    image = np.random.default_rng(0).integers(0, 256, (60, 40_000, 3), np.uint8)
    assert np.array_equal(
        warp_image(image, np.array([[1.0, 0, -x], [0, 1, 0]]), 48), image[:48, x : x + 48]
    )
