"""`rename`, `merge`, `forget` and `corrections`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ..settings import Settings
from .common import format_count, print_json, print_stderr, print_table
from .options import GALLERY, settings_command

if TYPE_CHECKING:
    from ..gallery.records import Person
    from ..gallery.store import Gallery


def open_gallery(settings: Settings) -> "Gallery":
    from ..gallery.store import Gallery

    return Gallery(settings.gallery)


def person_to_json(person: "Person") -> dict[str, Any]:
    return {
        "name": person.name,
        "samples": person.samples,
        "id": person.uid,
        "consent_note": person.consent_note,
        "consent_expiry": person.consent_expiry and person.consent_expiry.isoformat(),
    }


def print_out_of_reach(places: tuple[str, ...]) -> None:
    print_stderr("\n".join(["These are out of reach, and may still hold their data:", *places]))


@settings_command(*GALLERY)
@click.argument("old")
@click.argument("new")
def rename_command(settings: Settings, old: str, new: str) -> None:
    with open_gallery(settings) as gallery:
        person = gallery.get_person(old)
        gallery.rename(person.id, new)
        renamed = gallery.get_person(person.id)
    print_stderr(f"Renamed {person.name} to {renamed.name}.")
    if settings.json:
        print_json(person_to_json(renamed), ignore_broken_pipe=True)


@settings_command(*GALLERY)
@click.argument("source")
@click.argument("target")
def merge_command(settings: Settings, source: str, target: str) -> None:
    with open_gallery(settings) as gallery:
        source_person = gallery.get_person(source)
        merged = gallery.merge(source_person.id, target)
    print_stderr(
        f"Merged {source_person.name} into {merged.name}, who now has "
        f"{format_count(merged.samples, 'sample')}."
    )
    if settings.json:
        print_json(person_to_json(merged), ignore_broken_pipe=True)


@settings_command(*GALLERY)
@click.argument("name")
def forget_command(settings: Settings, name: str) -> None:
    from ..outputs.mqtt_cleanup import remove_retained

    with open_gallery(settings) as gallery:
        erasure = gallery.forget(name)
        broker_errors = remove_retained(gallery.path, gallery.people(), settings.mqtt)
    print_stderr(
        f"Forgot {erasure.name}. Erased {format_count(erasure.sample_count, 'sample')}, "
        f"{format_count(erasure.correction_count, 'correction')}, "
        f"{format_count(erasure.visit_count, 'named visit')} and "
        f"{format_count(erasure.unnamed_visit_count, 'unnamed visit')} that showed their face, "
        f"with {format_count(erasure.image_count, 'visit image')}."
    )
    print_out_of_reach(erasure.out_of_reach)
    for error in broker_errors:
        print_stderr(f"Warning: {error} It keeps the name until `run` next connects to it.")
    if settings.json:
        record = asdict(erasure) | {"broker_errors": broker_errors}
        print_json({"id": record.pop("uid"), **record}, ignore_broken_pipe=True)


@settings_command(*GALLERY)
@click.argument("name", required=False)
@click.option("--undo", "correction_id", metavar="ID", help="Remove this correction.")
def corrections_command(settings: Settings, name: str | None, correction_id: str | None) -> None:
    from ..gallery.codec import format_local_time
    from ..gallery.edits import remove_correction

    with open_gallery(settings) as gallery:
        if correction_id is not None:
            person = gallery.get_person(gallery.get_sample(correction_id).person_id)
            remove_correction(gallery, correction_id)
            print_stderr(f"Removed the correction. That face can be named {person.name} again.")
            return
        records = [
            {"id": info.uid, "name": person.name, "added": format_local_time(info.added)}
            for person in (gallery.people() if name is None else [gallery.get_person(name)])
            for info in gallery.list_samples(person.id, is_them=False)
        ]
    if settings.json:
        for record in records:
            print_json(record)
    elif records:
        print_table(("Id", "Is not", "Added"), (record.values() for record in records), "plain")
    else:
        print_stderr("No corrections.")
