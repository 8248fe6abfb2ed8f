"""The `doctor` command."""

from ..diagnostics.checks import list_checks
from ..diagnostics.result import CheckResult
from ..errors import EdgeFaceError
from ..settings import Settings
from .common import EXIT_ERROR, print_json, print_line
from .options import CAPTURE, GALLERY, MODEL, name_options, settings_command

_LABELS = {"ok": "ok", "warning": "WARN", "error": "ERROR"}


def _print_result(name: str, result: CheckResult, as_json: bool) -> None:
    if as_json:
        record = {"check": name, "ok": result.level != "error", "detail": result.detail}
        print_json(record | {"level": result.level} | result.fields, ignore_broken_pipe=True)
    else:
        print_line(f"{_LABELS[result.level]:5} {name}: {result.detail}", ignore_broken_pipe=True)


@settings_command(*GALLERY, *MODEL, *CAPTURE, "sync")
def doctor_command(settings: Settings) -> int:
    exit_status = 0
    for name, check in list_checks(settings):
        try:
            outcome = check()
        except (EdgeFaceError, ImportError, OSError) as error:
            outcome = [CheckResult("error", name_options(error))]
        for result in [CheckResult("ok", outcome)] if isinstance(outcome, str) else outcome:
            _print_result(name, result, settings.json)
            exit_status = EXIT_ERROR if result.level == "error" else exit_status
    return exit_status
