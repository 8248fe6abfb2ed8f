import threading

import cv2
import numpy as np

from edge_face.outputs.overlay import draw_overlay, get_label
from edge_face.outputs.window import Window
from edge_face.tracking.events import TrackedFace

from ..support import wait_until
from .support import close_output, make_result

IMAGE = np.zeros((120, 160, 3), np.uint8)


def test_only_a_stranger_is_labelled_unknown():
    statuses = "unknown", "spoof", "inconclusive", None
    labels = [get_label(TrackedFace(1, [0] * 4, None, status=status))[0] for status in statuses]
    assert labels == ["unknown", "photo or screen", "?", "?"]


def test_boxes_past_the_edges_are_clipped_on_a_copy():
    faces = [TrackedFace(1, box, "Zoë 李") for box in ([-20, -20, 50, 50], [150, 110, 50, 50])]
    assert draw_overlay(IMAGE, faces).any() and not IMAGE.any()


def test_each_camera_has_a_window_on_one_thread(monkeypatch):
    threads, titles, quit_event = set(), set(), threading.Event()

    def show_image(title, _image):
        titles.add(title)
        threads.add(threading.current_thread())

    monkeypatch.setenv("DISPLAY", "fake")
    for name in "namedWindow", "destroyWindow", "destroyAllWindows":
        monkeypatch.setattr(cv2, name, lambda *_: threads.add(threading.current_thread()))
    monkeypatch.setattr(cv2, "imshow", show_image)
    monkeypatch.setattr(cv2, "waitKey", lambda _: ord("q") if len(titles) == 2 else -1)
    window = Window(quit_event.set)
    for camera in "front", "back":
        window.handle_result(make_result(image=IMAGE, camera=camera))
    wait_until(quit_event.is_set)
    close_output(window)
    assert titles == {"edge-face: front", "edge-face: back"} and len(threads) == 1
