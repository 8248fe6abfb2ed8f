"""The `edge-face` command group. A command's module is imported only when that command runs."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module

import click

from .. import __version__
from ..errors import EdgeFaceError
from .common import (
    EXIT_ERROR,
    EXIT_SIGNAL_BASE,
    configure_streams,
    discard_output,
    handle_signals,
    print_stderr,
)

COMMANDS = {
    "enroll": ("enroll", "Enroll a person from a camera, photos or videos."),
    "run": ("run", "Recognize people on one or more cameras."),
    "serve": ("serve", "Serve the page and the APIs, with no camera."),
    "identify": ("identify", "Name the faces in photos."),
    "verify": ("verify", "Compare two photos: exit 0 for one person, 1 for two."),
    "embed": ("embed", "Print each face's embedding."),
    "cluster": ("cluster", "Group faces by person."),
    "sort": ("sort", "Sort photos into a directory for each person."),
    "people": ("people", "List the enrolled people, or everything stored about one."),
    "samples": ("people", "List or remove a person's samples."),
    "consent": ("people", "Show or record a person's consent and its expiry date."),
    "rename": ("gallery", "Change a person's name."),
    "merge": ("gallery", "Merge the person SOURCE into TARGET."),
    "corrections": ("gallery", "List or undo corrections of wrong names."),
    "forget": ("gallery", "Remove a person, with their images and visits."),
    "events": ("events", "Print, search or delete logged visits."),
    "attendance": ("attendance", "Print when each person was first and last seen, by day."),
    "export": ("backup", "Back up the gallery, or export one person's data."),
    "import": ("backup", "Merge a backup into the gallery."),
    "sync": ("sync", "Synchronize the gallery with a PostgreSQL server, once."),
    "demo": ("demo", "Run on a composed clip, without a camera."),
    "doctor": ("doctor", "Check this device, and explain how to fix each error."),
    "bench": ("bench", "Time each stage on this device, and recommend a model."),
    "compile": ("compile", "Compile an embedder for a Coral Edge TPU."),
    "service": ("systemd_unit", "Print a systemd unit for `run` with these options."),
    "quantize": ("toolchain", "Convert a face network to int8 TFLite. Needs the tools extra."),
    "train": ("toolchain", "Train a model. Needs the tools extra."),
    "evaluate": ("toolchain", "Score a model. Needs the tools extra."),
    "label": ("toolchain", "Prepare and label training data. Needs the tools extra."),
    "benchmark": ("toolchain", ""),
}
"""Each command's module, which defines `<name>_command`, and its summary ("" hides it)."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name, (_, summary) in COMMANDS.items() if summary]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module_name, summary = COMMANDS[cmd_name]
        module = import_module(f".{module_name}", __package__)
        command: click.Command = getattr(module, f"{cmd_name}_command")
        command.help = command.help or summary
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][1]) for name in self.list_commands(ctx)])


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Face recognition for a Raspberry Pi. Start with: edge-face enroll NAME"""


def _exit_on_signal(signal_number: int, _: object) -> None:
    raise SystemExit(EXIT_SIGNAL_BASE + signal_number)


def _describe_error(error: Exception) -> str:
    if isinstance(error, EdgeFaceError):
        return str(error)
    if isinstance(error, OSError):
        return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}."
    if isinstance(error, MemoryError):
        return "Out of memory."
    return f"Unexpected {type(error).__name__}: {error}. Set EDGE_FACE_DEBUG=1 for the stack trace."


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit status. Every failure gives one message and status 2."""
    if argv is None:
        argv = sys.argv[1:]
        # The collections during the interpreter's shutdown cost an eighth of a short command.
        atexit.register(gc.freeze)
    argv = argv or ["--help"]
    try:
        # `cli.main` would exit 1 on a closed pipe, and 1 is a verdict of `verify`.
        with (
            configure_streams(),
            handle_signals(_exit_on_signal, signal.SIGTERM, signal.SIGHUP),
            cli.make_context("edge-face", list(argv), obj=argv[1:]) as context,
        ):
            status: int = cli.invoke(context) or 0
            sys.stdout.flush()
            return status
    except click.exceptions.Exit as error:
        return error.exit_code
    except click.ClickException as error:
        print_stderr(f"Error: {error.format_message()}")
        if isinstance(error, click.UsageError) and error.ctx:
            print_stderr(f"See: {error.ctx.command_path} --help")
    except BrokenPipeError:
        discard_output(sys.stdout)
        return EXIT_SIGNAL_BASE + signal.SIGPIPE
    except (KeyboardInterrupt, click.Abort):
        return EXIT_SIGNAL_BASE + signal.SIGINT
    except Exception as error:
        if os.environ.get("EDGE_FACE_DEBUG"):
            raise
        print_stderr(f"Error: {_describe_error(error)}")
        try:
            sys.stdout.flush()
        except OSError:  # Python would flush again at exit, and replace the status with 120.
            discard_output(sys.stdout)
    return EXIT_ERROR
