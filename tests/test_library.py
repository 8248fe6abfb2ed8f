import asyncio
import gc
import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import pytest
from PIL import Image

from edge_face import CameraSettings, EdgeFaceError, Recognizer, errors, load_settings
from edge_face.gallery.visits import VisitLog
from edge_face.portraits import generate_walk, write_clip

from .support import ROOT, eileen, grace, make_scene, wait_until


def get_outcomes(events):
    return [(event.event, event.name) for event in events]


def is_watching():
    return any(thread.name in ("watch", "pipeline") for thread in threading.enumerate())


def test_concurrent_calls_give_the_serial_results(recognizer_with_grace):
    recognizer_with_grace.enroll("Eileen", eileen())
    images = [make_scene((grace(), 320))[140:340, 220:420], make_scene((eileen(), 320))[120:360]]
    expected = [recognizer_with_grace.identify(image) for image in images]
    assert [faces[0].name for faces in expected] == ["Grace", "Eileen"]
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(recognizer_with_grace.identify, images * 40)) == expected * 40


def test_images_of_every_type(recognizer, media):
    path = media / "grace.jpg"
    assert recognizer.enroll("Grace", iter([path.read_bytes()])).added == 1
    assert recognizer.enroll("Eileen", Image.open(media / "eileen.jpg")).added == 1
    for image in path, str(path), path.read_bytes(), Image.open(path), cv2.imread(str(path)):
        assert [face.name for face in recognizer.identify(image)] == ["Grace"]
    results = recognizer.identify(iter(sorted(media.glob("*.jpg"))))
    assert [faces[0].name for faces in results] == ["Eileen", "Grace"]
    assert [result.path for result in recognizer.embed_files(str(path))] == [str(path)]


@pytest.mark.parametrize(
    "call",
    [
        lambda recognizer: recognizer.identify(None),
        lambda recognizer: recognizer.embed(None),
        lambda recognizer: recognizer.verify(None, None),
        lambda recognizer: recognizer.enroll("a", None),
        lambda recognizer: recognizer.enroll("a", [None]),
        lambda recognizer: recognizer.watch([None]),
    ],
)
def test_none_gets_a_clear_error(recognizer, call):
    with pytest.raises(EdgeFaceError, match="None"):
        call(recognizer)


def test_faces_compare_and_serialize(recognizer_with_grace):
    first, second = recognizer_with_grace.identify(make_scene((grace(), 160), (eileen(), 480)))
    assert first != second and len({first, second, pickle.loads(pickle.dumps(first))}) == 2
    records = [json.loads(json.dumps(face.to_json())) for face in (first, second)]
    assert {(record["name"], record["reason"]) for record in records} == {
        ("Grace", None),
        (None, "no_match"),
    }


def test_invalid_parameters_are_named_as_parameters(recognizer):
    with pytest.raises(errors.SettingsError, match="Invalid false_name_rate"):
        Recognizer(false_name_rate=2)
    with pytest.raises(errors.SettingsError, match="Invalid rotate"):
        recognizer.watch(0, rotate=45)
    with pytest.raises(TypeError, match="rotation"):
        recognizer.watch(0, rotation=90)


def test_watch_takes_several_cameras_with_their_own_settings(recognizer_with_grace, media):
    frames = (cv2.rotate(frame, cv2.ROTATE_180) for frame in generate_walk(grace(), 2))
    cameras = [
        CameraSettings(write_clip(Path("a.avi"), frames), "A", rotate=180),
        media / "eileen.avi",
    ]
    events = list(recognizer_with_grace.watch(cameras, liveness="off", min_face=40))
    assert get_outcomes(event for event in events if event.camera == "A") == [
        ("recognized", "Grace"),
        ("left", "Grace"),
    ]
    assert len(events) == 4
    assert VisitLog(recognizer_with_grace.gallery).count_visits() == 0


def test_watch_follows_a_settings_file_and_can_log(media):
    Path("config.toml").write_text(f"camera = '{media}/eileen.avi'\nliveness = 'off'")
    with Recognizer(settings=load_settings("config.toml")) as recognizer:
        assert len(list(recognizer.watch(log=True))) == 2
        assert VisitLog(recognizer.gallery).count_visits() == 1


def test_watch_ends_after_its_timeout(recognizer, camera):
    assert list(recognizer.watch(camera.url, timeout=0.3, liveness="off")) == []
    assert not is_watching()


@pytest.mark.parametrize("use_event", [False, True])
def test_another_thread_stops_watch(recognizer_with_grace, camera, use_event):
    camera.image, stop = make_scene((grace(), 320)), threading.Event()
    events = recognizer_with_grace.watch(camera.url, stop=stop, liveness="off")
    assert next(events).event == "recognized"
    threading.Thread(target=stop.set if use_event else events.stop).start()
    assert get_outcomes(events) == [("left", "Grace")]


def test_leaving_the_loop_releases_the_camera(recognizer, camera):
    camera.image = make_scene((grace(), 320))
    gc.disable()
    try:
        for _ in recognizer.watch(camera.url, liveness="off"):
            break
        wait_until(lambda: not is_watching())
    finally:
        gc.enable()


def test_watch_is_an_async_iterator(recognizer, media):
    async def collect_events():
        return [event async for event in recognizer.watch(media / "eileen.avi", liveness="off")]

    assert get_outcomes(asyncio.run(collect_events())) == [("unknown", None), ("left", None)]


def test_watch_raises_the_error_of_its_source(recognizer):
    with pytest.raises(errors.MediaError, match=r"missing\.mp4"):
        next(recognizer.watch("missing.mp4"))


def test_each_error_class_has_its_own_code():
    classes = {value for value in vars(errors).values() if hasattr(value, "code")}
    assert len({error_class.code for error_class in classes}) == len(classes)


def test_importing_changes_no_process_wide_state():
    program = """if True:
        import logging, os, pathlib, warnings
        import av, cv2, flask, numpy, paho.mqtt.client, PIL.Image, sqlite_utils, waitress
        def get_state():
            opencv_level = getattr(cv2.utils, "logging", cv2).getLogLevel()
            root = logging.root
            return (list(warnings.filters), root.level, list(root.handlers), root.manager.disable,
                    dict(os.environ), opencv_level, av.logging.get_level(),
                    PIL.Image.MAX_IMAGE_PIXELS)
        before = get_state()
        import edge_face
        root = pathlib.Path(edge_face.__file__).parent
        for path in root.rglob("[!_]*.py"):
            parts = path.relative_to(root.parent).with_suffix("").parts
            if parts[1] != "toolchain":
                __import__(".".join(parts))
                assert get_state() == before, path
        assert "torch" not in __import__("sys").modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_mypy_rejects_a_misspelt_import_event_or_option():
    Path("program.py").write_text(
        "from edge_face import Recogniser, Recognizer\n"
        "for event in Recognizer().watch(0, rotation=90):\n"
        "    print(event.event == 'recognised')\n"
        "    print(event.event == 'recognized')\n"
    )
    argv = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    output = subprocess.run(argv, capture_output=True, text=True, env={"MYPYPATH": ROOT}).stdout
    assert {line.split(":")[1] for line in output.splitlines() if ": error" in line} == set("123")


def test_the_released_name_of_the_enrollment_error_catches_it(recognizer):
    with pytest.raises(errors.EnrolmentError):
        recognizer.enroll("nobody", make_scene())
