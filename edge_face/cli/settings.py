"""Combines the options of a command with the settings file."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import SettingsError
from ..paths import get_default_settings_path
from ..settings import CameraSettings, Settings, get_parsers
from .common import print_stderr

LIVE_ONLY_KEYS = ("web", "mqtt", "on_event", "sync")
"""The file's settings that a video given with --camera does not inherit."""


def _is_video_file(source: str) -> bool:
    return not source.isdigit() and os.path.isfile(source)


def _normalize_source(source: str) -> str:
    from ..capture.sources import get_camera_key

    return os.path.realpath(source) if _is_video_file(source) else get_camera_key(source)


def _find_camera(source: str, cameras: tuple[CameraSettings, ...]) -> CameraSettings | None:
    """The file's camera that has this source or this name."""
    for camera in cameras:
        if source == camera.name:
            return camera
        if _normalize_source(source) == _normalize_source(str(camera.camera)):
            return replace(camera, camera=source)
    return None


def _apply_camera_options(
    cameras: list[CameraSettings], options: dict[str, Any]
) -> tuple[CameraSettings, ...]:
    """A single option applies to each camera. A repeated option pairs with them in order."""
    changes: list[dict[str, Any]] = [{} for _ in cameras]
    for key, values in options.items():
        if key == "control":
            values = [{name: value for control in values for name, value in control.items()}]
        elif not isinstance(values, tuple):
            values = [values]
        if len(cameras) == 1 or (len(values) == 1 and key != "name"):
            values = [values[-1]] * len(cameras)
        if len(values) != len(cameras):
            raise SettingsError(
                f"There are {len(cameras)} cameras, so give --{key.replace('_', '-')} once for "
                "each, in the same order."
            )
        for camera, change, value in zip(cameras, changes, values, strict=True):
            change[key] = camera.control | value if key == "control" else value
    return tuple(replace(camera, **change) for camera, change in zip(cameras, changes, strict=True))


def resolve_settings(options: dict[str, Any], config: Path | None, read_file: bool) -> Settings:
    """`options` has a key for each setting that the command accepts. `cameras` is never empty."""
    settings, defaults, path = Settings(), CameraSettings(), config or get_default_settings_path()
    if read_file and (config or path.is_file()):
        from ..settings_file import read_settings_file

        file = read_settings_file(path)
        settings, defaults = file.settings, file.camera_defaults
    is_run = "on_event" in options
    settings = replace(
        settings,
        json=settings.json and is_run,
        gallery=None if os.environ.get("EDGE_FACE_GALLERY") else settings.gallery,
    )
    options = {key: value for key, value in options.items() if value not in (None, ())}
    sources = options.pop("camera", ())

    # The name is a camera's identity in the log and in Home Assistant, so no other source gets it.
    is_replay = bool(sources) and all(
        _is_video_file(source) and not _find_camera(source, settings.cameras) for source in sources
    )
    describes_a_camera = bool(settings.cameras or defaults.name or not config)
    if sources and (settings.cameras or len(sources) > 1 or is_replay):
        defaults = replace(defaults, name=None, save=None if describes_a_camera else defaults.save)
    if is_replay and describes_a_camera:
        keys = [k for k in LIVE_ONLY_KEYS if getattr(settings, k) is not None and k not in options]
        if keys and is_run:
            print_stderr(f"A video does not use the settings file's {', '.join(keys)}.")
        options |= dict.fromkeys(keys)

    cameras = [
        _find_camera(source, settings.cameras) or replace(defaults, camera=source)
        for source in sources
    ] or list(settings.cameras or [defaults])
    camera_options = {key: options.pop(key) for key in get_parsers(CameraSettings) & options.keys()}
    return replace(settings, cameras=_apply_camera_options(cameras, camera_options), **options)
