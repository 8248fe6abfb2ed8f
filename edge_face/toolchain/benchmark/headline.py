"""The headline figures: video and photos beside the peer, and large galleries."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ...arrays import l2_normalize
from ...capture.file_discovery import list_files
from ...gallery.template import Template
from ...recognizer import Recognizer
from ...timing import measure_milliseconds
from ...vision.lighting import LIGHTING_SIZE
from .doorway import collect_visits, compute_recall, enroll_half, read_ground_truth
from .inputs import link_files, make_large_photos, make_synthetic_gallery, make_synthetic_samples
from .processes import Cost, measure_process
from .runner import Row, Runner

LARGE_PHOTO_COUNT, LARGE_PHOTO_REPEATS = 20, 5


def _format_cost(cost: Cost, peer: Cost) -> str:
    return f"{cost}; the peer takes {peer.seconds / cost.seconds:.1f} times as long"


def measure_video(runner: Runner) -> Iterator[Row]:
    clip, faces = runner.video, runner.video.with_name("faces.csv")
    peer, default = runner.run_peer(clip), runner.run_with_models("run", "--camera", clip)
    every = runner.run_with_models("run", "--camera", clip, "--every-frame")
    yield "peer, on the video", str(peer)
    yield "`run`", _format_cost(default, peer)
    yield "`run --every-frame`", _format_cost(every, peer)
    for model in runner.options.models:
        gallery = runner.enroll_people("--model", model)
        for argv in ("--model", model), ("--model", model, "--every-frame"):
            cost = runner.run_with_models("run", "--camera", clip, *argv, gallery=gallery)
            yield f"`run {' '.join(argv)}`", _format_cost(cost, peer)
    if runner.options.int8_peer:
        int8 = runner.run_peer(clip, runner.options.int8_peer)
        yield "peer, with an int8 embedder", str(int8)
        yield "`run`, against that", _format_cost(default, int8)
    if faces.exists():
        recalls = (
            compute_recall(read_ground_truth(faces), cost.parse_lines()) for cost in (every, peer)
        )
        yield (
            "listed faces found",
            "{:.1%} with `--every-frame`, {:.1%} by the peer".format(*recalls),
        )


def measure_visits(runner: Runner) -> Iterator[Row]:
    clip = runner.video
    if not clip.with_name("faces.csv").exists():
        return
    truth = read_ground_truth(clip.with_name("faces.csv"))
    visits = collect_visits(Recognizer(runner.gallery), clip, truth)
    people = {person for faces in truth.values() for person, _ in faces}
    seen, named = {visit.person for visit in visits} & people, sum(bool(v.name) for v in visits)
    yield (
        "its people, not enrolled",
        f"{len(seen)} of {len(people)} get a visit, in {len(visits)} visits; {named} named",
    )
    half = Recognizer(runner.directory / "half.db")
    first_frames = enroll_half(half, clip, truth)
    visits = [visit for visit in collect_visits(half, clip, truth) if visit.name]
    delays = {
        v.name: (v.decision_frame or 0) - first_frames[v.name]
        for v in visits[::-1]
        if v.name and v.name == str(v.person)
    }
    wrong = sum(visit.name != str(visit.person) for visit in visits)
    yield (
        f"{len(first_frames)} of them enrolled from three frames each",
        (
            f"{len(delays)} named, a median of {np.median([*delays.values()] or 0):.0f} frames "
            f"after they appear; {wrong} wrong names"
        ),
    )


def _link_large_photos(runner: Runner, source: Path, files: list[str]) -> Path:
    directory = runner.get_input(
        "12 megapixels",
        source,
        lambda path: make_large_photos(files[:LARGE_PHOTO_COUNT], (4000, 3000), path),
    )
    return link_files(sorted(directory.iterdir()) * LARGE_PHOTO_REPEATS, runner.directory / "large")


def measure_photos(runner: Runner) -> Iterator[Row]:
    source = runner.options.photos
    assert source
    files = list_files([source])
    for label, directory in (
        ("photos", source),
        ("12-megapixel JPEGs", _link_large_photos(runner, source, files)),
    ):
        label, peer = f"{len(list_files([directory])):,} {label}", runner.run_peer(directory)
        yield f"peer, {label}", str(peer)
        for command in "embed", "identify":
            cost = runner.run_with_models(command, directory)
            yield f"`{command}`, {label}", _format_cost(cost, peer)
        for model in runner.options.models:
            cost = runner.run_with_models("embed", directory, "--model", model)
            yield f"`embed --model {model}`, {label}", _format_cost(cost, peer)
    imports = measure_process("-c", "import cv2, numpy, ai_edge_litert.interpreter", repeats=5)
    yield "`identify`, one photo", str(runner.run_with_models("identify", files[0], repeats=5))
    yield "importing OpenCV, numpy and the interpreter", str(imports)


def measure_gallery_sizes(runner: Runner) -> Iterator[Row]:
    for people in 1000, 10_000:
        yield from _measure_gallery(runner.directory / f"{people}.db", people)


def _measure_gallery(path: Path, people: int) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    with Recognizer(make_synthetic_gallery(path, people), threads=1) as recognizer:
        start = time.process_time()
        len(index := recognizer.get_index())
        opened = time.process_time()
        recognizer.gallery.add_samples("one more", make_synthetic_samples(recognizer, rng))
        added = time.process_time()
        match = measure_milliseconds(
            partial(
                index.match,
                Template(
                    l2_normalize(rng.normal(size=index.vectors.shape[1:])), np.zeros(LIGHTING_SIZE)
                ),
                0.003,
            )
        )
    yield (
        f"{people:,} people, {people * 10:,} samples",
        (
            f"opens in {opened - start:.2f} s; a match takes {match:.2f} ms; storing one more "
            f"person, {(added - opened) * 1000:.0f} ms"
        ),
    )
