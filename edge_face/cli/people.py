"""`people`, `samples` and `consent`."""

from collections import Counter
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Any

import click

from ..errors import SampleNotFoundError, SettingsError
from ..settings import Settings
from .common import format_count, print_json, print_line, print_stderr, print_table
from .gallery import open_gallery, person_to_json
from .options import GALLERY, ParsedType, settings_command

if TYPE_CHECKING:
    from ..gallery.store import Gallery

MAX_SAMPLE_NUMBER_LENGTH = 18


def _format_time(time: str) -> str:
    return time[:19].replace("T", " ")


def _format_consent(note: str | None, expiry: object) -> str:
    return ", ".join(filter(None, [note, f"until {expiry}" if expiry else ""])) or "not recorded"


def _print_samples(samples: list[dict[str, Any]]) -> None:
    rows = (
        (str(item["number"]), _format_time(item["added"]), f"{item['quality']:.2f}", item["id"])
        for item in samples
    )
    print_table(("Sample", "Added", "Quality", "Id"), rows, "plain")


def _print_person(gallery: "Gallery", name: str, as_json: bool) -> None:
    from ..enrollment.state import assess_enrollment
    from ..gallery.personal_data import read_person_data

    record, state = read_person_data(gallery, name), assess_enrollment(gallery, name)
    if as_json:
        print_json(record | {"enrollment": asdict(state)})
        return
    for label, value in (
        ("Name", record["name"]),
        ("Id", record["id"]),
        ("Enrollment", " ".join([f"{state.status}.", *state.advice])),
        ("Consent", _format_consent(record["consent_note"], record["consent_expiry"])),
        ("Samples", record["samples"]),
        ("Corrections", record["correction_count"]),
        ("Visits", f"{len(record['visits'])}, each kept for {record['keep_days']:g} days"),
    ):
        print_line(f"{label + ':':13}{value}")
    print_line("")
    _print_samples(record["sample_list"])
    if record["visits"]:
        rows = (
            (
                _format_time(visit["started"]),
                visit["outcome"],
                visit["reason"] or "",
                visit["camera"],
            )
            for visit in record["visits"]
        )
        print_line("")
        print_table(("Visit", "Outcome", "Reason", "Camera"), rows, "plain")


def _print_people(gallery: "Gallery", show_ids: bool, as_json: bool) -> None:
    from ..enrollment.state import assess_enrollments
    from ..gallery.names import make_name_key

    people = gallery.people()
    name_counts = Counter(make_name_key(person.name) for person in people)
    for person, state in zip(people, assess_enrollments(gallery, people), strict=True):
        if as_json:
            print_json(person_to_json(person) | {"enrollment": vars(state)})
            continue
        fields = [person.name, f"({format_count(person.samples, 'sample')})"]
        if show_ids or name_counts[make_name_key(person.name)] > 1:
            fields.append(person.uid)
        if state.status != "good":
            fields.append(" ".join([f"{state.status}:", *state.advice]))
        print_line("  ".join(fields))
    if not people:
        print_stderr("Nobody is enrolled. Start with: edge-face enroll NAME")


@settings_command(*GALLERY)
@click.argument("name", required=False)
@click.option("--ids", "show_ids", is_flag=True, help="Print each person's id.")
def people_command(settings: Settings, name: str | None, show_ids: bool) -> None:
    with open_gallery(settings) as gallery:
        if name is None:
            _print_people(gallery, show_ids, settings.json)
        else:
            _print_person(gallery, name, settings.json)


def _remove_samples(gallery: "Gallery", name: str, references: tuple[str, ...]) -> int:
    """All or none. Returns how many were removed."""
    with gallery.write_transaction():
        person, sample_ids = gallery.get_person(name), set()
        for reference in references:
            is_number = reference.isdecimal() and len(reference) <= MAX_SAMPLE_NUMBER_LENGTH
            sample = gallery.get_sample(int(reference) if is_number else reference)
            if sample.person_id != person.id or not sample.is_them:
                raise SampleNotFoundError(f"{person.name} has no sample {reference}.")
            sample_ids.add(sample.id)
        for sample_id in sample_ids:
            gallery.remove_sample(sample_id)
    return len(sample_ids)


@settings_command(*GALLERY)
@click.argument("name")
@click.option(
    "--remove",
    "references",
    multiple=True,
    metavar="SAMPLE",
    help="Remove this sample, by number or id. Repeat the option for more.",
)
def samples_command(settings: Settings, name: str, references: tuple[str, ...]) -> None:
    from ..gallery.personal_data import describe_sample

    with open_gallery(settings) as gallery:
        if references:
            removed_count = _remove_samples(gallery, name, references)
            print_stderr(f"Removed {format_count(removed_count, 'sample')}.")
        samples = list(map(describe_sample, gallery.list_samples(name)))
    if settings.json:
        for sample in samples:
            print_json(sample, ignore_broken_pipe=bool(references))
    elif not references:
        _print_samples(samples)


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a date such as 2027-03-31") from None


@settings_command(*GALLERY)
@click.argument("name")
@click.option("--note", metavar="TEXT", help="How and when they consented.")
@click.option(
    "--expires",
    "expiry",
    type=ParsedType(_parse_date),
    metavar="DATE",
    help="The last day on which they are recognized.",
)
@click.option("--clear", is_flag=True, help="Remove the note and the date.")
def consent_command(
    settings: Settings, name: str, note: str | None, expiry: date | None, clear: bool
) -> None:
    is_change = note is not None or expiry is not None
    if clear and is_change:
        raise SettingsError("--clear cannot be combined with --note or --expires.")
    with open_gallery(settings) as gallery:
        person = gallery.get_person(name)
        if clear:
            gallery.set_consent(person.id, None, None)
        elif is_change:
            note = person.consent_note if note is None else note
            gallery.set_consent(person.id, note, expiry or person.consent_expiry)
        person = gallery.get_person(person.id)
    if settings.json:
        print_json(person_to_json(person), ignore_broken_pipe=True)
    else:
        consent = _format_consent(person.consent_note, person.consent_expiry)
        print_line(f"Consent of {person.name}: {consent}", ignore_broken_pipe=True)
    if person.is_consent_expired:
        print_stderr("That date has passed, so they are not recognized.")
