"""`enroll`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from ..capture.frame import Source
from ..capture.frame_ipc import is_served, open_served_camera
from ..capture.sources import get_camera_key
from ..enrollment.directory_layout import group_paths_by_name
from ..enrollment.enroll import Enrollment
from ..errors import EnrollmentError, MediaError, PersonError, SettingsError
from ..gallery.names import normalize_name
from ..recognizer import Recognizer
from ..service.cameras import get_capture_settings, open_camera
from ..settings import Settings
from .common import EXIT_ERROR, format_count, print_json, print_stderr
from .options import CAPTURE, GALLERY, MODEL, PATH, name_options, settings_command
from .setup import open_recognizer


def _print_enrollment(enrollment: Enrollment, as_json: bool) -> int:
    """Returns the exit status."""
    for (label, reason), count in Counter(enrollment.skipped).items():
        print_stderr(f"Skipped {f'{count} frames of ' if count > 1 else ''}{label}: {reason}")
    for _, message in enrollment.errors:
        print_stderr(f"Error: {message}")
    if count := enrollment.removed_correction_count:
        print_stderr(f"Removed {format_count(count, 'earlier correction')} of this face.")
    print_stderr(
        f"Enrolled {enrollment.name}: {format_count(enrollment.added, 'new sample')}, "
        f"{enrollment.samples} in all."
    )
    if count := enrollment.pruned_sample_count:
        print_stderr(f"Removed {format_count(count, 'older sample')}, to keep the set small.")
    if (state := enrollment.state).status != "good":
        print_stderr(f"Warning: this enrollment is {state.status}. {' '.join(state.advice)}")
    if as_json:
        record = {key: getattr(enrollment, key) for key in ("name", "added", "samples")}
        print_json(record | {"enrollment": vars(state)}, ignore_broken_pipe=True)
    return EXIT_ERROR if enrollment.errors else 0


def _open_enrollment_camera(settings: Settings, gallery_path: Path) -> Source:
    """Shares the camera of a running service. By default, that is this gallery's service."""
    keys = [get_camera_key(settings.cameras[0].camera)]
    if not click.get_current_context().params["camera"]:
        keys.append(str(gallery_path.resolve()))
    if key := next(filter(is_served, keys), None):
        print_stderr("Using the camera of the running `edge-face run`.")
        return open_served_camera(key)
    return open_camera(settings.cameras[0], settings)


def _enroll_paths(
    recognizer: Recognizer,
    settings: Settings,
    name: str,
    paths: Iterable[str | Path],
    **flags: bool,
) -> int:
    video_settings = get_capture_settings(settings.cameras[0], settings)
    enrollment = recognizer.enroller.enroll(name, paths, video_settings=video_settings, **flags)
    return _print_enrollment(enrollment, settings.json)


def _enroll_directories(
    recognizer: Recognizer, settings: Settings, parent_directory: Path, **flags: bool
) -> int:
    status = 0
    for name, paths in group_paths_by_name(parent_directory, recognizer.gallery).items():
        try:
            status |= _enroll_paths(recognizer, settings, name, paths, **flags)
        except (EnrollmentError, MediaError, PersonError) as error:
            print_stderr(f"Error: {paths[0]}: {name_options(error)}")
            status = EXIT_ERROR
    return status


@settings_command(*GALLERY, *MODEL, *CAPTURE)
@click.argument("name", required=False)
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--folders",
    "folders_directory",
    type=PATH,
    metavar="DIR",
    help="Enroll every DIR/<name>/ and DIR/<name>.jpg.",
)
@click.option("--force", is_flag=True, help="Take each image's largest face, and skip the checks.")
@click.option(
    "--replace", is_flag=True, help="Drop their earlier samples. Their id and visits stay."
)
def enroll_command(
    settings: Settings,
    name: str | None,
    paths: tuple[str, ...],
    folders_directory: Path | None,
    **flags: bool,
) -> int:
    if (name is None) == (folders_directory is None):
        raise SettingsError("Give either a name (edge-face enroll alice) or --folders DIR.")
    with open_recognizer(settings) as recognizer:
        if folders_directory:
            return _enroll_directories(recognizer, settings, folders_directory, **flags)
        name = normalize_name(name or "")
        if paths:
            return _enroll_paths(recognizer, settings, name, paths, **flags)
        camera = _open_enrollment_camera(settings, recognizer.gallery.path)
        return _print_enrollment(
            recognizer.enroll_camera(name, camera, prompt=print_stderr, **flags), settings.json
        )
