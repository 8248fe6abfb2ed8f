"""The `verify` command."""

from dataclasses import asdict

import click

from ..settings import Settings
from .common import print_json, print_line
from .options import MATCHING, settings_command
from .setup import open_recognizer

EXIT_DIFFERENT_PEOPLE = 1


@settings_command(*MATCHING)
@click.argument("paths", nargs=2, metavar="PHOTO PHOTO")
def verify_command(settings: Settings, paths: tuple[str, str]) -> int:
    verdict = open_recognizer(settings).verify(*paths)
    if settings.json:
        record = {key: round(value, 4) for key, value in asdict(verdict).items()}
        print_json(record | {"same": verdict.same}, ignore_broken_pipe=True)
    else:
        answer = "The same person" if verdict.same else "Different people"
        print_line(
            f"{answer} (score {verdict.score:.2f}, threshold {verdict.threshold:.2f})",
            ignore_broken_pipe=True,
        )
    return 0 if verdict.same else EXIT_DIFFERENT_PEOPLE
