"""Liveness by visit: each clip runs through the camera pipeline with its own face enrolled."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from ...capture.file_discovery import is_video, list_files
from ...capture.frame import Frame
from ...capture.photos import Photo
from ...capture.sources import open_source
from ...errors import DataError, EnrollmentError, ModelError
from ...progress import track_progress
from ...service.cameras import create_pipeline
from ...service.engine import Engine
from ...settings import CameraSettings, LivenessMode, Settings
from ...tracking.runner import run_pipeline
from ...vision.liveness import crop_context
from ...vision.metadata import Model
from ...vision.tflite import TfliteModel

FRAME_RATE = 8
"""The frames per second of a clip that is a directory of images."""
ENROLLMENT_SIZE = 320
ENROLLMENT_ATTEMPT_COUNT = 4
COUNT_NAMES = ("clips", "enrolled_clips", "named_clips", "visits", "spoof_visits")
SETTING_NAMES = {"embedder": "model", "liveness": "liveness_model"}
"""The field of `Settings` for each kind of model, where the two names differ."""


def read_clip(path: Path) -> list[Frame]:
    """The frames of a video or of a directory. A single image is a snapshot."""
    if is_video(path):
        with closing(open_source(path)) as source:
            return [frame for frame in source if frame]
    files = list_files([path])
    return [
        replace(
            Frame.from_image(index, index / FRAME_RATE, Photo(file).decode()[0]),
            is_snapshot=len(files) == 1,
        )
        for index, file in enumerate(files)
    ]


def _enroll_subject(engine: Engine, frames: list[Frame]) -> bool:
    """Enroll a face from the clip itself, so that only liveness can withhold the name."""
    for frame in frames[len(frames) // 3 :: len(frames) // (2 * ENROLLMENT_ATTEMPT_COUNT) + 1]:
        if faces := engine.embed(frame.image):
            crop = crop_context(frame.image, faces[0].box, ENROLLMENT_SIZE)
            with suppress(EnrollmentError):
                engine.enroller.enroll("subject", [crop], force=True, replace=True)
                return True
    return False


def score_clip(engine: Engine, frames: list[Frame], camera: CameraSettings) -> Counter[str]:
    """The clip's contribution to each of `COUNT_NAMES`."""
    is_enrolled = _enroll_subject(engine, frames)
    visits = defaultdict(set)
    for result in run_pipeline(create_pipeline(engine, camera), frames):
        for event in result.events:
            visits[event.event].add(event.visit_id)
    return Counter(
        clips=1,
        enrolled_clips=int(is_enrolled),
        named_clips=int(is_enrolled and bool(visits["recognized"])),
        visits=len(visits["left"]),
        spoof_visits=len(visits["spoof"]),
    )


def create_settings(models: dict[str, Model]) -> Settings:
    """Settings that select `models`, which are keyed by kind."""
    paths: dict[str, Any] = {}
    for kind, model in models.items():
        if not isinstance(model, TfliteModel):
            raise ModelError(f"Clips are scored with TFLite files. Convert the {kind} model first.")
        paths[SETTING_NAMES.get(kind, kind)] = model.file.path
    return Settings(**paths)


def score_liveness(
    directory: Path, settings: Settings, mode: LivenessMode
) -> Iterator[dict[str, Any]]:
    """A row of `COUNT_NAMES` for each source and label in `directory`/<source>/<label>/<clip>."""
    paths = sorted(directory.glob("[!.]*/[!.]*/[!.]*"))
    if not paths:
        raise DataError(f"{directory} holds no clips as DIR/<source>/<label>/<clip>.")
    camera = CameraSettings(liveness=mode)
    with (
        tempfile.TemporaryDirectory() as gallery_directory,
        Engine(replace(settings, gallery=Path(gallery_directory) / "gallery.db")) as engine,
    ):
        for parent, clips in groupby(track_progress(paths, "Clips"), lambda path: path.parent):
            counts = sum((score_clip(engine, read_clip(clip), camera) for clip in clips), Counter())
            row = {"source": parent.parent.name, "label": parent.name}
            yield row | {name: counts[name] for name in COUNT_NAMES}
