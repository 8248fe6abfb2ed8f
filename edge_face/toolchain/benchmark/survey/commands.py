"""The commands that work on a gallery, and those whose input has no size."""

import shlex
from collections.abc import Iterator

from ..postgres import TemporaryPostgres
from ..processes import Cost
from ..runner import Row
from .inputs import SurveyInputs
from .rows import SCALES, measure_row

GALLERY_COMMANDS = (
    "people",
    "people NAME",
    "samples NAME",
    "consent NAME --note TEXT",
    "corrections",
    "events",
    "events --face PHOTO",
    "attendance --since 13d --csv",
    "export ZIP --name NAME",
    "export FILE",
    "import FILE",
    "doctor --camera VIDEO",
    "sync URL",
    "events --sync URL",
    "attendance --since 13d --sync URL",
    "rename NAME NEW",
    "merge NEW TARGET",
    "events --name TARGET --delete --yes",
    "forget TARGET",
)
"""In the order in which they run. `import` fills an empty gallery."""


def measure_gallery_commands(inputs: SurveyInputs) -> Iterator[Row]:
    galleries = inputs.copy_galleries()

    def measure_command(command: str) -> Row:
        def run(scale: int) -> Cost:
            gallery = galleries[scale]
            values = {
                "NAME": "person 0",
                "TARGET": "person 2",
                "PHOTO": inputs.files[0],
                "VIDEO": inputs.runner.video,
                "FILE": gallery.with_name("backup.db"),
                "ZIP": gallery.with_name("person.zip"),
                "URL": urls[scale],
            }
            argv = [values.get(field, field) for field in shlex.split(command)]
            gallery = gallery.with_name("empty.db") if argv[0] == "import" else gallery
            return inputs.runner.run_command(*argv, "--gallery", gallery, repeats=1)

        return measure_row(f"`{command}`", run)

    with TemporaryPostgres() as server:
        urls = {scale: server.create_database() for scale in SCALES}
        yield from map(measure_command, GALLERY_COMMANDS)


def measure_other_commands(inputs: SurveyInputs) -> Iterator[Row]:
    for command in "--help", "service", "bench", "demo":
        options = ("--gallery", inputs.runner.gallery) if command == "bench" else ()
        yield f"`{command}`", str(inputs.runner.run_command(command, *options)), "", "", ""
