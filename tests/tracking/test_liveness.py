"""Visit-level liveness. The network's verdict is a parameter, so that each rule is tested alone."""

import cv2
import numpy as np
import pytest

from edge_face.portraits import FPS, make_room, paste_image
from edge_face.tracking.screens import ScreenDetector
from edge_face.tracking.temporal import MotionEvidence
from edge_face.vision.liveness import LIVE_LOGIT, SPOOF_LOGIT

from ..support import crop_head, eileen, grace
from .scenes import (
    GRACE,
    INCONCLUSIVE,
    SPOOF,
    UNKNOWN,
    ConstantLivenessModel,
    add_noise,
    get_events,
    get_results,
    get_visits,
    group_visits,
)

LIVE, UNDECIDED, NOT_LIVE = LIVE_LOGIT + 6, (LIVE_LOGIT + SPOOF_LOGIT) / 2, SPOOF_LOGIT - 6
SCREEN = np.s_[40:280, 40:360]


def make_texture(seed, shape=(480, 640)):
    cells = np.random.default_rng(seed).integers(30, 220, (12, 16, 3), np.uint8)
    return cv2.resize(cells, shape[::-1], interpolation=cv2.INTER_CUBIC)


def make_moving_clip(seconds, portrait, background=None, x=450, y=240):
    """A head that sways by most of its width."""
    background = make_room() if background is None else background
    offsets = 10 * np.resize([0, 1, 2, 3, 4, 5, 4, 3, 2, 1], int(seconds * FPS)) - 25
    images = {
        dx: paste_image(background, crop_head(portrait), x + dx, y, 0.6) for dx in set(offsets)
    }
    return [images[dx] for dx in offsets]


def make_wall():
    return paste_image(make_room(), crop_head(grace()), 130, 130, 0.5)


@pytest.mark.parametrize(
    ("liveness", "logit", "expected", "is_live"),
    [
        ("on", LIVE, GRACE, True),
        ("on", UNDECIDED, GRACE, None),
        ("on", NOT_LIVE, SPOOF, False),
        ("strict", LIVE, GRACE, True),
        ("strict", UNDECIDED, INCONCLUSIVE, None),
        ("strict", NOT_LIVE, SPOOF, False),
        ("off", NOT_LIVE, GRACE, None),
    ],
)
@pytest.mark.parametrize("is_snapshot", [False, True])
def test_liveness_modes(recognizer_with_grace, liveness, logit, expected, is_live, is_snapshot):
    clip = make_moving_clip(2, grace())[: 1 if is_snapshot else None]
    options = {"model": ConstantLivenessModel(logit), "liveness": liveness}
    results = get_results(recognizer_with_grace, clip, is_snapshot=is_snapshot, **options)
    events = [event for result in results for event in result.events]
    assert group_visits(events) == [expected]
    assert [event.is_live for event in events] == [is_live] * 2
    if expected != GRACE:
        assert not any(face.name for result in results for face in result.faces)
        assert events[0].person_id is None and events[0].reason is not None
    if expected == SPOOF:
        assert (events[0].reason, events[0].nearest_person_id) == ("spoof", None)


@pytest.mark.parametrize(("get_portrait", "expected"), [(grace, GRACE), (eileen, UNKNOWN)])
def test_the_network_stops_once_a_visit_is_decided(recognizer_with_grace, get_portrait, expected):
    model = ConstantLivenessModel(LIVE)
    clip = make_moving_clip(6, get_portrait())
    assert get_visits(recognizer_with_grace, clip, model=model) == [expected]
    assert model.call_count <= 4


def test_live_evidence_reverses_a_spoof(recognizer_with_grace):
    model = ConstantLivenessModel(NOT_LIVE)

    def generate_images():
        yield from make_moving_clip(2, grace())
        model.logit = LIVE
        yield from make_moving_clip(6, grace())

    visits = get_visits(recognizer_with_grace, generate_images(), model=model)
    assert visits == [[("spoof", None), *GRACE]]


@pytest.mark.parametrize("logit", [LIVE, NOT_LIVE])
def test_a_portrait_is_reported_once_and_takes_no_name(recognizer_with_grace, logit):
    model, wall = ConstantLivenessModel(logit), make_wall()

    def generate_images():
        yield from [wall] * 5 * FPS
        for x in range(-100, 400, 20):  # Someone passes in front of it.
            yield paste_image(wall, make_texture(0, (400, 160)), x, 240, 1)
        yield from [wall // 30] * 3 * FPS + [wall // 2] * 5 * FPS
        model.logit = LIVE
        yield from make_moving_clip(1, grace(), wall) + [wall] * 3 * FPS

    results = get_results(recognizer_with_grace, add_noise(generate_images()), model=model)
    events = [event for result in results for event in result.events]
    assert group_visits(events) == [SPOOF, GRACE]
    assert events[2].box[0] > 320
    assert results[-2].is_idle and not results[-2].faces


def test_a_person_who_arrives_and_sits_still_keeps_the_name(recognizer_with_grace):
    clip = make_moving_clip(1, grace())
    clip += clip[-1:] * 12 * FPS
    events = get_events(recognizer_with_grace, clip, model=ConstantLivenessModel(LIVE))
    assert group_visits(events) == [GRACE]
    assert events[1].frame == len(clip) - 1


def test_a_portrait_that_was_carried_in_is_not_present_for_good(recognizer_with_grace):
    clip = make_moving_clip(1, grace())[::2]
    clip += clip[-1:] * 50
    events = get_events(recognizer_with_grace, clip, fps=1 / 3, model=ConstantLivenessModel(LIVE))
    assert group_visits(events) == [GRACE]
    assert 120 < events[1].frame * 3 < 165


def make_television(seed):
    image = make_room()
    image[SCREEN] = make_texture(seed, (240, 320))
    return image


def make_television_clip(shot_count):
    """A shot without a face, and then a cut every 1.6 seconds between shots of two people."""
    clip = [make_television(99)] * FPS
    for index in range(shot_count):
        portrait, x = (eileen, grace)[index % 2](), 150 + 50 * (index % 3)
        clip += make_moving_clip(1.6, portrait, make_television(index), x, 160)
    return clip


def test_a_television_is_reported_once_although_the_network_passes_it(recognizer_with_grace):
    model = ConstantLivenessModel(LIVE)
    assert get_visits(recognizer_with_grace, make_television_clip(6), model=model) == [SPOOF]


def test_a_person_in_front_of_a_television_is_named(recognizer_with_grace):
    clip = make_television_clip(3)
    background = make_television(7)
    clip += [background] * 3 * FPS
    clip += make_moving_clip(
        2, grace(), paste_image(background, grace()[380:], 200, 330, 0.8), 200, 180
    )
    events = get_events(recognizer_with_grace, clip, model=ConstantLivenessModel(LIVE))
    assert group_visits(events)[-1] == GRACE and events[-2].frame > len(clip) - 2 * FPS


def test_repeated_spoofs_at_one_position_stop_growing_the_log(recognizer_with_grace):
    model = ConstantLivenessModel(NOT_LIVE)

    def generate_images():
        for logit in [NOT_LIVE] * 5 + [UNDECIDED, LIVE]:
            model.logit = logit
            yield from make_moving_clip(1.5, grace()) + [make_room()] * 3 * FPS

    visits = get_visits(recognizer_with_grace, generate_images(), model=model)
    assert visits == [SPOOF] * 3 + [GRACE]


def replace_screen(image, content):
    image = image.copy()
    image[SCREEN] = content[SCREEN]
    return image


@pytest.mark.parametrize(
    ("second_image", "screen_count"),
    [
        pytest.param(make_texture(0), 0, id="no change"),
        pytest.param(replace_screen(make_texture(0), make_texture(1)), 1, id="cut"),
        pytest.param(replace_screen(make_texture(0), make_texture(0) // 2), 0, id="lamp"),
        pytest.param(make_texture(1), 0, id="whole frame"),
        pytest.param(np.vstack([make_texture(0)[:200], make_texture(1)[200:]]), 0, id="person"),
    ],
)
def test_only_a_cut_inside_a_rectangle_is_a_screen(second_image, screen_count):
    detector = ScreenDetector()
    for index, image in enumerate(add_noise([make_texture(0)] * 3 + [second_image] * 3, 3)):
        detector.update_screens(image, index / 10)
    assert len(detector.screens) == screen_count


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_exposure_are_not_motion_but_a_pixel_is(seed):
    head, box = crop_head(grace()), np.array([270.0, 180, 100, 130])
    images = [paste_image(make_room(), head, x, 240, 0.8) for x in [320] * 20 + [321.5] * 2]
    first_image, *images = add_noise(images, 10, seed)
    evidence, verdicts = MotionEvidence(first_image, box, 0), []
    for index, image in enumerate(images):
        evidence.update_motion(image, box, index + 1)
        verdicts.append(evidence.has_moved)
    assert verdicts == [False] * 20 + [True]


@pytest.mark.parametrize(("bend", "is_planar"), [(0, True), (6, False)])
def test_a_moving_photo_is_planar_and_a_deforming_face_is_not(bend, is_planar):
    image, box = (
        paste_image(make_room(), crop_head(grace()), 320, 240, 0.8),
        np.array([270.0, 180, 100, 130]),
    )
    evidence = MotionEvidence(image, box, 0)
    y, x = np.mgrid[:480, :640].astype(np.float32)
    parallax = bend * np.exp(-((x - 320) ** 2 + (y - 245) ** 2) / 45**2)
    for step in range(1, 4):
        moved = cv2.remap(image, x + step * (3 + parallax / 2), y, cv2.INTER_LINEAR)
        evidence.update_motion(moved, box, step)
    assert evidence.is_planar is is_planar
