"""Runs edge-face and the peer as processes, on one thread, in a temporary directory."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import DataError
from .processes import Cost, measure_process

Row = tuple[str, ...]


@dataclass(frozen=True)
class BenchmarkOptions:
    peers: Path
    people: Path
    video: Path | None
    int8_peer: Path | None
    photos: Path | None
    survey: Path | None
    models: tuple[str, ...]
    cache_directory: Path | None
    repeats: int


class Runner:
    def __init__(self, options: BenchmarkOptions, directory: Path) -> None:
        self.options, self.directory = options, directory
        self.gallery = self.enroll_people()

    @property
    def video(self) -> Path:
        if not self.options.video:
            raise DataError("This part of the benchmark needs --video.")
        return self.options.video

    def enroll_people(self, *argv: str) -> Path:
        """Return a new gallery of `options.people`. `argv` holds further options of `enroll`."""
        gallery = Path(tempfile.mkdtemp(dir=self.directory), "gallery.db")
        self.run_with_models(
            "enroll", "--folders", self.options.people, "--force", *argv, gallery=gallery, repeats=1
        )
        return gallery

    def get_input(self, name: str, source: Path, build: Callable[[Path], object]) -> Path:
        """Return the file or directory that `build` composes from `source`, cached by `name`."""
        key = hashlib.sha256(bytes(source.resolve())).hexdigest()[:8]
        path = (self.options.cache_directory or self.directory) / key / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as partial_directory:
                build(partial_path := Path(partial_directory, name))
                partial_path.rename(path)
        return path

    def run_command(self, *argv: object, repeats: int = 0) -> Cost:
        """The user's settings file and caches are hidden, because they would change the work."""
        environment = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(self.directory))
        repeats = repeats or self.options.repeats
        return measure_process("-m", "edge_face", *argv, repeats=repeats, environment=environment)

    def run_with_models(self, *argv: object, gallery: Path | None = None, repeats: int = 0) -> Cost:
        """Run a command that loads the models and a gallery."""
        options = "--gallery", gallery or self.gallery, "--threads", 1, "--json"
        return self.run_command(*argv, *options, repeats=repeats)

    def run_peer(self, path: Path, embedder: Path | None = None) -> Cost:
        detector = self.options.peers / "yunet_s_dynamic.onnx"
        embedder = embedder or self.options.peers / "espdl_mfn.onnx"
        return measure_process(
            "-m", f"{__package__}.peer", detector, embedder, path, repeats=self.options.repeats
        )
