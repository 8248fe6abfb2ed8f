"""Times each call of the library. Run as a module, with GALLERY PHOTOS VIDEO SERVER_URL."""

import sys
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import cv2

from .... import (
    Gallery,
    Recognizer,
    VisitLog,
    assess_enrollment,
    audit_gallery,
    erase_visits,
    export_gallery,
    export_person,
    import_gallery,
    read_person_data,
)
from ....capture.file_discovery import list_files
from ...reporting import print_json


def time_call(name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Print the CPU time of one call as a JSON line, and return its result."""
    start_time = time.process_time()
    result = function(*args, **kwargs)
    print_json({"call": name, "seconds": time.process_time() - start_time})
    return result


def _time_function(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return time_call(f"{function.__name__}()", function, *args, **kwargs)


def _time_media_calls(recognizer: Recognizer, files: list[str], video: str) -> None:
    images = [image for file in files if (image := cv2.imread(file)) is not None]
    results = time_call("embed_files()", list, recognizer.embed_files(files))
    faces = [face for result in results for face in result.faces]
    time_call("embed()", lambda: [len(recognizer.embed(image)) for image in images])
    _time_function(recognizer.identify, images)
    _time_function(recognizer.name_faces, faces)
    _time_function(recognizer.cluster, faces)
    time_call("verify()", lambda: [recognizer.verify(files[0], files[0]) for _ in files[::2]])
    _time_function(recognizer.sort_photos, files, recognizer.gallery.path.with_name("sorted"))
    _time_function(recognizer.enroll, "someone", files, force=True)
    time_call("watch()", lambda: list(recognizer.watch(video)))
    _time_function(recognizer.search_visits, files[0])


def _time_gallery_calls(recognizer: Recognizer, url: str) -> None:
    gallery, person = recognizer.gallery, "person 0"
    directory, since = gallery.path.parent, date.today() - timedelta(days=13)
    time_call("compute_attendance()", lambda: list(recognizer.compute_attendance(since)))
    _time_function(VisitLog(gallery).list_events, explain=True)
    _time_function(gallery.people)
    _time_function(assess_enrollment, gallery, person)
    _time_function(audit_gallery, gallery)
    _time_function(read_person_data, gallery, person)
    _time_function(export_person, gallery, person, directory / "person.zip")
    _time_function(export_gallery, gallery, directory / "backup.db")
    with Gallery(directory / "empty.db") as empty_gallery:
        _time_function(import_gallery, empty_gallery, directory / "backup.db")
    _time_function(recognizer.sync, url)
    _time_function(gallery.set_consent, person, "Signed", None)
    _time_function(gallery.remove_sample, 1)
    _time_function(gallery.rename, person, "renamed")
    _time_function(gallery.merge, "renamed", "person 2")
    _time_function(erase_visits, gallery, [2])
    _time_function(gallery.forget, "person 2")


def main(gallery: str, photos: str, video: str, url: str) -> None:
    cv2.setNumThreads(1)
    with Recognizer(Path(gallery), threads=1) as recognizer:
        _time_media_calls(recognizer, list_files([photos]), video)
        _time_gallery_calls(recognizer, url)


if __name__ == "__main__":
    main(*sys.argv[1:])
