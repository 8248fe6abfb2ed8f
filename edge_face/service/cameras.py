"""Opens the cameras of a service, and gives each a distinct name."""

import os
import socket
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from ..capture import frame
from ..capture.frame import Source
from ..capture.sources import get_camera_key, open_source
from ..errors import CameraError, SettingsError
from ..gallery.matching import Index
from ..settings import CameraSettings, Settings
from ..tracking.config import PipelineConfig
from ..tracking.pipeline import DEFAULT_MAX_FPS, CameraPipeline
from .engine import Engine


def _replace_invalid_bytes(text: str) -> str:
    """A file name or an argument may not be UTF-8, which SQLite and MQTT require."""
    return os.fsencode(text).decode(errors="replace")


def needs_every_frame(camera: CameraSettings, settings: Settings) -> bool:
    return bool(settings.show or camera.save or camera.every_frame)


def get_capture_settings(camera: CameraSettings, settings: Settings) -> frame.CaptureSettings:
    return frame.CaptureSettings(
        size=camera.size,
        rotate=camera.rotate,
        # Each decoder thread holds frames of its own, and several cameras already use the cores.
        threads=1 if len(settings.cameras) > 1 else settings.threads or 0,
        controls=camera.control,
        aspect_ratio=camera.aspect_ratio,
        region=camera.region,
        ca_file=settings.mqtt_ca,
        max_fps=None if needs_every_frame(camera, settings) else camera.max_fps or DEFAULT_MAX_FPS,
    )


def open_camera(camera: CameraSettings, settings: Settings, *, wait: bool = True) -> Source:
    return open_source(camera.camera, get_capture_settings(camera, settings), wait=wait)


def create_pipeline(
    engine: Engine,
    camera: CameraSettings,
    name: str = "",
    is_live: bool = False,
    get_index: Callable[[], Index] | None = None,
) -> CameraPipeline:
    """Without `get_index`, the pipeline matches against the gallery as it is now."""
    config = PipelineConfig(
        camera=name,
        region=camera.region,
        min_face=camera.min_face,
        max_fps=camera.max_fps,
        every_frame=camera.every_frame,
        liveness=camera.liveness,
        is_realtime=is_live,
    )
    return CameraPipeline(
        engine.models.face_pipeline,
        get_index or cache(engine.get_index),
        engine.false_name_rate,
        config,
        None if camera.liveness == "off" else engine.models.liveness_model,
    )


def validate_camera_names(cameras: Sequence[CameraSettings]) -> None:
    for name, count in Counter(camera.name for camera in cameras if camera.name).items():
        if count > 1:
            raise SettingsError(f"{count} cameras are named {name!r}. Give each its own `name`.")


def choose_camera_name(camera: CameraSettings, source: Source, used_names: set[str | None]) -> str:
    """The camera's name, or else its source, numbered if that is in `used_names`.

    Two channels of one recorder have the same label, since a label omits the address's path.
    """
    name, number = camera.name or source.label, 1
    while not camera.name and name in used_names:
        number += 1
        name = f"{source.label} #{number}"
    used_names.add(name)
    return _replace_invalid_bytes(name)


def get_device_name(camera: CameraSettings, source: Source) -> str:
    """The name of the camera's Home Assistant device. Existing entity ids derive from it."""
    if camera.name or not source.is_live:
        return _replace_invalid_bytes(camera.name or Path(source.label).name)
    if "://" in source.label:
        return source.label
    return f"{socket.gethostname()} camera {get_camera_key(source.label)}"


def wait_for_any_camera(sources: Sequence[Source], stop: threading.Event) -> None:
    """Return when one source is online or `stop` is set. Raise if each first attempt failed."""
    errors: dict[int, str] = {}
    is_decided = threading.Event()

    def wait_for_source(index: int) -> None:
        try:
            sources[index].wait_until_online()
        except CameraError as error:
            errors[index] = str(error)
            if len(errors) < len(sources):
                return
        is_decided.set()

    for index in range(len(sources)):
        threading.Thread(target=wait_for_source, args=[index], daemon=True).start()
    while not (is_decided.wait(frame.POLL_INTERVAL) or stop.is_set()):
        pass
    if len(errors) == len(sources):
        raise CameraError("\n".join(errors[index] for index in sorted(errors)))
