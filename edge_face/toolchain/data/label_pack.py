"""`edge-face label pack`."""

from pathlib import Path

import click

from ...vision.faces import load_face_detector
from ..options import PATH
from .packing import write_pack


@click.command("pack")
@click.argument("directory", type=PATH, metavar="DIR")
@click.option("-o", "--output", type=PATH, default="runs/pack", show_default=True, metavar="DIR")
@click.option("--detector", default="detector", metavar="FILE", help="Replaces the bundled one.")
@click.option("--refiner", default="refiner", metavar="FILE", help="Replaces the bundled one.")
def command(directory: Path, output: Path, detector: str, refiner: str) -> None:
    """Build an embedder's training pack from photos in DIR/<person>/.

    Each photo contributes its main face. Photos directly in DIR are included without an identity.
    """
    summary = write_pack(directory, output, load_face_detector(detector=detector, refiner=refiner))
    click.echo(
        f"Packed {summary.face_count} faces of {summary.person_count} people, and skipped "
        f"{summary.skipped_count} files. Train on them with --data {output}",
        err=True,
    )
