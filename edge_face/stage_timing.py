"""Times each stage of the camera pipeline on this device, and recommends an embedder."""

from collections.abc import Callable
from functools import partial

from .portraits import make_room
from .settings import Settings
from .timing import measure_milliseconds
from .tracking.motion import MotionGate
from .tracking.pipeline import DEFAULT_MAX_FPS
from .tracking.search import SEARCH_INTERVAL, compute_search_scale
from .vision.detect import propose_faces, refine_face
from .vision.edgetpu import load_on_device
from .vision.embed import crop_face, run_embedder
from .vision.faces import load_face_detector
from .vision.geometry import ARCFACE
from .vision.model_file import bundled_models, read_model

NEW_FACE_COUNT, CORE_FRACTION = 2, 0.5
"""Recommend the largest embedder that tracks this many new faces in this fraction of a core."""


def measure_stages(settings: Settings) -> tuple[dict[str, float], str]:
    """Return the milliseconds of each stage, and the name of the recommended embedder."""
    thread_count = settings.threads or 1
    # The duration of these stages does not depend on the content of the frame.
    face_detector, frame, landmarks = (
        load_face_detector(
            thread_count, settings.detector or "detector", settings.refiner or "refiner"
        ),
        make_room(),
        ARCFACE + 200,
    )
    stages: dict[str, Callable[[], object]] = {
        "check for motion": partial(MotionGate().should_search, frame),
        "search a 640x480 frame": partial(
            propose_faces, face_detector.detector, frame, compute_search_scale(640)
        ),
        "track a face": partial(refine_face, face_detector.refiner, frame, landmarks),
        "align a face": partial(crop_face, frame, landmarks),
    }
    times = {stage: measure_milliseconds(function) for stage, function in stages.items()}
    motion_ms, search_ms, track_ms, align_ms = times.values()
    crop, recommended_model = crop_face(frame, landmarks), ""
    files = (
        [read_model(settings.model, "embedder")] if settings.model else bundled_models("embedder")
    )
    for file in sorted(files, key=lambda file: file.info.multiply_adds):
        model, device = load_on_device(file, settings.device, thread_count)
        embed_ms = measure_milliseconds(partial(run_embedder, model, crop, False))
        times[f"embed with {file.info.name} on {device.split(' (')[0]}"] = embed_ms
        milliseconds_per_second = (motion_ms + search_ms) / SEARCH_INTERVAL + (
            NEW_FACE_COUNT * DEFAULT_MAX_FPS * (track_ms + align_ms + embed_ms)
        )
        if milliseconds_per_second < CORE_FRACTION * 1000 or not recommended_model:
            recommended_model = file.info.name
    return times, recommended_model
