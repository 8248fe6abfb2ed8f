"""What `identify`, `embed` and `cluster` share: the batch of photos, and how it is printed."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from ..errors import MediaError
from .common import EXIT_ERROR, print_json, print_line, print_stderr

if TYPE_CHECKING:
    from ..batch import PhotoResult

paths_argument = click.argument("paths", nargs=-1, required=True, metavar="PATH...")


class PhotoBatch:
    """Yields the photos that could be read, and reports each other one as it occurs."""

    def __init__(
        self, results: "Iterable[PhotoResult]", as_json: bool, ignore_broken_pipe: bool = False
    ) -> None:
        self._results, self._as_json = results, as_json
        self._ignore_broken_pipe = ignore_broken_pipe
        self.exit_status = 0

    def __iter__(self) -> "Iterator[PhotoResult]":
        result = None
        for result in self._results:
            if result.error is None:
                yield result
                continue
            self.exit_status = EXIT_ERROR
            print_stderr(f"Error: {result.error}")
            if self._as_json:
                record = {"path": result.path, "faces": [], "error": result.error}
                print_json(record, ignore_broken_pipe=self._ignore_broken_pipe)
        if result is None:
            raise MediaError("There are no photos in the given paths.")

    def print_faces(
        self, path: str, faces: list[dict[str, Any]], format_face: Callable[[dict[str, Any]], str]
    ) -> None:
        if self._as_json:
            print_json({"path": path, "faces": faces}, ignore_broken_pipe=self._ignore_broken_pipe)
            return
        for text in [f"{face['box']}  {format_face(face)}" for face in faces] or ["no face"]:
            print_line(f"{path}  {text}", ignore_broken_pipe=self._ignore_broken_pipe)
