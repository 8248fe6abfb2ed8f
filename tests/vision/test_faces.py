"""The bundled models, on images that they must cope with."""

import cv2
import numpy as np
import pytest
import skimage.data

from edge_face.portraits import make_room, paste_image
from edge_face.vision.quality import MIN_USABLE_QUALITY

from ..support import crop_head, eileen, grace, make_scene

MIN_SAME_COSINE = 0.6


@pytest.mark.parametrize(
    "transform_image",
    [
        lambda p: paste_image(make_room(), p, 320, 240, 0.7, 30),
        lambda p: paste_image(make_room(), p, 320, 240, 0.7, -30),
        lambda p: cv2.convertScaleAbs(p, alpha=0.2),
        lambda p: cv2.cvtColor(p, cv2.COLOR_BGR2GRAY),
        lambda p: cv2.resize(p[110:330, 170:360], None, fx=6, fy=6),
        lambda p: cv2.resize(p[110:330, 170:360], (80, 92), interpolation=cv2.INTER_AREA),
    ],
    ids=["rolled left", "rolled right", "dark", "grey", "frame-filling", "tight crop"],
)
def test_a_face_is_found_and_is_still_itself(recognizer, transform_image):
    (face,) = recognizer.embed(transform_image(grace()))
    assert face.embedding @ recognizer.embed(grace())[0].embedding > MIN_SAME_COSINE
    assert np.linalg.norm(face.embedding) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("width", [20, 30, 45, 70, 105, 125, 150, 230, 400, 520, 700])
def test_no_size_of_face_falls_between_the_scales(recognizer, width):
    (original,) = recognizer.embed(grace())
    scale = width / original.box[2]
    (face,) = recognizer.embed(
        cv2.resize(grace(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    )
    assert np.abs(face.landmarks / scale - original.landmarks).max() < 0.1 * original.box[2]


def test_a_small_face_in_a_16_megapixel_photo(recognizer):
    wall = cv2.resize(make_room(), (4608, 3456))
    cv2.imwrite("large.jpg", paste_image(wall, grace(), 3000, 1000, 0.55))
    (face,), (original,) = recognizer.embed("large.jpg"), recognizer.embed(grace())
    assert face.landmarks == pytest.approx(
        (original.landmarks - (256, 300)) * 0.55 + (3000, 1000), abs=5
    )
    assert face.embedding @ original.embedding > 0.85


def test_everyone_in_a_group_photo(recognizer):
    pair = np.hstack([crop_head(grace()), crop_head(eileen())])
    group = np.tile(pair, (5, 6, 1))
    assert len(recognizer.embed(group)) == 60
    cv2.imwrite(
        "far.jpg", paste_image(cv2.resize(make_room(), (4000, 3000)), group, 2000, 1500, 0.5)
    )
    assert len(recognizer.embed("far.jpg")) == 60


@pytest.mark.parametrize("name", ["coffee", "brick", "text", "rocket", "page"])
def test_no_faces_in_things(recognizer, name):
    image = getattr(skimage.data, name)()
    assert recognizer.embed(image[..., ::-1] if image.ndim == 3 else image) == []


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 5000, 3), (3000, 2, 3)])
def test_slivers_do_no_harm(recognizer, shape):
    assert recognizer.embed(np.zeros(shape, np.uint8)) == []


def test_a_degraded_face_has_a_lower_quality_and_its_flaw_is_named(recognizer):
    scene = make_scene((grace(), 320))
    clean_score = recognizer.embed(scene)[0].quality.score
    assert clean_score > 0.8
    small = cv2.resize(scene, None, fx=0.19, fy=0.19, interpolation=cv2.INTER_AREA)
    for flaw, image, max_score in (
        ("blurred", cv2.GaussianBlur(scene, (0, 0), 8), MIN_USABLE_QUALITY),
        ("too small", small, clean_score - 0.1),
        ("cut off", scene[:, :335], clean_score - 0.1),
    ):
        (face,) = recognizer.embed(image)
        assert face.quality.flaw == flaw and face.quality.score < max_score
