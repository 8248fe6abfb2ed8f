"""`edge-face label scenes`."""

from pathlib import Path

import click

from ...capture.file_discovery import list_files
from ...errors import DataError
from ..options import PATH
from .scene_labelling import UnlabelledPhoto, write_labels
from .scenes import SceneKind, read_wider

TRAINING_REMAINDERS = (0, 1)


@click.command("scenes")
@click.argument("directories", nargs=-1, type=PATH, metavar="[DIR]...")
@click.option(
    "--teacher",
    "teachers",
    type=PATH,
    multiple=True,
    required=True,
    metavar="ONNX",
    help="SCRFD, YuNet or RetinaFace. The first finds the faces, and all estimate landmarks.",
)
@click.option(
    "--candid",
    type=PATH,
    multiple=True,
    metavar="DIR",
    help="Unposed photos of people, learnt with their backgrounds. Repeatable.",
)
@click.option("--masked", type=PATH, multiple=True, metavar="DIR", help="Photos of masked faces.")
@click.option(
    "--empty",
    type=PATH,
    multiple=True,
    metavar="DIR",
    help="Photos known to show no person, such as pets. No teacher is asked. Repeatable.",
)
@click.option("--wider", type=PATH, metavar="DIR", help="WIDER FACE's images/ and label.txt.")
@click.option(
    "--max-count",
    "--most",
    "max_count",
    type=click.IntRange(1),
    default=12000,
    show_default=True,
    help="The approximate number of photos to use from each directory.",
)
@click.option("--workers", "worker_count", type=click.IntRange(1), default=1, help="Processes.")
@click.option("-o", "--output", type=PATH, default="runs/scenes", show_default=True, metavar="DIR")
def command(
    directories: tuple[Path, ...],
    teachers: tuple[Path, ...],
    candid: tuple[Path, ...],
    masked: tuple[Path, ...],
    empty: tuple[Path, ...],
    wider: Path | None,
    max_count: int,
    worker_count: int,
    output: Path,
) -> None:
    """Label boxes and landmarks for the detector, in photos with or without faces."""
    crowds = read_wider(wider, TRAINING_REMAINDERS) if wider else {}
    photos = [UnlabelledPhoto(path, SceneKind.CROWD, boxes) for path, boxes in crowds.items()]
    for kind, paths in (
        (SceneKind.PORTRAIT, directories),
        (SceneKind.CANDID, candid),
        (SceneKind.MASKED, masked),
        (SceneKind.EMPTY, empty),
    ):
        for directory in paths:
            files = list_files([directory])
            interval = max(1, len(files) // max_count)
            photos += [UnlabelledPhoto(Path(file), kind) for file in files[::interval]]
    if not photos:
        raise DataError("There are no photos to label.")
    write_labels(photos, teachers, output, worker_count)
    click.echo(f"Done. Train on them with --scenes {output}", err=True)
