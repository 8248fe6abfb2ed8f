import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import pytest

from edge_face import Recognizer
from edge_face.enrollment.sample_selection import EnrollmentImage, select_faces
from edge_face.errors import EnrollmentError, MediaError
from edge_face.portraits import paste_image, write_clip
from edge_face.vision.faces import FacePipeline
from edge_face.vision.model_file import read_model

from ..support import crop_head, eileen, grace, make_scene


def identify_portraits(recognizer):
    return [recognizer.identify(image)[0].name for image in (grace(), eileen())]


def test_two_equal_faces_are_ambiguous(recognizer):
    for images in (
        [make_scene((grace(), 150), (eileen(), 450))],
        [make_scene((grace(), 150), (eileen(), 450))] * 4,
        [grace(), eileen()],
    ):
        with pytest.raises(EnrollmentError, match="Cannot tell who"):
            recognizer.enroll("a", images)
    assert recognizer.gallery.people() == []


def test_the_dominant_face_is_the_subject(recognizer):
    recognizer.enroll(
        "a", paste_image(make_scene((grace(), 200)), crop_head(eileen()), 500, 200, 0.4)
    )
    assert identify_portraits(recognizer) == ["a", None]


def test_the_common_face_beats_a_larger_bystander(recognizer):
    crowded = paste_image(make_scene((grace(), 100)), crop_head(eileen()), 440, 240, 1.8)
    recognizer.enroll("a", [crowded, grace()])
    assert identify_portraits(recognizer) == ["a", None]


def test_someone_in_the_background_of_every_frame_is_not_the_subject(recognizer):
    background = paste_image(make_scene(), crop_head(eileen()), 540, 150, 0.45)
    posing = paste_image(background, crop_head(grace()), 250, 240, 1.2)
    recognizer.enroll("a", write_clip(Path("a.avi"), [background] * 12 + [posing] * 20))
    assert identify_portraits(recognizer) == ["a", None]


def test_each_skipped_photo_has_a_reason(recognizer):
    sharp = make_scene((grace(), 320))
    photos = {
        "a": grace(),
        "b": sharp,
        "other": eileen(),
        "wall": make_scene(),
        "soft": cv2.GaussianBlur(sharp, (0, 0), 6),
    }
    for name, image in photos.items():
        cv2.imwrite(f"{name}.png", image)
    skipped = dict(recognizer.enroll("a", ".").skipped)
    assert (skipped["./other.png"], skipped["./wall.png"], skipped["./soft.png"]) == (
        "someone else",
        "no face",
        "blurred",
    )
    assert identify_portraits(recognizer) == ["a", None]


def test_conflicts_are_rejected_unless_forced(recognizer_with_grace):
    with pytest.raises(EnrollmentError, match="already enrolled as Grace"):
        recognizer_with_grace.enroll("Twin", make_scene((grace(), 320)))
    with pytest.raises(EnrollmentError, match="does not match the earlier samples of Grace"):
        recognizer_with_grace.enroll("grace", eileen())
    assert recognizer_with_grace.enroll("GRACE ", grace()).added == 0
    assert recognizer_with_grace.enroll("Twin", grace(), force=True).added == 1
    assert identify_portraits(recognizer_with_grace) == [None, None]


def test_a_video_gives_a_small_set(recognizer, media):
    assert 1 <= recognizer.enroll("a", media / "grace.avi").samples <= 12
    assert identify_portraits(recognizer) == ["a", None]


def test_another_model_gets_its_own_vectors_from_the_crops(recognizer_with_grace, tmp_path):
    from edge_face.toolchain.convert.graph import add_metadata

    file = read_model("nns2")
    (tmp_path / "other.tflite").write_bytes(
        add_metadata(file.content, replace(file.info, colour="bgr"))
    )
    with Recognizer(model="other.tflite") as other:
        other.enroll("Eileen", eileen())
        assert (
            identify_portraits(other)
            == identify_portraits(recognizer_with_grace)
            == ["Grace", "Eileen"]
        )
    rows = recognizer_with_grace.gallery.fetch_rows(
        "select count(distinct vector), max(length(vector)) from vectors"
    )
    assert rows == [(4, file.info.dimensions)]


def test_thousands_of_photos_are_not_all_compared(recognizer):
    images = [
        EnrollmentImage(str(number), faces)
        for faces in [recognizer.embed(grace())]
        for number in range(5000)
    ]
    tracemalloc.start()
    selection = select_faces(images, recognizer.models.impostors)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(selection.faces), len(selection.skipped)) == (1, 4999) and peak < 10e6


def test_images_of_any_type_are_enrolled_and_a_bad_one_is_reported(recognizer, media):
    sources = iter([(media / "grace.jpg").read_bytes(), b"text", make_scene((grace(), 320))])
    enrollment = recognizer.enroll("a", sources)
    assert (enrollment.added > 0, len(enrollment.errors)) == (True, 1)
    with pytest.raises(MediaError):
        recognizer.enroll("a", None)


def test_the_command_applies_rotate_to_a_video_path(cli, monkeypatch):
    shapes, read = set(), FacePipeline.read

    def record_shape(pipeline, image):
        shapes.add(image.shape[:2])
        return read(pipeline, image)

    monkeypatch.setattr(FacePipeline, "read", record_shape)
    upright = make_scene((grace(), 320))
    write_clip(Path("a.avi"), [cv2.rotate(upright, cv2.ROTATE_90_COUNTERCLOCKWISE)] * 3)
    assert cli("enroll", "a", "a.avi", "--rotate", 90).status == 0
    assert shapes == {upright.shape[:2]}
