"""The typed settings that options, the settings file and the library all fill.

A field's name is also its key in the settings file and, with hyphens, its option. None selects
the default of the module that uses the value.
"""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, get_args

from . import settings_values as values
from .errors import SettingsError
from .settings_values import Parser, make_choice_parser, make_range_parser

Device: TypeAlias = Literal["auto", "cpu", "edgetpu"]
LivenessMode: TypeAlias = Literal["on", "strict", "off"]
Region: TypeAlias = tuple[float, float, float, float]
"""x, y, width and height, as fractions of the rotated frame."""

_Flag: TypeAlias = Annotated[bool, values.parse_boolean]
_Text: TypeAlias = Annotated[str | None, values.parse_text]
_Path: TypeAlias = Annotated[Path | None, values.parse_path]


def get_parsers(settings_class: type) -> dict[str, Parser]:
    """The parser with which each field is annotated."""
    return {
        item.name: metadata[0]
        for item in fields(settings_class)
        if (metadata := getattr(item.type, "__metadata__", None))
    }


class _Validated:
    def __post_init__(self) -> None:
        for name, parse in get_parsers(type(self)).items():
            if (value := getattr(self, name)) is not None:
                try:
                    object.__setattr__(self, name, parse(value))
                except ValueError as error:
                    raise SettingsError(f"Invalid {name}: {error}.") from None


@dataclass(frozen=True)
class CameraSettings(_Validated):
    """One camera: its source, and how its frames are processed."""

    camera: Annotated[str | int | Path, values.parse_text] = field(default="0", repr=False)
    """Stored as text. Omitted from `repr`, because an address can contain a password."""
    name: _Text = None
    size: Annotated[tuple[int, int] | None, values.parse_size] = None
    rotate: Annotated[int, make_choice_parser(0, 90, 180, 270)] = 0
    aspect_ratio: Annotated[float | None, values.parse_aspect_ratio] = None
    """Display width divided by height, before rotation."""
    control: Annotated[dict[str, Any], values.parse_controls] = field(default_factory=dict)
    region: Annotated[Region, values.parse_region] = (0, 0, 1, 1)
    min_face: Annotated[float | None, make_range_parser(14, 1000)] = None
    max_fps: Annotated[float | None, make_range_parser(0.5, 1000)] = None
    every_frame: _Flag = False
    liveness: Annotated[LivenessMode, make_choice_parser(*get_args(LivenessMode))] = "on"
    save: _Path = None


@dataclass(frozen=True)
class Settings(_Validated):
    """The cameras, and the gallery, models and outputs that they share."""

    cameras: tuple[CameraSettings, ...] = ()
    gallery: _Path = None
    model: _Text = None
    detector: _Text = None
    refiner: _Text = None
    liveness_model: _Text = None
    device: Annotated[Device, make_choice_parser(*get_args(Device))] = "auto"
    threads: Annotated[int | None, make_range_parser(1, 256, int)] = None
    false_name_rate: Annotated[float | None, make_range_parser(1e-9, 0.5)] = None
    json: _Flag = False
    print_names: Annotated[bool | None, values.parse_boolean] = None
    """None omits names when standard output is the system journal."""
    show: _Flag = False
    web: Annotated[str | None, values.parse_web_address] = None
    """None disables the page, and the empty string selects the default address."""
    web_hosts: Annotated[tuple[str, ...], values.parse_host_names] = ()
    """Further names by which the page may be opened, such as a reverse proxy's."""
    mqtt: _Text = field(default=None, repr=False)
    mqtt_ca: _Path = None
    mqtt_images: _Flag = False
    on_event: Annotated[str | None, values.parse_command] = None
    cooldown: Annotated[float | None, make_range_parser(0, 86400)] = None
    """The minimum interval between notifications for one person, in seconds."""
    sync: _Text = field(default=None, repr=False)
    """The URL of a PostgreSQL server with which the gallery is synchronized."""
    keep_days: Annotated[float | None, make_range_parser(0, 36500)] = None
    """None keeps the retention period that is stored in the gallery."""
