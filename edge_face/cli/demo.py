"""The `demo` command: enrolls one portrait, then runs on a clip of it and of another."""

import tempfile
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ..settings import Settings
from .common import print_stderr
from .options import MATCHING, OUTPUTS, TRACKING, settings_command
from .run import run_service
from .setup import open_recognizer


@settings_command(
    *MATCHING, *(key for key in TRACKING if "liveness" not in key), *OUTPUTS, read_file=False
)
def demo_command(settings: Settings) -> None:
    from ..portraits import PORTRAITS, generate_walk, load_portrait, write_clip

    name, stranger_name = PORTRAITS
    enrolled_image, stranger_image = load_portrait(name), load_portrait(stranger_name)
    with tempfile.TemporaryDirectory() as directory:
        settings = replace(settings, gallery=Path(directory) / "gallery.db")
        with open_recognizer(settings) as recognizer:
            recognizer.enroll(name, enrolled_image)
        print_stderr(
            f"Enrolled {name} in a temporary gallery. She passes the camera, and then a stranger "
            "does. The clip is composed from photos, so the liveness check is off."
        )
        frames = chain(generate_walk(enrolled_image[:, ::-1].copy()), generate_walk(stranger_image))
        clip_path = write_clip(Path(directory) / "demo.avi", frames)
        camera = replace(settings.cameras[0], camera=clip_path, liveness="off")
        run_service(replace(settings, cameras=(camera,)))
