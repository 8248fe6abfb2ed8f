"""The option for each setting, and the decorator that gives a command its `Settings`."""

import os
import re
from collections.abc import Callable
from typing import Any

import click

from ..errors import EdgeFaceError
from ..settings import CameraSettings, Settings, get_parsers
from ..settings_values import Parser, parse_boolean, parse_path
from .settings import resolve_settings

GALLERY = ("gallery",)
MODEL = ("model", "detector", "refiner", "device", "threads")
MATCHING = (*GALLERY, *MODEL, "false_name_rate")
CAPTURE = ("camera", "size", "rotate", "aspect_ratio", "control")
TRACKING = ("name", "region", "min_face", "max_fps", "every_frame", "liveness", "liveness_model")
OUTPUTS = (
    *("print_names", "show", "save", "web", "web_hosts", "mqtt", "mqtt_ca", "mqtt_images"),
    *("on_event", "cooldown", "keep_days", "sync"),
)
RUN = (*MATCHING, *CAPTURE, *TRACKING, *OUTPUTS)

_METAVAR_AND_HELP = {
    "json": ("", "Print JSON Lines on standard output."),
    "gallery": ("FILE", "Default: $EDGE_FACE_GALLERY, or gallery.db in the data directory."),
    "model": ("NAME_OR_FILE", "A bundled embedder, or a converted file."),
    "detector": ("FILE", "A face detector to use instead of the bundled one."),
    "refiner": ("FILE", "A landmark refiner to use instead of the bundled one."),
    "liveness_model": ("FILE", "A liveness model to use instead of the bundled one."),
    "device": ("auto|cpu|edgetpu", "Where the embedder runs."),
    "threads": ("N", "Default: all cores for photos, and one for each camera."),
    "false_name_rate": ("RATE", "The fraction of strangers that may get a name (default 0.003)."),
    "camera": ("SOURCE", "A number (default 0), picam:N, /dev/videoN, an address or a video."),
    "size": ("WxH", "The resolution to request from the camera."),
    "rotate": ("0|90|180|270", "Rotate each frame clockwise."),
    "aspect_ratio": ("W:H", "The display aspect ratio of a stream that does not state it."),
    "control": ("NAME=VALUE", "A Pi camera control. Repeat the option for more."),
    "name": ("TEXT", "The camera's name in events, the page and Home Assistant."),
    "region": ("X,Y,W,H", "Search only this region, given as fractions of the frame."),
    "min_face": ("PIXELS", "The width of the smallest face to search for. Larger is faster."),
    "max_fps": ("N", "Frames processed each second (default 8)."),
    "every_frame": ("", "Detect and embed every face in every frame."),
    "liveness": (
        "on|strict|off",
        "on (default): never name a spoof. strict: name only live faces.",
    ),
    "print_names": ("", "Print names with events. Default: yes, except to the system journal."),
    "show": ("", "Show the annotated frames in a window."),
    "save": ("FILE", "Record the annotated frames (.mp4 or .avi)."),
    "web": ("[HOST:PORT]", "Serve the page (default 127.0.0.1:8080)."),
    "web_hosts": ("NAME,...", "Further names for the page, such as a reverse proxy's."),
    "mqtt": ("URL", "Publish events to mqtt://[USER@]HOST[:PORT], or mqtts://."),
    "mqtt_ca": ("FILE", "The certificate that signed the broker's."),
    "mqtt_images": ("", "Also publish each visit's best image."),
    "on_event": ("COMMAND", "Run this for each event, with the event on standard input."),
    "cooldown": ("SECONDS", "The minimum interval between notifications for one person."),
    "sync": ("URL", "Synchronize the gallery with postgresql://USER@HOST/DATABASE."),
    "keep_days": ("DAYS", "How long the log keeps a visit (initially 14; 0 disables the log)."),
}
_CAMERA_PARSERS = get_parsers(CameraSettings)
_PARSERS = get_parsers(Settings) | _CAMERA_PARSERS


class ParsedType(click.ParamType):  # type: ignore[type-arg]  # Not generic in Click 8.2.
    """A Click type that reports the parser's own message."""

    name = "value"

    def __init__(self, parse: Parser) -> None:
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)


PATH = ParsedType(parse_path)


def _make_option(key: str) -> click.Option:
    """An option that is absent gives None, or () if it is per camera."""
    flag, (metavar, help_text) = key.replace("_", "-"), _METAVAR_AND_HELP[key]
    if _PARSERS[key] is parse_boolean:
        return click.Option([f"--{flag}/--no-{flag}"], default=None, help=help_text)
    optional_value: dict[str, Any] = {"is_flag": False, "flag_value": ""} if key == "web" else {}
    return click.Option(
        [f"--{flag}"],
        type=ParsedType(_PARSERS[key]),
        multiple=key in _CAMERA_PARSERS,
        metavar=metavar,
        help=help_text,
        **optional_value,
    )


def name_options(message: object) -> str:
    """Rewrite `force=True` or a backquoted parameter in a library message as its option."""
    command = click.get_current_context().command
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def substitute(match: re.Match[str]) -> str:
        flag = "--" + (match[1] or match[2]).replace("_", "-")
        return flag if flag in flags else match[0]

    return re.sub(r"`?\b([a-z_]+)=True\b`?|`([a-z_]+)`", substitute, str(message))


def settings_command(
    *keys: str, read_file: bool = True, use_blas_threads: bool = False
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Make a command with `--json`, `--config` and an option for each setting in `keys`.

    The function receives the `Settings`, then its own Click parameters, and returns the exit
    status or None. It should import numpy and OpenCV in its body, so that `--help` stays fast
    and the BLAS thread count can still be set.
    """

    def decorate(function: Callable[..., int | None]) -> click.Command:
        def invoke(config: Any = None, **parameters: Any) -> int | None:
            options = {key: parameters.pop(key) for key in ("json", *keys)}
            # Small matrices gain nothing from BLAS threads, which spin while they wait.
            if not use_blas_threads:
                os.environ["OPENBLAS_NUM_THREADS"] = "1"
            settings = resolve_settings(options, config, read_file)
            if use_blas_threads and settings.threads:
                os.environ["OPENBLAS_NUM_THREADS"] = str(settings.threads)
            try:
                return function(settings, **parameters)
            except EdgeFaceError as error:
                error.args = (name_options(error),)
                raise

        command = click.command()(function)
        command.callback = invoke
        command.params += map(_make_option, (*keys, "json"))
        if read_file:
            help_text = "The TOML settings file. Options override it."
            command.params.append(
                click.Option(["--config"], type=PATH, metavar="FILE", help=help_text)
            )
        return command

    return decorate
