"""Composed frames, and helpers that run a pipeline on them."""

from types import SimpleNamespace

import cv2
import numpy as np

from edge_face.capture.frame import Frame
from edge_face.portraits import FPS
from edge_face.tracking.config import PipelineConfig
from edge_face.tracking.pipeline import CameraPipeline
from edge_face.tracking.runner import run_pipeline

from ..support import make_scene

GRACE = [("recognized", "Grace"), ("left", "Grace")]
UNKNOWN = [("unknown", None), ("left", None)]
INCONCLUSIVE = [("inconclusive", None), ("left", None)]
SPOOF = [("spoof", None), ("left", None)]


class ConstantLivenessModel:
    """Composed frames are all photos, so the visit logic is tested with a chosen logit."""

    info = SimpleNamespace(size=(16, 16))

    def __init__(self, logit):
        self.logit, self.call_count = logit, 0

    def __call__(self, _):
        self.call_count += 1
        return [np.array([self.logit])]


def create_pipeline(recognizer, model=None, **options):
    """Liveness is off, unless there is a `model` or a `liveness` option."""
    config = PipelineConfig(**{"liveness": "on" if model else "off", **options})
    return CameraPipeline(
        recognizer.models.face_pipeline,
        recognizer.get_index,
        recognizer.false_name_rate,
        config,
        model,
    )


def get_results(recognizer, images, fps=FPS, is_snapshot=False, **options):
    frames = (
        Frame(index, index / fps, lambda image=image: image, is_snapshot=is_snapshot)
        for index, image in enumerate(images)
    )
    return list(run_pipeline(create_pipeline(recognizer, **options), frames))


def get_events(recognizer, images, **options):
    results = get_results(recognizer, images, **options)
    return [event for result in results for event in result.events]


def group_visits(events):
    """Each visit's `(event, name)` pairs, in the order in which the visits were announced."""
    visits = {}
    for event in events:
        visits.setdefault(event.visit_id, []).append((event.event, event.name))
    return list(visits.values())


def get_visits(recognizer, images, **options):
    return group_visits(get_events(recognizer, images, **options))


def make_still_clip(seconds, *placements):
    return [make_scene(*placements)] * int(seconds * FPS)


def add_noise(images, level=6, seed=0):
    """Sensor noise, and an exposure that drifts by a fifth."""
    rng = np.random.default_rng(seed)
    noises = rng.integers(0, 2 * level, (7, 480, 640, 3), np.uint8)
    for index, image in enumerate(images):
        gain = 1 + 0.2 * np.sin(index / 9)
        yield cv2.addWeighted(image, gain, noises[index % len(noises)], 1, -level)


def read_clip(path):
    capture, images = cv2.VideoCapture(str(path)), []
    while (result := capture.read())[0]:
        images.append(result[1])
    return images
