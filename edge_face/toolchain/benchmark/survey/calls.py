"""The library's calls and the HTTP requests, each kind timed inside one child process."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..postgres import TemporaryPostgres
from ..processes import Cost, measure_process
from ..runner import Row
from .inputs import SurveyInputs
from .media import VGA
from .rows import measure_row


def _measure_calls(
    inputs: SurveyInputs, module: str, get_arguments: Callable[[int], list[object]]
) -> Iterator[Row]:
    """The memory figure is the peak of the whole process, not of one call."""
    costs: dict[str, dict[int, Cost]] = defaultdict(dict)
    for scale, gallery in inputs.copy_galleries().items():
        process = measure_process("-m", f"{__package__}.{module}", gallery, *get_arguments(scale))
        for line in process.parse_lines():
            costs[line["call"]][scale] = replace(process, seconds=line["seconds"])
    return (measure_row(f"`{call}`", by_scale.__getitem__) for call, by_scale in costs.items())


def measure_library(inputs: SurveyInputs) -> Iterator[Row]:
    def get_arguments(scale: int) -> list[object]:
        photos = inputs.link_photos(inputs.scale_count(50) * scale)
        clip = inputs.get_clip(VGA, inputs.scale_count(150, 10), scale)
        return [photos, clip, server.create_database()]

    with TemporaryPostgres() as server:
        yield from _measure_calls(inputs, "library_calls", get_arguments)


def measure_api(inputs: SurveyInputs) -> Iterator[Row]:
    return _measure_calls(inputs, "api_calls", lambda _: [*inputs.get_large_photos(VGA, 1)])
