"""Parsers for the values of settings. Each takes an option's text, a TOML value or a Python value.

Each is idempotent, and raises `ValueError` with the form that it expects.
"""

import json
import math
import os
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

Parser: TypeAlias = Callable[[Any], Any]
REGION_TOLERANCE = 1e-4
"""Allows for rounding in a sum of two fractions, such as 0.3333 + 0.6667."""


def parse_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("expected text or a number")
    return str(value).strip()


def parse_path(value: object) -> Path:
    return Path(os.path.expanduser(parse_text(value)))


def parse_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false, without quotes")
    return value


def _parse_numbers(value: object, separator: str) -> tuple[float, ...]:
    """The empty tuple if any part is not a number."""
    parts = value if isinstance(value, list | tuple) else re.split(separator, str(value))
    try:
        return tuple(float(str(part)) for part in parts)
    except ValueError:
        return ()


def make_range_parser(minimum: float, maximum: float, number_type: type = float) -> Parser:
    def parse_number(value: object) -> Any:
        match _parse_numbers([value], ""):
            case [number] if minimum <= number <= maximum and number_type(number) == number:
                return number_type(number)
        noun = "an integer" if number_type is int else "a number"
        raise ValueError(f"expected {noun} between {minimum:g} and {maximum:g}, not {value}")

    return parse_number


def make_choice_parser(*choices: object) -> Parser:
    choices_by_text = {str(choice): choice for choice in choices}

    def parse_choice(value: object) -> object:
        if (text := str(value).strip()) not in choices_by_text:
            raise ValueError(f"expected one of {', '.join(choices_by_text)}, not {value}")
        return choices_by_text[text]

    return parse_choice


def parse_size(value: object) -> tuple[int, int]:
    size = _parse_numbers(value, "[xX]")
    if len(size) != 2 or not all(10 <= side <= 9999 and side.is_integer() for side in size):
        raise ValueError(f"expected a size such as 640x480, not {value}")
    return int(size[0]), int(size[1])


def parse_region(value: object) -> tuple[float, ...]:
    region = _parse_numbers(value, ",")
    if len(region) != 4 or not all(
        0 <= start < start + length <= 1 + REGION_TOLERANCE
        for start, length in (region[0::2], region[1::2])
    ):
        raise ValueError(
            "expected X,Y,WIDTH,HEIGHT as fractions of the frame, such as 0.25,0,0.5,1"
        )
    return region


def parse_aspect_ratio(value: object) -> float:
    """Width divided by height, from `16:9`, `16/9` or `1.78`."""
    match _parse_numbers(value, "[:/]"):
        case [width, height] if height > 0:
            ratio = width / height
        case [ratio]:
            pass
        case _:
            ratio = math.nan
    if not 0.2 <= ratio <= 5:
        raise ValueError(f"expected a ratio between 1:5 and 5:1, such as 16:9, not {value}")
    return ratio


def parse_command(value: object) -> str:
    """A command line, from text or from a list of arguments."""
    if isinstance(value, list | tuple):
        value = shlex.join(map(parse_text, value))
    shlex.split(command := parse_text(value))  # Raises for an unclosed quotation.
    return command


def parse_web_address(value: object) -> str | None:
    """`true` selects the default address, which is the empty string."""
    if isinstance(value, bool):
        return "" if value else None
    return parse_text(value)


def parse_host_names(value: object) -> tuple[str, ...]:
    """Lower-case names, each with an optional port, from a list or comma-separated text."""
    parts = value if isinstance(value, list | tuple) else parse_text(value).split(",")
    names = tuple(filter(None, (parse_text(part).lower() for part in parts)))
    for name in names:
        if not re.fullmatch(r"([a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(:[0-9]+)?", name):
            raise ValueError(
                "expected host names without a scheme, path or wildcard, such as "
                f"door.example.com or door.example.com:8443, not {name}"
            )
    return names


def parse_controls(value: object) -> dict[str, Any]:
    """libcamera controls, from a table or from one `NAME=VALUE`."""
    if isinstance(value, str):
        value = dict([value.partition("=")[::2]])
    if not isinstance(value, Mapping):
        raise ValueError("expected a table, such as [control] with ExposureValue = 1.5")
    controls = {}
    for name, control in value.items():
        try:
            control = json.loads(control.lower()) if isinstance(control, str) else control
        except ValueError:
            raise ValueError(
                f"expected NAME=VALUE, such as ExposureValue=1.5, not {name}={control}"
            ) from None
        controls[name.strip()] = tuple(control) if isinstance(control, list) else control
    return controls
