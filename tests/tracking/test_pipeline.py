"""Frame scheduling, the fields of events, and changes to the gallery."""

import json
import os
import sqlite3
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_face.capture.frame import Frame
from edge_face.portraits import FPS, make_room, paste_image
from edge_face.vision.tflite import TfliteModel

from ..support import ArraySource, crop_head, eileen, grace, make_scene
from .scenes import (
    GRACE,
    UNKNOWN,
    add_noise,
    create_pipeline,
    get_events,
    get_results,
    get_visits,
    group_visits,
    make_still_clip,
)


@pytest.fixture
def call_counts(monkeypatch):
    counts, run_model = Counter(), TfliteModel.__call__

    def count_call(model, image):
        counts[model.info.kind] += 1
        return run_model(model, image)

    monkeypatch.setattr(TfliteModel, "__call__", count_call)
    return counts


def test_events_have_the_public_fields_and_keep_log_fields_private(recognizer_with_grace):
    clip = make_still_clip(2, (grace(), 150), (eileen(), 490))
    events = get_events(recognizer_with_grace, clip, camera="Front door")
    recognized, unknown = events[:2]
    assert recognized.score >= recognized.threshold and recognized.reason is None
    assert unknown.score < unknown.threshold and unknown.reason == "no_match"
    assert (unknown.person_id, unknown.nearest_person_id) == (None, recognized.person_id)
    assert all(event.best_crop.crop.shape == (112, 112, 3) for event in events)
    published = json.loads(json.dumps(unknown.to_json()))
    assert " ".join(published) == (
        "event time camera visit_id frame track name score threshold box is_live reason"
    )
    assert (published["camera"], published["is_live"]) == ("Front door", None)
    assert "Grace" not in repr(unknown)


def test_a_video_gives_the_same_events_with_new_visit_ids(recognizer_with_grace, media):
    first, second = (
        list(recognizer_with_grace.watch(media / "grace.avi", liveness="off")) for _ in range(2)
    )
    assert group_visits(first + second) == [GRACE, GRACE]
    for event, other in zip(first, second, strict=True):
        assert replace(event, time=other.time, visit_id=other.visit_id) == other


def test_inference_runs_only_where_it_adds_evidence(recognizer_with_grace, call_counts):
    assert get_visits(recognizer_with_grace, [next(add_noise([make_room()]))] * 10 * FPS) == []
    assert call_counts["detector"] <= 40 and call_counts["embedder"] == 0
    assert get_visits(recognizer_with_grace, make_still_clip(10, (grace(), 320))) == [GRACE]
    assert call_counts.pop("embedder") <= 20
    clip = make_still_clip(1, (grace(), 320))
    assert get_visits(recognizer_with_grace, clip, every_frame=True) == [GRACE]
    assert call_counts["embedder"] == FPS


@pytest.mark.parametrize(("max_fps", "expected_count"), [(None, 16), (4, 8), (30, 60)])
def test_max_fps_limits_the_processed_frames(recognizer, max_fps, expected_count):
    results = get_results(recognizer, [make_scene((grace(), 320))] * 60, fps=30, max_fps=max_fps)
    assert sum(result.is_processed for result in results) == pytest.approx(expected_count, abs=1)


def test_the_scene_is_idle_only_without_a_track(recognizer):
    results = get_results(recognizer, make_still_clip(1, (grace(), 320)) + make_still_clip(4))
    assert [results[seconds * FPS].is_idle for seconds in (0, 2, 4)] == [False, False, True]


def test_a_visit_ends_while_the_camera_delivers_no_frames(recognizer_with_grace):
    pipeline = create_pipeline(recognizer_with_grace, is_realtime=True)
    image, start, events = make_scene((grace(), 320)), time.monotonic() - 60, []
    for index in range(5):
        events += pipeline.process_frame(Frame.from_image(index, start + index / 10, image)).events
    assert pipeline.get_delay_seconds() == 0
    events += pipeline.process_frame(None).events
    assert group_visits(events) == [GRACE]
    # An event has the time of its frame, even if the frame is decoded later.
    assert (datetime.now().astimezone() - events[0].time).total_seconds() > 59
    assert pipeline.finish().events == []


def test_corrupt_infrared_and_resized_frames_continue_the_visit(recognizer_with_grace):
    image = make_scene((grace(), 320))
    infrared = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    corrupt = np.random.default_rng(0).integers(0, 256, image.shape, np.uint8)
    images = [image] * 10 + [corrupt] * 2 + [infrared] * 10
    for size in (1280, 960), (320, 240), (704, 576), (1, 1), (640, 480):
        images += [cv2.resize(image, size)] * 6
    assert get_visits(recognizer_with_grace, images) == [GRACE]


def test_region_and_min_face(recognizer_with_grace):
    clip = make_still_clip(2, (grace(), 150), (eileen(), 490))
    assert get_visits(recognizer_with_grace, clip, region=(0.5, 0, 0.5, 1)) == [UNKNOWN]
    distant_clip = [paste_image(make_room(), crop_head(grace()), 320, 240, 0.35)] * 20
    assert get_visits(recognizer_with_grace, distant_clip, min_face=30) == [GRACE]
    assert get_visits(recognizer_with_grace, distant_clip, min_face=160) == []


def run_commands_in_view(recognizer, cli, *commands):
    """Grace is in view for two seconds before and after each command."""

    def generate_images():
        for command in (*commands, ["people"]):
            yield from make_still_clip(2, (grace(), 320))
            assert cli(*command).status == 0

    return get_events(recognizer, generate_images())


def test_enroll_and_forget_take_effect_in_view(recognizer, cli, media):
    commands = ["enroll", "Grace", media / "grace.jpg"], ["forget", "Grace"]
    events = run_commands_in_view(recognizer, cli, *commands)
    assert group_visits(events) == [[("unknown", None), *GRACE], UNKNOWN]
    assert events[1].frame < 3 * FPS and events[2].frame < 5 * FPS


def test_a_rename_in_view_continues_the_visit(recognizer_with_grace, cli):
    events = run_commands_in_view(recognizer_with_grace, cli, ["rename", "Grace", "Admiral"])
    assert group_visits(events) == [[("recognized", "Grace"), ("left", "Admiral")]]
    assert events[0].person_id == events[1].person_id


def test_a_locked_gallery_does_not_prevent_recognition(recognizer_with_grace):
    def generate_images():
        with closing(sqlite3.connect(recognizer_with_grace.gallery.path)) as connection:
            connection.execute("begin exclusive")
            yield from make_still_clip(2, (grace(), 320))

    events = recognizer_with_grace.watch(ArraySource(generate_images()), liveness="off")
    assert group_visits(events) == [GRACE]


@pytest.mark.parametrize(
    ("code", "expected"),
    [(None, None), (cv2.ROTATE_180, "--rotate 180"), (cv2.ROTATE_90_CLOCKWISE, "--rotate 270")],
)
def test_a_rotated_camera_gets_a_hint(recognizer, code, expected):
    pipeline = create_pipeline(recognizer)
    for index in range(20):
        image = make_scene((grace(), 220 + 10 * index))
        image = image if code is None else cv2.rotate(image, code)
        pipeline.process_frame(Frame.from_image(index, index / 5, image))
    assert expected in pipeline.hint if expected else pipeline.hint is None


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_memory_and_open_files_stay_flat_over_200000_frames(recognizer_with_grace):
    cycle = make_still_clip(2, (grace(), 200)) + make_still_clip(2, (grace(), 200), (eileen(), 450))
    cycle += make_still_clip(6)
    resident_bytes, file_counts = [], []

    def generate_images():
        for index in range(200_000):
            if index % 39_990 == 0:
                page_count = int(Path("/proc/self/statm").read_text().split()[1])
                resident_bytes.append(page_count * os.sysconf("SC_PAGE_SIZE"))
                file_counts.append(len(os.listdir("/proc/self/fd")))
            yield cycle[index % len(cycle)]

    events = recognizer_with_grace.watch(ArraySource(generate_images()), liveness="off", log=True)
    assert sum(1 for _ in events) > 5000
    assert resident_bytes[-1] - resident_bytes[1] < 10e6
    assert file_counts[-1] <= file_counts[1] + 2  # The gallery's journal may be open just then.
