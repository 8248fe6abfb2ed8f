"""`edge-face label liveness`."""

from pathlib import Path

import click

from ..options import PATH
from .liveness import build_context_set


@click.command("liveness")
@click.argument("directory", type=PATH, metavar="DIR")
@click.option(
    "-o", "--output", type=PATH, default="runs/contexts", show_default=True, metavar="DIR"
)
def command(directory: Path, output: Path) -> None:
    """Crop faces with their surroundings, for the liveness network.

    DIR holds four subdirectories: live/ and spoof/ with camera frames, photo/ with web photos of
    people, and background/ with rooms.
    """
    count = build_context_set(directory, output)
    click.echo(f"Cropped {count} samples. Train on them with --data {output}", err=True)
