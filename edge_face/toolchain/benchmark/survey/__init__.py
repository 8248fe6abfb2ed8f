"""Every interface, on a usual input and on one ten times larger."""

from collections.abc import Iterator

from ..runner import Row, Runner
from . import calls, commands, media, toolchain
from .inputs import SurveyInputs

HEADING = (
    "Work",
    "Usual",
    "Ten times larger",
    "Growth in time",
    "Usual: times as fast as the peer",
)
PARTS = {
    "photos": media.measure_photos,
    "enrollment": media.measure_enrollment,
    "run": media.measure_run,
    "gallery": commands.measure_gallery_commands,
    "others": commands.measure_other_commands,
    "library": calls.measure_library,
    "api": calls.measure_api,
    "toolchain": toolchain.measure_toolchain,
}


def measure_parts(runner: Runner, names: list[str]) -> Iterator[Row]:
    inputs = SurveyInputs(runner)
    for name in names:
        yield from PARTS[name](inputs)
