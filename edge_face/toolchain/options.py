"""Click types and options that the toolchain's commands share. Imports no PyTorch."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from ..vision.geometry import CROP

PATH = click.Path(path_type=Path)


@dataclass(frozen=True)
class ThirdPartyOptions:
    """Properties that a third-party model file does not store. The defaults are ArcFace's."""

    arch: str | None = None
    input_size: tuple[int, int] | None = None
    colour: str = "rgb"
    mean: tuple[float, ...] = (127.5,)
    std: tuple[float, ...] = (127.5,)
    window: tuple[int, int, int, int] | None = None
    state_key: str | None = None
    prefix: str | None = None
    ignore_keys: tuple[str, ...] = ()


class FloatRange(click.FloatRange):
    """Rejects NaN, which passes the comparisons in `click.FloatRange`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{1,3})[xX]([1-9]\d{1,3})", text.strip())):
        raise ValueError(f"{text!r} is not a size such as 112x96.")
    return int(match[1]), int(match[2])


def _parse_numbers(text: str, *counts: int) -> tuple[float, ...]:
    values = tuple(map(float, text.split(",")))
    if len(values) not in counts or not all(map(math.isfinite, values)):
        raise ValueError(f"expected {' or '.join(map(str, counts))} comma-separated numbers.")
    return values


def _parse_mean(text: str) -> tuple[float, ...]:
    return _parse_numbers(text, 1, 3)


def _parse_std(text: str) -> tuple[float, ...]:
    if min(values := _parse_numbers(text, 1, 3)) <= 0:
        raise ValueError("each value must be above zero.")
    return values


def _parse_window(text: str) -> tuple[int, int, int, int]:
    x, y, width, height = map(int, _parse_numbers(text, 4))
    if not (0 <= x < x + width <= CROP and 0 <= y < y + height <= CROP):
        raise ValueError(f"it must lie inside the {CROP}x{CROP} crop.")
    return x, y, width, height


def third_party_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for third-party networks. `function` receives them as `third_party`."""

    @functools.wraps(function)
    def collect_options(*args: Any, **kwargs: Any) -> Any:
        values = {
            field.name: kwargs.pop(f"third_party_{field.name}")
            for field in fields(ThirdPartyOptions)
        }
        return function(*args, third_party=ThirdPartyOptions(**values), **kwargs)

    def declare(flags: str, description: str, **settings: Any) -> Callable[..., Any]:
        name = flags.split()[0].removeprefix("--").replace("-", "_")
        return click.option(
            *flags.split(), f"third_party_{name}", help=description, show_default=True, **settings
        )

    options = [
        declare("--arch", "Builds the network for a state dict.", metavar="MODULE:FACTORY"),
        declare("--state-key", "The state dict, in a file with several.", metavar="KEY"),
        declare("--prefix", "Load the keys with this prefix, and strip it.", metavar="TEXT"),
        declare(
            "--ignore-keys",
            "Discard the weights that match this glob. Repeatable.",
            multiple=True,
            metavar="PATTERN",
        ),
        declare("--input-size", "If the file does not store it.", type=_parse_size, metavar="HxW"),
        declare(
            "--colour --color",
            "The network's channel order.",
            type=click.Choice(["rgb", "bgr"]),
            default="rgb",
        ),
        declare(
            "--mean",
            "Subtracted from each byte; one value or three.",
            type=_parse_mean,
            default="127.5",
            metavar="VALUES",
        ),
        declare("--std", "Divides the result.", type=_parse_std, default="127.5", metavar="VALUES"),
        declare(
            "--window",
            "The network's region of the 112x112 crop.",
            type=_parse_window,
            metavar="X,Y,W,H",
        ),
    ]
    decorated: Callable[..., Any] = collect_options
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def is_converted(model: str) -> bool:
    """Whether `model` names a TFLite file or a bundled model, rather than a float network."""
    return "://" not in model and Path(model).suffix.lower() in (".tflite", "")
