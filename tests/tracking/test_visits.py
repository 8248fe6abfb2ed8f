"""Which visits and names a clip gives, with liveness off."""

import cv2
import numpy as np
import pytest

from edge_face.gallery.matching import Index
from edge_face.portraits import FPS, make_room, paste_image

from ..support import crop_head, eileen, grace, make_scene
from .scenes import (
    GRACE,
    INCONCLUSIVE,
    UNKNOWN,
    get_events,
    get_results,
    get_visits,
    group_visits,
    make_still_clip,
)


def test_a_clear_face_is_named_once_within_a_second(recognizer_with_grace):
    clip = make_still_clip(1) + make_still_clip(4, (grace(), 320))
    events = get_events(recognizer_with_grace, clip)
    assert group_visits(events) == [GRACE]
    assert events[0].frame < 2 * FPS


@pytest.mark.parametrize("index", range(0, 8, 2))
def test_a_single_matching_frame_names_nobody(recognizer_with_grace, index):
    clip = make_still_clip(2, (eileen(), 320))
    clip[index] = make_scene((grace(), 320))
    assert get_visits(recognizer_with_grace, clip) == [UNKNOWN]


@pytest.mark.parametrize(("hidden_seconds", "visit_count"), [(1.2, 1), (4, 2)])
def test_only_a_long_absence_starts_a_new_visit(recognizer_with_grace, hidden_seconds, visit_count):
    clip = make_still_clip(1, (grace(), 300)) + make_still_clip(hidden_seconds)
    clip += make_still_clip(1, (grace(), 380))
    assert get_visits(recognizer_with_grace, clip) == [GRACE] * visit_count


def test_a_blurred_return_does_not_split_a_visit(recognizer_with_grace):
    blurred = paste_image(
        make_room(), cv2.GaussianBlur(crop_head(grace()), (0, 0), 5), 480, 240, 0.8
    )
    clip = make_still_clip(1, (grace(), 120)) + make_still_clip(0.4) + [blurred] * 5
    clip += make_still_clip(2, (grace(), 480))
    assert get_visits(recognizer_with_grace, clip) == [GRACE]


@pytest.mark.parametrize("order", [1, -1])
def test_a_replaced_face_starts_a_new_visit_within_a_second(recognizer_with_grace, order):
    clip = (make_still_clip(2, (grace(), 320)) + make_still_clip(2, (eileen(), 320)))[::order]
    events = get_events(recognizer_with_grace, clip)
    assert group_visits(events) == [GRACE, UNKNOWN][::order]
    assert all(2 * FPS <= event.frame <= 3 * FPS for event in events[1:3])


def test_a_name_does_not_survive_a_slow_dissolve(recognizer_with_grace):
    first, second = make_scene((grace(), 320)), make_scene((eileen(), 320))
    weights = np.clip(np.linspace(-0.2, 1.7, 10 * FPS), 0, 1)
    clip = (cv2.addWeighted(first, 1 - weight, second, weight, 0) for weight in weights)
    visits = get_visits(recognizer_with_grace, clip)
    assert (visits[0], visits[-1]) == (GRACE, UNKNOWN)


@pytest.mark.parametrize("order", [1, -1])
def test_names_stay_with_their_faces_as_two_people_cross(recognizer_with_grace, order):
    positions = np.linspace(100, 540, 4 * FPS)
    clip = [make_scene(*[(grace(), x), (eileen(), 640 - x)][::order]) for x in positions]
    results = get_results(recognizer_with_grace, clip)
    for result in results:
        for face in result.faces:
            if face.name and result.is_processed:
                assert abs(face.box[0] + face.box[2] / 2 - positions[result.frame.index]) < 80
    assert group_visits(event for result in results for event in result.events) == [GRACE, UNKNOWN]


def test_a_slow_entry_in_the_dark_is_found(recognizer_with_grace):
    clip = (cv2.convertScaleAbs(make_scene((grace(), x)), alpha=0.2) for x in range(0, 120))
    assert GRACE in get_visits(recognizer_with_grace, clip)


@pytest.mark.parametrize(("get_portrait", "expected"), [(grace, GRACE), (eileen, UNKNOWN)])
def test_an_approaching_face_gets_one_verdict(recognizer_with_grace, get_portrait, expected):
    head = crop_head(get_portrait())
    clip = (
        paste_image(make_room(), head, 320, 240, scale)
        for scale in np.geomspace(0.14, 0.9, 7 * FPS)
    )
    assert get_visits(recognizer_with_grace, clip) == [expected]


def test_a_distant_stranger_is_inconclusive_as_the_visit_ends(recognizer_with_grace):
    head = cv2.resize(crop_head(eileen()), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    events = get_events(
        recognizer_with_grace, [paste_image(make_room(), head, 320, 240, 1)] * 5 * FPS
    )
    assert group_visits(events) == [INCONCLUSIVE]
    assert (events[0].reason, events[0].frame) == ("too_small", events[1].frame)


def test_a_blur_is_never_unknown(recognizer_with_grace):
    clip = [cv2.GaussianBlur(make_scene((eileen(), 320)), (0, 0), 8)] * 4 * FPS
    assert get_visits(recognizer_with_grace, clip) in ([], [INCONCLUSIVE])


def test_thirty_faces_get_thirty_visits(recognizer_with_grace):
    crowd = np.tile(crop_head(eileen()), (5, 6, 1))
    assert get_visits(recognizer_with_grace, [crowd] * FPS) == [UNKNOWN] * 30


def test_one_frame_a_second_gives_a_visit_for_each_person(recognizer_with_grace):
    clip = [make_room(), *(make_scene((grace(), x)) for x in (120, 300, 500))]
    clip += [make_scene((eileen(), 500)), make_room()]
    assert get_visits(recognizer_with_grace, clip, fps=1) == [GRACE, UNKNOWN]


@pytest.mark.parametrize("interval", [0.1, 1, 600])
def test_each_snapshot_is_decided_by_itself(recognizer_with_grace, interval):
    images = [make_scene((get_portrait(), 320)) for get_portrait in (grace, eileen)]
    events = get_events(recognizer_with_grace, images, fps=1 / interval, is_snapshot=True)
    assert group_visits(events) == [GRACE, UNKNOWN]
    assert events[0].frame == 0


def test_a_snapshot_is_matched_at_the_full_false_name_rate(recognizer_with_grace, monkeypatch):
    rates, match = [], Index.match
    monkeypatch.setattr(Index, "match", lambda *args: rates.append(args[2]) or match(*args))
    assert get_visits(recognizer_with_grace, [grace()], is_snapshot=True) == [GRACE]
    assert rates[0] == recognizer_with_grace.false_name_rate


@pytest.mark.parametrize(("interval", "visit_count"), [(1, 1), (5, 1), (600, 3)])
def test_polled_snapshots_continue_a_visit(recognizer_with_grace, interval, visit_count):
    images = [make_room()] + [make_scene((grace(), 320))] * 3
    visits = get_visits(recognizer_with_grace, images, fps=1 / interval, is_snapshot=True)
    assert visits == [GRACE] * visit_count
