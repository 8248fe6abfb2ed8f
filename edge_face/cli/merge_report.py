"""What `import` and `sync` do after a merge: describe it, and remove forgotten names from MQTT."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, TypeAlias

from ..settings import Settings
from .common import format_count, print_json, print_stderr
from .gallery import person_to_json

if TYPE_CHECKING:
    from ..gallery.backup import ImportReport
    from ..gallery.store import Gallery
    from ..sync.report import SyncReport

Report: TypeAlias = "ImportReport | SyncReport"


def describe_added_samples(report: Report) -> str:
    sample_count = report.added_sample_count + report.added_correction_count
    corrections = format_count(report.added_correction_count, "correction")
    suffix = f", including {corrections}" if report.added_correction_count else ""
    return f"{format_count(sample_count, 'new sample')}{suffix}"


def describe_merge(report: Report, location: str) -> Iterator[str]:
    """`location` names the other replica, such as "on another device"."""
    from ..gallery.namesakes import describe_namesakes

    for old_name, new_name in report.renamed:
        yield f"Renamed {old_name} to {new_name}."
    for source_name, target_name in report.merged:
        yield f"Merged {source_name} into {target_name}."
    for name in report.joined:
        yield f"{name} was enrolled in both galleries with the same face, and is now one person."
    for erasure in report.forgotten:
        yield f"Forgot {erasure.name}, who was forgotten {location}."
    for count, message in (
        (report.removed_sample_count, f"Removed {{}} that had been removed {location}."),
        (report.skipped_sample_count, "Skipped {} that had been removed here."),
        (report.repaired_sample_count, "Repaired {}."),
    ):
        if count:
            yield message.format(format_count(count, "sample"))
    for people in report.namesakes:
        yield f"Warning: kept apart, because their faces differ. {describe_namesakes(people)}"


def finish_merge(
    settings: Settings, gallery: "Gallery", report: Report, lines: Iterable[str]
) -> None:
    broker_errors = []
    if report.forgotten:
        from ..outputs.mqtt_cleanup import remove_retained

        broker_errors = remove_retained(gallery.path, gallery.people(), settings.mqtt)
    for line in lines:
        print_stderr(line)
    for error in broker_errors:
        print_stderr(f"Warning: {error} It keeps forgotten names until `run` next connects to it.")
    if settings.json:
        namesakes = [list(map(person_to_json, people)) for people in report.namesakes]
        print_json(asdict(report) | {"namesakes": namesakes}, ignore_broken_pipe=True)
