"""Real people on real cameras, with the default settings unless a test says otherwise."""

from collections import defaultdict
from functools import cache
from itertools import permutations

import cv2
import pytest

from edge_face.toolchain.benchmark.doorway import collect_visits, enroll_half, read_ground_truth

from ..support import SHARED, needs_shared
from .scenes import INCONCLUSIVE, SPOOF, add_noise, get_events, get_visits, group_visits, read_clip

pytestmark = needs_shared
WEBCAM, DOOR = SHARED / "data/webcam", SHARED / "data/door"
WEBCAM_FPS = 8
CLIP_NAMES = sorted(path.stem for path in WEBCAM.glob("*.mp4"))
RETURNING_PEOPLE = "145679"


def get_person(clip_name):
    return clip_name.removeprefix("person")[0]


def enroll_people(recognizer, people):
    for person in people:
        recognizer.enroll(person, WEBCAM / f"person{person}_visit1.mp4")


def watch_clip(recognizer, clip_name):
    return list(recognizer.watch(WEBCAM / f"{clip_name}.mp4"))


def read_webcam_clip(clip_name):
    return read_clip(WEBCAM / f"{clip_name}.mp4")


def test_returning_people_are_named_and_nobody_is_misnamed_or_a_spoof(recognizer):
    enroll_people(recognizer, RETURNING_PEOPLE)
    names = {}
    for clip_name in CLIP_NAMES:
        events = watch_clip(recognizer, clip_name)
        names[clip_name] = {event.name for event in events} - {None}
        assert names[clip_name] <= {get_person(clip_name)}
        assert "spoof" not in {event.event for event in events}, clip_name
        if get_person(clip_name) not in RETURNING_PEOPLE:
            assert "unknown" in {event.event for event in events}, clip_name
    assert sum(bool(names[f"person{person}_visit2"]) for person in RETURNING_PEOPLE) >= 5


@pytest.mark.slow
@pytest.mark.parametrize("person", "12345679")
def test_the_only_enrolled_person_is_confused_with_nobody(recognizer, person):
    """The smallest gallery has the lowest threshold, and no second candidate."""
    enroll_people(recognizer, person)
    for clip_name in CLIP_NAMES:
        if get_person(clip_name) != person:
            assert not any(event.name for event in watch_clip(recognizer, clip_name)), clip_name


@pytest.mark.parametrize(
    "pairs",
    [
        pytest.param([("person4_visit2", "person9_visit2")], id="one pair"),
        pytest.param(list(permutations(CLIP_NAMES, 2)), id="all pairs", marks=pytest.mark.slow),
    ],
)
@pytest.mark.timeout(1200)
def test_a_name_ends_within_a_second_of_a_cut_to_another_person(recognizer, pairs):
    """Only the first person is enrolled, so that no other name can displace theirs."""
    cut_index, failures, second_names = WEBCAM_FPS + 3, [], defaultdict(list)
    read_start = cache(lambda name: read_webcam_clip(name)[:cut_index])
    for first_name, second_name in pairs:
        if get_person(first_name) != get_person(second_name):
            second_names[first_name].append(second_name)
    for first_name, names in second_names.items():
        first_images = read_webcam_clip(first_name)
        recognizer.enroll("first", first_images[::8], force=True)
        for second_name in names:
            images = first_images[-cut_index:] + read_start(second_name)
            events = get_events(recognizer, images, fps=WEBCAM_FPS, liveness="off")
            named = [(event.event, event.frame) for event in events if event.name]
            has_new_visit = any(not event.name and event.frame > cut_index for event in events)
            if not (len(named) == 2 and named[1][1] <= cut_index + WEBCAM_FPS and has_new_visit):
                failures.append((first_name, second_name, named))
        recognizer.gallery.forget("first")
    assert failures == []


def test_a_person_is_named_beside_their_own_portrait(recognizer):
    enroll_people(recognizer, "7")
    images = read_webcam_clip("person7_visit1")
    portrait = cv2.resize(images[30][40:440, 140:500], (144, 160), interpolation=cv2.INTER_AREA)
    for image in images:
        image[10:170, 10:154] = portrait
    visits = get_visits(recognizer, add_noise(images, 3), fps=WEBCAM_FPS, liveness="on")
    assert visits[0] == [("recognized", "7"), ("left", "7")]
    assert [visit for visit in visits[1:] if visit != INCONCLUSIVE] == [SPOOF]


def test_a_television_raises_no_arrivals_after_its_first_cut(recognizer):
    enroll_people(recognizer, "45")
    room = cv2.resize(cv2.VideoCapture(str(DOOR / "door.mp4")).read()[1], (640, 480))
    room[54:306, 194:526] = 10
    shot_length, images = 2 * WEBCAM_FPS, []
    for clip_name in CLIP_NAMES[3:11]:
        for shot_image in read_webcam_clip(clip_name)[20 : 20 + shot_length]:
            images.append(room.copy())
            images[-1][60:300, 200:520] = cv2.resize(shot_image, (320, 240))
    events = get_events(recognizer, add_noise(images, 3), fps=WEBCAM_FPS, liveness="on")
    later_events = [event for event in events if event.frame > shot_length]
    assert {event.event for event in later_events} <= {"spoof", "left"}
    assert len(group_visits(events)) <= 2


def test_a_doorway_of_strangers(cli, recognizer):
    cli("enroll", "--folders", SHARED / "data/photos/people")
    assert len(recognizer.gallery.people()) == 20
    visits = collect_visits(recognizer, DOOR / "door.mp4", read_ground_truth(DOOR / "faces.csv"))
    assert not [visit for visit in visits if visit.name]
    assert len(visits) <= 32
    assert len({visit.person for visit in visits} - {None}) >= 23


def test_a_doorway_with_half_of_its_people_enrolled(recognizer):
    truth = read_ground_truth(DOOR / "faces.csv")
    enroll_half(recognizer, DOOR / "door.mp4", truth)
    visits = collect_visits(recognizer, DOOR / "door.mp4", truth)
    named_visits = [visit for visit in visits if visit.name]
    assert len(named_visits) >= 9  # Of the 11 who can be enrolled from this clip.
    for visit in named_visits:
        assert visit.name == str(visit.person)
