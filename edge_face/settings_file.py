"""Reads the TOML settings file. Its keys are the fields of `Settings` and `CameraSettings`."""

import difflib
import os
import re
import shlex
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import cattrs

from .errors import SettingsError
from .settings import CameraSettings, Settings, get_parsers

T = TypeVar("T")
SHARED_KEYS, CAMERA_KEYS = get_parsers(Settings).keys(), get_parsers(CameraSettings).keys()
_NAME_OR_FILE_KEYS = ("camera", "model", "detector", "refiner", "liveness_model")
_TOP_LEVEL_HINT = "Move it to the top of the file, before the first line in square brackets."
_PASTED_TEXT_HINT = (
    " It contains a no-break space, a typographic quote or a code fence, as text copied from a "
    "web page does. Type that line again."
)

_converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
# The dataclasses parse annotated fields themselves, because the library also constructs them.
_converter.register_structure_hook_func(
    lambda annotation: hasattr(annotation, "__metadata__"), lambda value, _: value
)


@dataclass(frozen=True)
class SettingsFile:
    settings: Settings = field(default_factory=Settings)
    """Its `cameras` are those that the file lists, which may be none."""
    camera_defaults: CameraSettings = field(default_factory=CameraSettings)
    """The top-level camera keys, which also apply to a camera that the file does not list."""


def _normalize_keys(table: dict[str, Any]) -> dict[str, Any]:
    table = {key.replace("-", "_"): value for key, value in table.items()}
    # TOML puts each key after a header in that table. A libcamera control starts with a capital.
    if isinstance(controls := table.get("control"), dict):
        for key in controls:
            if not key[:1].isupper():
                raise SettingsError(
                    f"{key!r} follows [control], but is not a camera control such as "
                    "ExposureValue. Move it above that line."
                )
    return table


def _structure(table: dict[str, Any], settings_class: type[T]) -> T:
    try:
        return _converter.structure(table, settings_class)
    except cattrs.ForbiddenExtraKeysError as error:
        key = min(error.extra_fields)
    if key in SHARED_KEYS:
        raise SettingsError(
            f"{key!r} follows [[cameras]], but is not per camera. {_TOP_LEVEL_HINT}"
        )
    suggestions = difflib.get_close_matches(key.lower(), [*CAMERA_KEYS, *SHARED_KEYS, "cameras"], 1)
    hint = f"Did you mean {suggestions[0]!r}?" if suggestions else "Each key is an option of `run`."
    raise SettingsError(f"Unknown setting {key!r}. {hint}")


def _resolve_if_file(text: str, directory: Path) -> str:
    path = directory / os.path.expanduser(text)
    return str(path) if os.path.isfile(path) else text


def _resolve_command(command: str, directory: Path) -> str:
    """Resolve the program, and each argument that names a file, such as an interpreter's script."""
    argv = [_resolve_if_file(argument, directory) for argument in shlex.split(command)]
    if argv and os.sep in argv[0]:
        argv[0] = str(directory / os.path.expanduser(argv[0]))
    return shlex.join(argv)


def _resolve_paths(settings: Any, directory: Path) -> Any:
    resolved: dict[str, object] = {}
    for key, value in vars(settings).items():
        if isinstance(value, Path):
            resolved[key] = directory / value
        elif value and key in _NAME_OR_FILE_KEYS:
            resolved[key] = _resolve_if_file(value, directory)
        elif value and key == "on_event":
            resolved[key] = _resolve_command(value, directory)
    return replace(settings, **resolved)


def _list_camera_tables(table: dict[str, Any]) -> list[dict[str, Any]]:
    """Remove `camera` and `cameras` from `table`, and return one table for each camera."""
    if table.get("camera") == []:
        raise SettingsError("The list 'camera' is empty.")
    sources, camera_tables = table.pop("camera", []), table.pop("cameras", [])
    if not isinstance(camera_tables, list) or not all(isinstance(t, dict) for t in camera_tables):
        raise SettingsError("Start each camera's table with [[cameras]], in double brackets.")
    sources = sources if isinstance(sources, list) else [sources]
    if "name" in table and len(sources) != 1 and len(sources) + len(camera_tables) > 1:
        raise SettingsError("A top-level 'name' names one camera. Put it in a [[cameras]] table.")
    # A table below a top-level camera describes another camera, which needs its own name.
    inherited = {"name": None} if sources else {}
    return [{"camera": source} for source in sources] + [
        inherited | _normalize_keys(camera_table) for camera_table in camera_tables
    ]


def _parse_table(table: dict[str, Any], directory: Path) -> SettingsFile:
    table = _normalize_keys(table)
    camera_tables = _list_camera_tables(table)
    defaults = {key: table.pop(key) for key in CAMERA_KEYS if key in table}
    camera_defaults, *cameras = (
        _resolve_paths(_structure(defaults | camera_table, CameraSettings), directory)
        for camera_table in [{}, *camera_tables]
    )
    if not all("camera" in camera_table for camera_table in camera_tables):
        raise SettingsError("Each [[cameras]] table needs a 'camera' key.")
    settings = _resolve_paths(_structure(table, Settings), directory)
    return SettingsFile(replace(settings, cameras=tuple(cameras)), camera_defaults)


def read_settings_file(path: Path) -> SettingsFile:
    """Relative paths in the file are resolved against its directory."""
    try:
        text = path.read_text("utf-8-sig")
        return _parse_table(tomllib.loads(text), path.absolute().parent)
    except OSError as error:
        raise SettingsError(f"Cannot read the settings in {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not in UTF-8. Save it again with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        hint = _PASTED_TEXT_HINT if re.search("[\xa0\u201c\u201d]|```", text) else ""
        raise SettingsError(f"{path} is not valid TOML: {error}.{hint}") from error
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """The settings that `edge-face run --config path` uses."""
    file = read_settings_file(Path(path).expanduser())
    return replace(file.settings, cameras=file.settings.cameras or (file.camera_defaults,))
