"""`edge-face label`: each subcommand prepares one kind of training data."""

import click
import cv2

from . import label_liveness, label_pack, label_scenes


@click.group("label")
def command() -> None:
    """Prepare and label training data."""
    cv2.setNumThreads(1)


command.add_command(label_liveness.command)
command.add_command(label_pack.command)
command.add_command(label_scenes.command)
