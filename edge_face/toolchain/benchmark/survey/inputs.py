"""The survey's photos, clips and galleries, each composed on first use."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from ....capture.file_discovery import list_files
from ....errors import DataError
from .. import inputs
from ..runner import Runner
from .rows import SCALES

MAX_PHOTO_COUNT, MIN_PHOTO_COUNT = 2000, 40
VISITS_PER_PERSON = 5


class SurveyInputs:
    """With `MAX_PHOTO_COUNT` photos they have the sizes in the docs. With fewer, all shrink."""

    def __init__(self, runner: Runner) -> None:
        assert runner.options.survey
        self.runner, self.source = runner, runner.options.survey
        self.files = list_files([self.source])[:MAX_PHOTO_COUNT]
        if len(self.files) < MIN_PHOTO_COUNT:
            raise DataError(f"--survey needs at least {MIN_PHOTO_COUNT} photos, as DIR/<person>/.")
        files_by_directory = defaultdict(list)
        for file in self.files:
            files_by_directory[Path(file).parent].append(file)
        self.people: list[list[str]] = list(files_by_directory.values())
        self.portraits = [files[0] for files in self.people] * max(SCALES)
        self.person_count = self.scale_count(100, 4)
        self.visit_count = VISITS_PER_PERSON * self.person_count

    def scale_count(self, usual_count: int, min_count: int = 1) -> int:
        return max(min_count, usual_count * len(self.files) // MAX_PHOTO_COUNT)

    def make_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.runner.directory))

    def link_photos(self, count: int) -> Path:
        return inputs.link_files(self.files[:count], self.make_directory())

    def get_large_photos(self, size: tuple[int, int], count: int) -> list[Path]:
        directory = self.runner.get_input(
            f"{count} photos {size}",
            self.source,
            lambda path: inputs.make_large_photos(self.portraits[:count], size, path),
        )
        return sorted(directory.iterdir())

    def get_clip(self, size: tuple[int, int], frame_count: int, loop_count: int) -> Path:
        def write_clip(path: Path) -> None:
            images = inputs.loop_video(self.runner.video, size, frame_count)
            inputs.make_clip(images, frame_count * loop_count, path)

        name = f"{size} {frame_count} {loop_count}.mp4"
        return self.runner.get_input(name, self.runner.video, write_clip)

    def copy_galleries(self) -> dict[int, Path]:
        """For each scale, a gallery that the caller may modify."""
        galleries = {}
        for scale in SCALES:
            if not (path := self.runner.directory / f"survey {scale}.db").exists():
                counts = self.person_count * scale, self.visit_count * scale
                inputs.make_synthetic_gallery(path, *counts)
            galleries[scale] = Path(shutil.copy(path, self.make_directory()))
        return galleries
