import cv2
import numpy as np
import pytest

from edge_face.errors import ModelError
from edge_face.vision.faces import load_face_detector
from edge_face.vision.geometry import transform_points
from edge_face.vision.liveness import (
    CONTEXT_SCALE,
    SPOOF_LOGIT,
    compute_context_transform,
    crop_context,
    estimate_liveness,
    load_liveness_model,
)

from ..support import SHARED, needs_shared

SIZE = 128


def get_context_corners(box, shape):
    """The crop's top-left and bottom-right corners, in continuous image coordinates."""
    inverse = cv2.invertAffineTransform(compute_context_transform(np.array(box), shape, SIZE))
    return transform_points(np.array([[-0.5, -0.5], [SIZE - 0.5, SIZE - 0.5]]), inverse) + 0.5


def test_context_is_centred_on_a_face_far_from_the_edges():
    corners = get_context_corners([280, 200, 80, 80], (480, 640, 3))
    assert corners.mean(0) == pytest.approx([320, 240])
    assert corners[1] - corners[0] == pytest.approx([80 * CONTEXT_SCALE] * 2)


def test_context_is_a_square_inside_the_image_for_any_box():
    rng = np.random.default_rng(0)
    for _ in range(300):
        height, width = rng.integers(1, 2000, 2)
        box = [*rng.uniform(-200, 2200, 2), *rng.uniform(0, 1500, 2)]
        start, end = get_context_corners(box, (height, width, 3))
        assert (start >= -1e-6).all()
        assert (end <= [width + 1e-6, height + 1e-6]).all()
        assert end[0] - start[0] == pytest.approx(end[1] - start[1])


@pytest.mark.parametrize("box", [[-20, -20, 60, 70], [600, 430, 60, 70], [50, 0, 500, 600]])
def test_context_at_an_edge_has_no_padding(box):
    image = np.full((480, 640, 3), 200, np.uint8)
    crop = crop_context(image, np.array(box, float), SIZE)
    assert crop.shape == (SIZE, SIZE, 3)
    assert (crop == 200).all()


@pytest.mark.parametrize("value", [0, 255])
def test_logit_of_a_uniform_image_is_finite(value):
    image = np.full((48, 64, 3), value, np.uint8)
    assert np.isfinite(estimate_liveness(load_liveness_model(), image, np.array([0, 0, 20, 20])))


def test_loader_rejects_another_kind_of_model():
    with pytest.raises(ModelError, match="detector"):
        load_liveness_model("detector")


def show_on_phone(image, box):
    """The face, bluish and overexposed, inside a black bezel in front of a grey wall."""
    x, y, width, height = box.astype(int)
    left, top, right, bottom = max(0, x - 25), max(0, y - 50), x + width + 25, y + height + 60
    result = np.full_like(image, 110)
    cv2.rectangle(result, (left - 14, top - 30), (right + 14, bottom + 30), (8, 8, 8), -1)
    result[top:bottom, left:right] = np.clip(
        image[top:bottom, left:right] * [1.4, 1.3, 1.2], 0, 255
    )
    return result


@needs_shared
def test_webcam_faces_are_accepted_and_score_lower_on_a_phone():
    model, detector, logits = load_liveness_model(), load_face_detector(), []
    for path in sorted((SHARED / "data" / "webcam").glob("*.mp4")):
        image = cv2.VideoCapture(str(path)).read()[1]
        box = max((face.box for face in detector.detect_faces(image, 0.5)), key=lambda box: box[2])
        logits.append(
            [estimate_liveness(model, x, box) for x in (image, show_on_phone(image, box))]
        )
    live, spoof = np.transpose(logits)
    assert live.min() > SPOOF_LOGIT
    assert (spoof < SPOOF_LOGIT).mean() > 0.8
