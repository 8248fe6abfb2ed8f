"""What every command shares: printing, signal handling and exit statuses."""

import io
import json
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, TextIO

from ..text import escape_control_characters
from ..text import format_count as format_count

EXIT_ERROR = 2
EXIT_SIGNAL_BASE = 128
"""By shell convention, a command that a signal ends exits with this plus the signal's number."""


def discard_output(stream: TextIO) -> None:
    """Redirect a stream that has failed to the null device, so that later writes succeed."""
    with open(os.devnull, "wb") as null_device:
        os.dup2(null_device.fileno(), stream.fileno())


def print_stderr(message: object) -> None:
    """Print progress, a summary or an error. The work continues if nothing reads it."""
    # Continuation lines are indented, so that a newline in a file name cannot forge a message.
    text = "\n  ".join(map(escape_control_characters, str(message).split("\n")))
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        discard_output(sys.stderr)


def print_line(line: str, *, ignore_broken_pipe: bool = False) -> None:
    """Print one line of results.

    A closed pipe ends the command with status 141. Set `ignore_broken_pipe` where the command has
    another effect than its output: a change to the gallery, a file or a meaningful exit status.
    """
    try:
        print(escape_control_characters(line), flush=True)
    except BrokenPipeError:
        if not ignore_broken_pipe:
            raise
        discard_output(sys.stdout)


def print_json(record: dict[str, Any], *, ignore_broken_pipe: bool = False) -> None:
    print_line(json.dumps(record), ignore_broken_pipe=ignore_broken_pipe)


def print_table(
    headers: Sequence[str], rows: Iterable[Iterable[str]], table_format: str = "github"
) -> None:
    from tabulate import tabulate

    cells = [[escape_control_characters(cell) for cell in row] for row in rows]
    print(tabulate(cells, headers, table_format, disable_numparse=True), flush=True)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_stderr(record.getMessage())


@contextmanager
def configure_streams() -> Iterator[None]:
    """Print the package's log on standard error during the block."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # A name must not crash an ASCII terminal.
            stream.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("edge_face")
    handlers, propagate, level = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [_StderrHandler()], False
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            # Pillow warns about large images and bad EXIF data, which `Photo` handles.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


@contextmanager
def handle_signals(
    handler: Callable[[int, FrameType | None], object], *signal_numbers: int
) -> Iterator[None]:
    """Install `handler` during the block. SIGHUP stays ignored under `nohup`."""
    with ExitStack() as stack:
        for number in signal_numbers:
            is_ignored = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not is_ignored and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
