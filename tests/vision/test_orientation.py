"""Photos that are stored sideways or upside down."""

import cv2
import numpy as np
import pytest
import skimage.data

from edge_face.capture.frame import rotate_image
from edge_face.capture.photos import Photo
from edge_face.portraits import make_room, paste_image
from edge_face.vision.detect import Detection, FaceDetector
from edge_face.vision.faces import load_face_detector
from edge_face.vision.orientation import ROTATIONS, estimate_rotation, undo_rotation
from edge_face.vision.photo_search import detect_in_photo

from ..support import SHARED, eileen, grace, make_scene, needs_shared


class PixelCounter:
    """A model that counts the pixels that it is given."""

    def __init__(self, model):
        self.model, self.info, self.pixel_count = model, model.info, 0

    def __call__(self, image):
        self.pixel_count += image.shape[0] * image.shape[1]
        return self.model(image)


@pytest.fixture(scope="module")
def detector():
    return load_face_detector()


@pytest.mark.parametrize("degrees", [0, *ROTATIONS])
@pytest.mark.parametrize("seed", range(3))
def test_undo_rotation_maps_landmarks_to_the_same_pixels(seed, degrees):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (30, 50, 3), np.uint8)
    landmarks = rng.integers(0, 30, (5, 2))
    face = undo_rotation(Detection(np.array([3, 4, 10, 20]), landmarks, 1), degrees, image.shape)
    (x, y), (rotated_x, rotated_y) = face.landmarks.T, landmarks.T
    assert np.array_equal(image[y, x], rotate_image(image, degrees)[rotated_y, rotated_x])
    assert face.box[2:].tolist() == ([20, 10] if degrees % 180 else [10, 20])


@pytest.mark.parametrize("degrees", [0, *ROTATIONS])
def test_estimated_rotation_makes_the_faces_upright(detector, degrees):
    image = rotate_image(make_scene((grace(), 180), (eileen(), 440)), -degrees % 360)
    assert estimate_rotation(detector, image, detector.detect_faces(image)) == degrees


def test_rotation_is_unknown_without_a_face(detector):
    assert estimate_rotation(detector, skimage.data.coffee()[..., ::-1].copy(), []) is None


@pytest.mark.parametrize("degrees", ROTATIONS)
def test_rotated_photo_gives_the_same_faces_in_its_own_coordinates(recognizer, degrees):
    upright = paste_image(cv2.resize(make_room(), (3000, 2000)), grace(), 900, 700, 1.5)
    upright = paste_image(upright, eileen(), 2200, 1200, 0.8)
    cv2.imwrite("rotated.jpg", rotate_image(upright, degrees))
    expected_faces, faces = recognizer.embed(upright), recognizer.embed("rotated.jpg")
    assert len(faces) == len(expected_faces) == 2
    for face, expected in zip(faces, expected_faces, strict=True):
        detection = Detection(np.array(face.box), face.landmarks, 1)
        restored = undo_rotation(detection, degrees, upright.shape)
        assert restored.box == pytest.approx(expected.box, abs=0.1 * expected.box[2])
        assert face.embedding @ expected.embedding > 0.85


@pytest.mark.parametrize(("has_face", "max_ratio"), [(True, 1), (False, 1.75)])
def test_rotated_searches_are_small_and_only_run_without_a_face(detector, has_face, max_ratio):
    image = make_scene((grace(), 320)) if has_face else make_room()
    upright, photo = PixelCounter(detector.detector), PixelCounter(detector.detector)
    FaceDetector(upright, detector.refiner).detect_faces(image)
    detect_in_photo(FaceDetector(photo, detector.refiner), Photo(image))
    assert photo.pixel_count <= max_ratio * upright.pixel_count


@needs_shared
def test_rotation_of_real_photos(detector):
    paths = sorted((SHARED / "data/photos/strangers").rglob("*.jpg"))[:30]
    correct_count = 0
    for index, path in enumerate(paths):
        degrees = ROTATIONS[index % 3]
        image = rotate_image(cv2.imread(str(path)), 360 - degrees)
        correct_count += estimate_rotation(detector, image, detector.detect_faces(image)) == degrees
    assert correct_count >= 27
