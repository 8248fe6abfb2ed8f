"""Collects enrollment images from a camera, with pose prompts, or from a video."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ..arrays import Array
from ..capture.frame import Frame
from ..errors import CameraError, EnrollmentCancelledError
from ..vision.faces import FacePipeline
from .sample_selection import MIN_ENROLLMENT_QUALITY, EnrollmentImage

if TYPE_CHECKING:
    from ..capture.video import VideoFile

POSE_PROMPTS = (
    "Look at the camera",
    "Turn a little to your left",
    "Turn a little to your right",
    "Lift your chin a little",
    "Look at the camera and smile",
)
POSE_SECONDS = 2.0
CAMERA_INTERVAL_SECONDS = 0.2
VIDEO_INTERVAL_SECONDS = 0.14
TIMEOUT_SECONDS = 10.0
"""How long to wait for a frame, and for the first usable face."""
MAX_VIDEO_FRAMES = 150


def read_video_images(pipeline: FacePipeline, video: "VideoFile") -> list[EnrollmentImage]:
    """Frames spread evenly over the whole video."""
    step = max(1, round(video.fps * VIDEO_INTERVAL_SECONDS), video.frame_count // MAX_VIDEO_FRAMES)
    images: list[EnrollmentImage] = []
    for frame in video:
        if frame.index % step == 0:
            images.append(EnrollmentImage(video.label, pipeline.read(frame.image)))
            if len(images) >= 2 * MAX_VIDEO_FRAMES:  # The container states no frame count.
                images, step = images[::2], step * 2
    return images


def make_image_reader(frames: Iterable[Frame | None]) -> Callable[[], Array]:
    """A function that returns the next image of a live source."""
    iterator = iter(frames)

    def read_image() -> Array:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for frame in iterator:
            if frame is not None:
                return frame.image
            if time.monotonic() > deadline:
                break
        raise CameraError(
            f"The camera returned no frame within {TIMEOUT_SECONDS:g} s. Nothing was enrolled."
        )

    return read_image


def capture_images(
    pipeline: FacePipeline,
    read_image: Callable[[], Array],
    prompt: Callable[[str], None],
    should_stop: Callable[[], bool] = lambda: False,
) -> list[EnrollmentImage]:
    """Prompt for each pose in turn, starting when the first usable face appears."""
    images: list[EnrollmentImage] = []
    start_time, prompted_index, has_face = time.monotonic(), -1, False
    while (now := time.monotonic()) - start_time < (
        len(POSE_PROMPTS) * POSE_SECONDS if has_face else TIMEOUT_SECONDS
    ):
        if should_stop():
            raise EnrollmentCancelledError("The enrollment was cancelled. Nothing was enrolled.")
        pose_index = int((now - start_time) / POSE_SECONDS) if has_face else 0
        if pose_index > prompted_index:
            prompted_index = pose_index
            prompt(f"[{pose_index + 1}/{len(POSE_PROMPTS)}] {POSE_PROMPTS[pose_index]}")
        faces = pipeline.read(read_image())
        images.append(EnrollmentImage("the camera", faces))
        if not has_face and any(face.quality.score >= MIN_ENROLLMENT_QUALITY for face in faces):
            start_time, has_face = now, True
        time.sleep(max(0, now + CAMERA_INTERVAL_SECONDS - time.monotonic()))
    return images
