"""The commands that read photos and videos."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from ....gallery.codec import encode_jpeg
from ..inputs import FULL_HD, link_files, make_clip, make_crowd, sway_image
from ..processes import Cost
from ..runner import Row
from .inputs import SurveyInputs
from .rows import measure_row

VGA = 640, 480
CROWD_TILE_PIXELS = 200


def _compare_with_peer(
    inputs: SurveyInputs, commands: list[str], label: str, get_source: Callable[[int], Path]
) -> Iterator[Row]:
    get_source, run = cache(get_source), inputs.runner.run_with_models
    peer = inputs.runner.run_peer(get_source(1))

    def measure_command(argv: list[str]) -> Row:
        return measure_row(f"`{argv[0]}`, {label}", lambda k: run(*argv, get_source(k)), peer)

    return (measure_command(command.split()) for command in commands)


def measure_photos(inputs: SurveyInputs) -> Iterator[Row]:
    run, count = inputs.runner.run_with_models, inputs.scale_count(200)
    yield from _compare_with_peer(
        inputs,
        ["embed", "identify", "cluster"],
        f"{count} photos",
        lambda k: inputs.link_photos(count * k),
    )
    yield measure_row(
        f"`sort`, {count} photos",
        lambda k: run("sort", inputs.link_photos(count * k), "--out", inputs.make_directory()),
    )
    large_photos = inputs.get_large_photos((6000, 4000), inputs.scale_count(10))
    yield from _compare_with_peer(
        inputs,
        ["identify"],
        f"{len(large_photos)} 24-megapixel JPEGs",
        lambda k: link_files(large_photos * k, inputs.make_directory()),
    )
    photo_by_scale = {1: inputs.get_large_photos((1900, 1265), 1)[0], 10: large_photos[0]}
    yield measure_row(
        "`verify`, 2.4-megapixel JPEGs", lambda k: run("verify", *[photo_by_scale[k]] * 2)
    )

    def identify_crowd(scale: int) -> Cost:
        image = make_crowd(inputs.portraits[: face_count * scale], (4000, 3000), CROWD_TILE_PIXELS)
        (path := inputs.make_directory() / "crowd.jpg").write_bytes(encode_jpeg(image, 90))
        return run("identify", path)

    face_count = inputs.scale_count(20)
    yield measure_row(f"`identify`, {face_count} faces in one photo", identify_crowd)


def measure_enrollment(inputs: SurveyInputs) -> Iterator[Row]:
    def enroll(*argv: object) -> Cost:
        gallery = inputs.make_directory() / "new.db"
        return inputs.runner.run_with_models("enroll", *argv, "--force", gallery=gallery, repeats=1)

    def enroll_directories(scale: int) -> Cost:
        files = [file for files in inputs.people[: person_count * scale] for file in files[:3]]
        return enroll("--folders", link_files(files, inputs.make_directory()))

    photo_count, person_count = inputs.scale_count(10), inputs.scale_count(50)
    files, frame_count = max(inputs.people, key=len) * 100, inputs.scale_count(150, 10)
    yield measure_row(
        f"`enroll NAME`, {photo_count} photos",
        lambda k: enroll("someone", *files[: photo_count * k]),
    )
    yield measure_row(
        f"`enroll NAME`, {frame_count} frames",
        lambda k: enroll("someone", inputs.get_clip(VGA, frame_count, k)),
    )
    yield measure_row(f"`enroll --folders`, {person_count} people", enroll_directories)


def measure_run(inputs: SurveyInputs) -> Iterator[Row]:
    def get_crowd_clip(scale: int) -> Path:
        def write_clip(path: Path) -> None:
            image = make_crowd(inputs.portraits[: 4 * scale], FULL_HD, CROWD_TILE_PIXELS)
            make_clip(sway_image(image), hd_count, path)

        return inputs.runner.get_input(f"crowd {scale} {hd_count}.mp4", inputs.source, write_clip)

    vga_count, hd_count = inputs.scale_count(150, 10), inputs.scale_count(60, 2)
    for label, get_clip in (
        (f"{vga_count} frames of 640x480", lambda k: inputs.get_clip(VGA, vga_count, k)),
        (f"{hd_count} frames of 1080p", lambda k: inputs.get_clip(FULL_HD, hd_count, k)),
        (f"4 faces in {hd_count} frames of 1080p", get_crowd_clip),
    ):
        yield from _compare_with_peer(inputs, ["run --camera"], label, get_clip)
