"""Synchronization, against a temporary PostgreSQL server with its default durability."""

import itertools
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from ...capture.file_discovery import list_files
from ...errors import DataError, PersonError
from ...gallery.store import Gallery
from ...recognizer import Recognizer
from ...service.service import Service
from ...settings import Settings
from ...sync import sync_gallery
from ...timing import measure_milliseconds
from .headline import Row
from .inputs import make_synthetic_gallery, make_synthetic_samples
from .postgres import TemporaryPostgres
from .runner import Runner

ENROLLMENT_COUNT = 10
SECOND_MODEL = "nns3"
"""Not the default, so that the receiving device must embed the samples."""
PERSON_COUNTS = 100, 10_000
DEVICE_COUNT, EDITS_PER_DEVICE = 100, 3
MAX_ROUND_COUNT = 10
RECOGNITION_TIMEOUT_SECONDS = 60


def _measure_latency(runner: Runner, url: str) -> Row:
    """From the return of `enroll` until the index of the other device's cameras has the person."""
    photos = {Path(file).parent.name: file for file in list_files([runner.options.people])}
    directory, delays, start_cpu = runner.directory, [], time.process_time()
    with (
        Recognizer(directory / "front.db", threads=1) as front,
        Recognizer(directory / "back.db", threads=1, model=SECOND_MODEL) as back,
        Service(Settings(sync=url), engine=front),
        Service(Settings(sync=url), engine=back),
    ):
        for count, (name, photo) in enumerate(list(photos.items())[:ENROLLMENT_COUNT], 1):
            front.enroll(name, Path(photo).parent, force=True)
            start = time.monotonic()
            while len(back.index_cache.current) < count:
                if time.monotonic() - start > RECOGNITION_TIMEOUT_SECONDS:
                    raise DataError(f"{name} did not reach the second device.")
                time.sleep(0.02)
            delays.append(time.monotonic() - start)
            if name not in [face.name for face in back.identify(photo)]:
                raise DataError(f"The second device does not recognize {photo}.")
    cpu_seconds = (time.process_time() - start_cpu) / len(delays)
    return (
        "An enrollment reaches a device with another model",
        f"median {statistics.median(delays):.1f} s and at most {max(delays):.1f} s in "
        f"{len(delays)} trials; {cpu_seconds:.2f} CPU s each on both devices, with the enrollment",
    )


def _get_new_gallery_path(runner: Runner, count: int) -> Path:
    return runner.directory / f"new {count}.db"


def _measure_transfer(
    runner: Runner, server: TemporaryPostgres, url: str, count: int
) -> Iterator[Row]:
    new_path = _get_new_gallery_path(runner, count)
    full_path = make_synthetic_gallery(runner.directory / f"full {count}.db", count)
    for label, path in ("The first device sends", full_path), ("A new device takes", new_path):
        start, server_start = time.monotonic(), server.read_cpu_seconds()
        cost = runner.run_command("sync", url, "--gallery", path, repeats=1)
        yield (
            f"{label} {count:,} people",
            f"{time.monotonic() - start:.1f} s, {cost.seconds:.1f} CPU s, {cost.megabytes:.0f} MB; "
            f"the server, {server.read_cpu_seconds() - server_start:.1f} CPU s",
        )
    full_path.unlink()
    with Gallery(new_path) as gallery:
        if gallery.count_people() != count:
            raise DataError(f"The new device has {gallery.count_people()} of {count} people.")


def _measure_no_changes(runner: Runner, urls: dict[int, str]) -> Iterator[Row]:
    """The sizes alternate, so that a change in the machine's load affects them equally."""
    from ...sync.server import Server
    from ...sync.synchronizer import Synchronizer

    results = defaultdict(list)
    for _, (count, url) in itertools.product(range(runner.options.repeats), urls.items()):
        path = _get_new_gallery_path(runner, count)
        with Gallery(path) as gallery, Server(url) as server:
            milliseconds = measure_milliseconds(Synchronizer(gallery, server).synchronize)
        cost = runner.run_command("sync", url, "--gallery", path, repeats=1)
        results[count].append((milliseconds, cost.seconds))
    for count, runs in results.items():
        milliseconds, seconds = np.min(runs, 0)
        yield (
            f"No changes, {count:,} people",
            f"{milliseconds:.2f} ms in a service; the `sync` command, {seconds:.2f} CPU s",
        )


def _edit_randomly(gallery: Gallery, rng: random.Random) -> None:
    person, other = rng.choices(gallery.people(), k=2)
    with suppress(PersonError):
        match rng.choices(["rename", "remove", "merge", "forget"], [12, 6, 1, 1])[0]:
            case "rename":
                gallery.rename(person.id, f"name {rng.random()}")
            case "remove" if person.samples:
                gallery.remove_sample(rng.choice(gallery.list_samples(person.id)).id)
            case "merge":
                gallery.merge(person.id, other.id)
            case "forget":
                gallery.forget(person.id)


def _read_state(gallery: Gallery) -> frozenset[tuple[str, ...]]:
    return frozenset(
        (person.uid, person.name, *sorted(sample.uid for sample in gallery.list_samples(person.id)))
        for person in gallery.people()
    )


@contextmanager
def _open_devices(runner: Runner) -> Iterator[list[Gallery]]:
    """Each has enrolled one person with three samples."""
    rng = np.random.default_rng(0)
    with Recognizer(runner.gallery, threads=1) as recognizer, ExitStack() as stack:
        paths = (runner.directory / f"device {index}.db" for index in range(DEVICE_COUNT))
        devices = [stack.enter_context(Gallery(path)) for path in paths]
        for index, device in enumerate(devices):
            device.add_samples(f"person {index}", make_synthetic_samples(recognizer, rng)[:3])
        yield devices


def _measure_convergence(runner: Runner, url: str) -> Row:
    def synchronize_and_edit(device: Gallery) -> None:
        rng = random.Random(device.path.name)
        for _ in range(EDITS_PER_DEVICE):
            sync_gallery(device, url)
            if device.count_people():
                _edit_randomly(device, rng)

    with _open_devices(runner) as devices, ThreadPoolExecutor(DEVICE_COUNT) as executor:
        start, start_cpu, round_count = time.monotonic(), time.process_time(), 0
        list(executor.map(synchronize_and_edit, devices))
        while len(states := set(map(_read_state, devices))) > 1:
            if (round_count := round_count + 1) > MAX_ROUND_COUNT:
                raise DataError(f"{len(states)} states remain after {MAX_ROUND_COUNT} rounds.")
            list(executor.map(sync_gallery, devices, [url] * DEVICE_COUNT))
    return (
        f"{DEVICE_COUNT} devices enroll and edit at once",
        f"all hold the same {len(states.pop())} people after {round_count} more synchronizations "
        f"each; {time.monotonic() - start:.0f} s, {time.process_time() - start_cpu:.0f} CPU s",
    )


def measure_sync(runner: Runner) -> Iterator[Row]:
    with TemporaryPostgres(max_connections=2 * DEVICE_COUNT) as server:
        yield _measure_latency(runner, server.create_database())
        urls = {count: server.create_database() for count in PERSON_COUNTS}
        for count, url in urls.items():
            yield from _measure_transfer(runner, server, url, count)
        yield from _measure_no_changes(runner, urls)
        yield _measure_convergence(runner, server.create_database())
