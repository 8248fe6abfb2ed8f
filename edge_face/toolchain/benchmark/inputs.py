"""Larger inputs, composed from the photos and the video that the benchmark is given."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ...capture.frame import CaptureSettings
from ...capture.video import VideoFile
from ...gallery.codec import encode_jpeg, quantize_vectors
from ...gallery.records import Embedding, Sample
from ...gallery.visit_recorder import VisitFace, VisitRecorder
from ...portraits import make_room, paste_image, write_clip
from ...recognizer import Recognizer

FPS, FULL_HD = 30, (1920, 1080)
LOG_DURATION = timedelta(days=13)


def link_files(files: Iterable[str | Path], directory: Path) -> Path:
    """Create symbolic links to `files` in `directory`, keeping each parent directory's name."""
    for index, file in enumerate(map(Path, files)):
        (directory / file.parent.name).mkdir(parents=True, exist_ok=True)
        (directory / file.parent.name / f"{index}{file.suffix}").symlink_to(file.resolve())
    return directory


def make_large_photos(files: list[str], size: tuple[int, int], directory: Path) -> list[Path]:
    """Upscale each photo onto a background. Sensor noise makes the decoding cost realistic."""
    directory.mkdir()
    (width, height), background, paths = size, cv2.resize(make_room(), size), []
    noise = np.random.default_rng(0).integers(0, 10, (height, width, 3), np.uint8)
    for index, file in enumerate(files):
        image = np.asarray(cv2.imread(file))
        scene = paste_image(background, image, width / 2, height / 2, width / 2 / len(image))
        paths.append(directory / f"{index}.jpg")
        paths[-1].write_bytes(encode_jpeg(cv2.add(scene, noise), 90))
    return paths


def make_crowd(files: list[str], size: tuple[int, int], side: int) -> Array:
    """Tile the centers of the photos in rows, at `side` pixels each."""
    image, columns = cv2.resize(make_room(), size), size[0] // side
    for index, file in enumerate(files):
        photo, (row, column) = np.asarray(cv2.imread(file)), divmod(index, columns)
        margin = len(photo) // 6
        tile = cv2.resize(photo[margin:-margin, margin:-margin], (side, side))
        image[row * side : (row + 1) * side, column * side : (column + 1) * side] = tile
    return image


def sway_image(image: Array) -> Iterator[Array]:
    return (np.roll(image, round(15 + 15 * math.sin(n / 9)), 1) for n in itertools.count())


def loop_video(video: Path, size: tuple[int, int], frames: int) -> Iterator[Array]:
    """Cycle through `frames` frames from the middle of `video`."""
    with closing(VideoFile(str(video), CaptureSettings())) as source:
        start = max(0, source.frame_count - frames) // 2
        middle = itertools.islice(source, start, start + frames)
        return itertools.cycle([cv2.resize(frame.image, size) for frame in middle])


def make_clip(images: Iterator[Array], frames: int, path: Path) -> Path:
    return write_clip(path, itertools.islice(images, frames), "mp4v", FPS)


def make_synthetic_samples(recognizer: Recognizer, rng: np.random.Generator) -> list[Sample]:
    """Return ten samples of one person. Each crop is random bytes of a real JPEG's length."""
    model = recognizer.models.embedder.file
    dimensions = model.info.dimensions
    vectors = quantize_vectors(rng.normal(size=dimensions) + rng.normal(size=(10, dimensions)))
    return [
        Sample(rng.bytes(6000), 1.0, {model.digest: Embedding(vector.tobytes(), 1.0)})
        for vector in vectors
    ]


def make_synthetic_gallery(path: Path, people: int, visits: int = 0) -> Path:
    """Create people named `person N`, and a log in which every second visit is recognized."""
    rng, now = np.random.default_rng(0), datetime.now().astimezone()
    with Recognizer(path, threads=1) as recognizer, recognizer.gallery.write_transaction():
        model = recognizer.models.embedder.file
        recorder = VisitRecorder(recognizer.gallery, model)
        for index in range(people):
            samples = make_synthetic_samples(recognizer, rng)
            recognizer.gallery.add_samples(f"person {index}", samples)
        for index in range(visits):
            crop = cv2.resize(rng.integers(0, 256, (20, 20, 3), np.uint8), (112, 112))
            face = VisitFace(crop, rng.normal(size=model.info.dimensions), 1.0)
            person_id = None if index % 2 else index % people + 1
            time = (now - LOG_DURATION * (1 - index / visits)).isoformat()
            fields = {"time": time, "camera": "door", "visit_id": str(index), "score": 0.5}
            event = fields | {"frame": index, "track": index, "box": [0, 0, 90, 90]}
            arrival = event | {"event": "recognized" if person_id else "unknown"}
            recorder.record_event(arrival, person_id=person_id)
            recorder.record_event(event | {"event": "left"}, person_id=person_id, face=face)
    return path
