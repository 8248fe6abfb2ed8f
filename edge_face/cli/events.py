"""`events`."""

import csv
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from ..errors import GalleryError, SettingsError
from ..settings import Settings
from ..spreadsheet import escape_formula
from ..time_range import TIME_HELP, parse_time_range
from .common import format_count, print_json, print_stderr, print_table
from .face_search import face_option, search_visits
from .gallery import open_gallery, print_out_of_reach
from .options import GALLERY, MODEL, settings_command
from .sync import open_site_log, site_log_option

_TABLE_HEADERS = "Time", "Event", "Name", "Score", "Camera", "Threshold", "Reason", "Nearest"


def _format_row(event: dict[str, Any]) -> tuple[str, ...]:
    score, threshold = (
        "" if event[key] is None else f"{event[key]:.2f}" for key in ("score", "threshold")
    )
    time, name = event["time"][:19].replace("T", " "), event["name"] or ""
    nearest = f"{event['nearest_name']} (no match)" if event.get("nearest_name") else ""
    reason = event["reason"] or ""
    return time, event["event"], name, score, event["camera"], threshold, reason, nearest


def _print_events(events: list[dict[str, Any]], as_json: bool, as_csv: bool) -> None:
    from ..gallery.advice import get_advice
    from ..gallery.visit_records import EVENT_FIELDS, EXPLANATION_FIELDS

    if as_json:
        for event in events:
            print_json(event)
    elif as_csv:
        fields = *EVENT_FIELDS, *EXPLANATION_FIELDS
        rows = ([escape_formula(event.get(key)) for key in fields] for event in events)
        csv.writer(sys.stdout).writerows([fields, *rows])
    elif events:
        print_table(_TABLE_HEADERS, map(_format_row, events), "plain")
        for reason in dict.fromkeys(event["reason"] for event in events):
            if advice := get_advice(reason):
                print_stderr(f"{reason}: {advice}")
    else:
        print_stderr("No events.")


def _confirm(question: str) -> bool:
    sys.stdout.flush()
    print_stderr(f"{question} [y/N]")
    if not (answer := sys.stdin.readline() if sys.stdin else ""):
        raise SettingsError("Nothing was deleted: there was no answer. To delete, add --yes.")
    return answer.strip().lower() in ("y", "yes")


def _delete_visits(
    settings: Settings, visit_ids: list[int], correction_ids: list[int], is_confirmed: bool
) -> None:
    from ..enrollment.visitors import erase_visits

    description = format_count(len(visit_ids), "visit")
    if correction_ids:
        description += f" and {format_count(len(correction_ids), 'correction')}"
    is_empty = not visit_ids and not correction_ids
    if is_empty or not (is_confirmed or _confirm(f"Delete {description} permanently?")):
        print_stderr("Nothing was deleted.")
        return
    with open_gallery(settings) as gallery:
        erasure = erase_visits(gallery, visit_ids, correction_ids)
    print_stderr(f"Deleted {description}.")
    print_out_of_reach(erasure.out_of_reach)
    if settings.json:
        print_json({"event": "deleted", **asdict(erasure)}, ignore_broken_pipe=True)


@settings_command(*GALLERY, *MODEL)
@click.option("--name", "person", metavar="NAME", help="Only this person's visits.")
@click.option("--since", metavar="TIME", help=TIME_HELP)
@click.option("--until", metavar="TIME", help="The end of the period, in the same forms.")
@face_option
@click.option("--delete", is_flag=True, help="Print the selected visits, ask, and delete them.")
@click.option("--yes", "is_confirmed", is_flag=True, help="With --delete, do not ask.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@site_log_option
def events_command(
    settings: Settings,
    person: str | None,
    since: str | None,
    until: str | None,
    photo: Path | None,
    delete: bool,
    is_confirmed: bool,
    as_csv: bool,
    site_url: str | None,
) -> None:
    from ..gallery.retention import expire_visits
    from ..gallery.visit_records import VisitFilter
    from ..gallery.visits import ALL_VISITS, VisitLog

    start, end = parse_time_range(since, until)
    selection, correction_ids = VisitFilter(person=person, since=start, until=end), []
    if site_url is not None:
        if photo or delete:
            raise SettingsError("--face and --delete work on this device's log, without --sync.")
        with open_site_log(settings, site_url) as site_log:
            _print_events(site_log.list_events(selection, explain=True), settings.json, as_csv)
        return
    if photo:
        search = search_visits(settings, photo)
        correction_ids = search.correction_ids if selection == ALL_VISITS else []
        selection = replace(selection, ids=tuple(search.similarities))
    with open_gallery(settings) as gallery:
        log = VisitLog(gallery)
        with gallery.read_transaction():
            events = log.list_events(selection, explain=True)
            uids = {event["visit_id"] for event in events if delete}
            visit_ids = [log.get_visit(uid).id for uid in uids]
        with suppress(GalleryError):  # The disk may be full or read-only.
            expire_visits(gallery)
    _print_events(events, settings.json, as_csv)
    if delete:
        _delete_visits(settings, visit_ids, correction_ids, is_confirmed)
