"""The `serve` command."""

from dataclasses import replace

from ..settings import Settings
from .options import MATCHING, settings_command
from .run import run_service


@settings_command(*MATCHING, "web", "web_hosts", "keep_days", "sync")
def serve_command(settings: Settings) -> None:
    run_service(replace(settings, cameras=(), web=settings.web or "", show=False, on_event=None))
