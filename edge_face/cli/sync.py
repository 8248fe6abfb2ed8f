"""The `sync` command, and the option with which other commands read the server's log."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ..errors import SettingsError
from ..settings import Settings
from .common import format_count
from .gallery import open_gallery
from .merge_report import describe_added_samples, describe_merge, finish_merge
from .options import GALLERY, settings_command

if TYPE_CHECKING:
    from ..sync.report import SyncReport
    from ..sync.site_log import SiteLog

site_log_option = click.option(
    "--sync",
    "site_url",
    metavar="[URL]",
    is_flag=False,
    flag_value="",
    help="Read the visits of all devices from the server (default: the settings file's).",
)
"""Without it a command reads the local log, which also works while the server is down."""


def _get_url(settings: Settings, url: str | None) -> str:
    if not (url := url or settings.sync):
        raise SettingsError(
            "Give the server's URL, such as postgresql://USER@HOST/DATABASE, or set 'sync' in the "
            "settings file."
        )
    return url


def open_site_log(settings: Settings, url: str) -> "SiteLog":
    from ..sync.site_log import SiteLog

    return SiteLog(_get_url(settings, url))


def _describe_sync(report: "SyncReport") -> Iterator[str]:
    if report.is_server_reset:
        yield "The server was emptied, restored or replaced, so all records were compared again."
    yield (
        f"Sent {format_count(report.sent_sample_count, 'sample')} and "
        f"{format_count(report.sent_visit_count, 'visit')}. "
        f"Received {describe_added_samples(report)}."
    )
    yield from describe_merge(report, "on another device")
    for description in report.damaged_samples:
        yield f"Warning: the crop of {description} is damaged, and was not copied."


@settings_command(*GALLERY)
@click.argument("url", required=False)
def sync_command(settings: Settings, url: str | None) -> None:
    from ..sync import sync_gallery

    url = _get_url(settings, url)
    with open_gallery(settings) as gallery:
        report = sync_gallery(gallery, url)
        finish_merge(settings, gallery, report, _describe_sync(report))
