"""`edge-face benchmark`."""

import tempfile
from pathlib import Path
from typing import Any

import click
import cv2

from ..options import PATH
from ..reporting import print_table
from . import headline, server_load, streams, survey, synchronization
from .runner import BenchmarkOptions, Runner

PARTS = {
    "video": ("video", headline.measure_video),
    "visits": ("video", headline.measure_visits),
    "idle": ("video", streams.measure_idle),
    "cameras": ("video", streams.measure_cameras),
    "photos": ("photos", headline.measure_photos),
    "scale": ("scale", headline.measure_gallery_sizes),
    "serve": ("serve", server_load.measure_server),
    "sync": ("sync", synchronization.measure_sync),
}
"""For each part outside the survey, the option that enables it and its function."""
_PART = click.Choice(list(dict.fromkeys([*PARTS, *survey.PARTS, "enrolment"])))


def _select_parts(requested: list[str], enabled: list[str]) -> list[str]:
    if disabled := [name for name in requested if name not in enabled]:
        raise click.UsageError(
            f"The options do not enable the part {disabled[0]}. "
            f"They enable: {', '.join(enabled) or 'none'}."
        )
    return requested or enabled


@click.command("benchmark")
@click.option(
    "--peers",
    type=PATH,
    required=True,
    metavar="DIR",
    help="Contains yunet_s_dynamic.onnx and espdl_mfn.onnx.",
)
@click.option(
    "--people", type=PATH, required=True, metavar="DIR", help="Photos to enroll, as DIR/<person>/."
)
@click.option(
    "--video",
    type=PATH,
    metavar="FILE",
    help="Time `run`: the parts video, visits, idle and cameras. It must start with an empty "
    "scene. A faces.csv beside it lists its faces.",
)
@click.option("--int8-peer", type=PATH, metavar="FILE", help="The peer's embedder, quantized.")
@click.option("--photos", type=PATH, metavar="DIR", help="Time `embed` and `identify`.")
@click.option(
    "--model", "models", multiple=True, metavar="NAME", help="A further embedder for those two."
)
@click.option("--scale", is_flag=True, help="Time galleries of 1,000 and 10,000 people.")
@click.option("--sync", is_flag=True, help="Time synchronization with a temporary PostgreSQL.")
@click.option("--serve", is_flag=True, help="Time the CompreFace API, also under overload.")
@click.option(
    "--survey",
    type=PATH,
    metavar="DIR",
    help="Instead, time every interface at two input sizes, on --video and these photos: the "
    f"parts {', '.join(survey.PARTS)}.",
)
@click.option("--only", type=_PART, multiple=True, metavar="PART...", help="Run only these parts.")
@click.argument("more_parts", type=_PART, nargs=-1, metavar="")  # As in `--only run api`.
@click.option(
    "--cache",
    "cache_directory",
    type=PATH,
    metavar="DIR",
    help="Keep the composed clips and photos here, for the next run.",
)
@click.option("--repeats", type=click.IntRange(1, 100), default=3, help="Report the fastest run.")
def command(only: tuple[str, ...], more_parts: tuple[str, ...], **values: Any) -> None:
    """Time edge-face beside its peer: whole processes on one thread, in CPU seconds."""
    cv2.setNumThreads(1)
    requested = [name.replace("enrolment", "enrollment") for name in only + more_parts]
    enabled = [name for name, (option, _) in PARTS.items() if values[option]]
    names = _select_parts(requested, list(survey.PARTS) if values["survey"] else enabled)
    options = BenchmarkOptions(**{k: values[k] for k in BenchmarkOptions.__dataclass_fields__})
    with tempfile.TemporaryDirectory() as directory:
        runner = Runner(options, Path(directory))
        if options.survey:
            print_table(survey.HEADING, survey.measure_parts(runner, names))
        else:
            rows = (row for name in names for row in PARTS[name][1](runner))
            print_table(("Work", "Result"), rows)
