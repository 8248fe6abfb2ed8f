"""`attendance`."""

import sys
from typing import Any

import click

from ..settings import Settings
from ..time_range import TIME_HELP, parse_time_range
from .common import print_json, print_stderr, print_table
from .gallery import open_gallery
from .options import GALLERY, settings_command
from .sync import open_site_log, site_log_option

_CLOCK_TIME = slice(len("2027-01-31T"), len("2027-01-31T08:30"))


def _format_row(record: dict[str, Any]) -> tuple[str, ...]:
    if not record["visit_count"]:
        return record["date"], record["name"], "absent", "", "0"
    times = (record[key][_CLOCK_TIME] for key in ("first_seen", "last_seen"))
    return record["date"], record["name"], *times, str(record["visit_count"])


@settings_command(*GALLERY)
@click.option("--name", "person", metavar="NAME", help="Only this person.")
@click.option("--since", metavar="TIME", help=f"{TIME_HELP} Default: the day of --until.")
@click.option("--until", metavar="TIME", help="The end, in the same forms. Default: today.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")
@site_log_option
def attendance_command(
    settings: Settings,
    person: str | None,
    since: str | None,
    until: str | None,
    as_csv: bool,
    site_url: str | None,
) -> None:
    from ..gallery.attendance import LocalPresenceLog, compute_attendance

    start, end = parse_time_range(since, until)
    if site_url is not None:
        with open_site_log(settings, site_url) as site_log:
            attendance = compute_attendance(site_log, start, end, person)
    else:
        with open_gallery(settings) as gallery:
            attendance = compute_attendance(LocalPresenceLog(gallery), start, end, person)
    if settings.json:
        for row in attendance:
            print_json(row.to_json())
    elif as_csv:
        sys.stdout.buffer.writelines(attendance.format_csv())
    elif attendance:
        rows = (_format_row(row.to_json()) for row in attendance)
        print_table(("Date", "Name", "First seen", "Last seen", "Visits"), rows, "plain")
    else:
        print_stderr("No attendance to report.")
    if attendance.warning:
        print_stderr(f"Warning: {attendance.warning}")
