"""The cost of 1080p H.264 cameras: one that is mostly idle, and several busy ones."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from ...arrays import Array
from ...capture.video import VideoFile
from .inputs import FPS, FULL_HD
from .processes import Cost, measure_process
from .runner import Row, Runner

STILL_SECONDS, BUSY_SECONDS = 120, 10
KEYFRAME_SECONDS = 2
BITS_PER_SECOND = 4_000_000
NOISE_DEVIATION = 2
"""Gray levels. Without sensor noise, a still scene would cost almost nothing to decode."""
CAMERA_COUNTS = 1, 4, 8
_DECODE_ALL = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_count = 1
    for _ in container.decode(video=0):
        pass
"""


def _fill_frame(image: Array) -> Array:
    """Scale `image` to cover `FULL_HD`, and crop its center."""
    width, height = FULL_HD
    scale = max(width / image.shape[1], height / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale)
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


def _add_noise(images: Iterable[Array]) -> Iterator[Array]:
    (width, height), rng = FULL_HD, np.random.default_rng(0)
    noise = rng.normal(0, NOISE_DEVIATION, (2 * height, width, 1)).round().astype(np.int8)
    noise = noise.repeat(3, 2)
    for image in images:
        top = rng.integers(height)
        yield cv2.add(image, noise[top : top + height], dtype=cv2.CV_8U)


def _encode_stream(video: Path, path: Path) -> None:
    """Write two keyframe intervals of the first frame, and then `BUSY_SECONDS` of `video`."""
    interval, kilobits = KEYFRAME_SECONDS * FPS, BITS_PER_SECOND // 1000
    parameters = (
        f"keyint={interval}:scenecut=0:bframes=0:"
        f"bitrate={kilobits}:vbv-maxrate={kilobits}:vbv-bufsize={kilobits}"
    )
    with closing(VideoFile(str(video))) as source, av.open(str(path), "w") as container:
        images = (_fill_frame(f.image) for f in itertools.islice(source, BUSY_SECONDS * FPS))
        stream = container.add_stream(
            "libx264", FPS, {"preset": "veryfast", "x264-params": parameters}
        )
        stream.codec_context.width, stream.codec_context.height = FULL_HD
        for image in _add_noise(itertools.chain([next(images)] * (2 * interval + 1), images)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())


def _repeat_still_interval(encoded_path: Path, count: int, path: Path) -> None:
    """Copy the packets. The first interval is dropped, because the rate control starts in it."""
    interval = KEYFRAME_SECONDS * FPS
    with av.open(str(encoded_path)) as source, av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        payloads = [bytes(packet) for packet in source.demux(video=0) if packet.size]
        payloads = payloads[interval : 2 * interval] * count + payloads[2 * interval :]
        for index, payload in enumerate(payloads):
            packet = av.Packet(payload)
            packet.stream, packet.time_base, packet.duration = stream, Fraction(1, FPS), 1
            packet.pts, packet.dts, packet.is_keyframe = index, index, index % interval == 0
            container.mux(packet)


def get_stream(runner: Runner, still_seconds: int) -> Path:
    """Return a recording of `still_seconds` without motion, and then the start of the video."""
    video, count = runner.video, still_seconds // KEYFRAME_SECONDS
    encoded_path = runner.get_input("h264.mp4", video, lambda path: _encode_stream(video, path))
    return runner.get_input(
        f"h264 {still_seconds}.mp4",
        video,
        lambda path: _repeat_still_interval(encoded_path, count, path),
    )


def _count_visits(cost: Cost) -> int:
    return Counter(line["event"] for line in cost.parse_lines())["left"]


def measure_idle(runner: Runner) -> Iterator[Row]:
    stream = get_stream(runner, STILL_SECONDS)
    decoding = measure_process("-c", _DECODE_ALL, stream, repeats=runner.options.repeats)
    whole, busy = (
        runner.run_with_models("run", "--camera", path) for path in (stream, get_stream(runner, 0))
    )
    yield f"decoding {STILL_SECONDS} still and {BUSY_SECONDS} busy seconds", str(decoding)
    yield (
        "`run` on that stream",
        f"{whole}; {whole.seconds / decoding.seconds:.2f} of decoding; "
        f"{_count_visits(whole)} visits",
    )
    yield "`run` on its busy seconds alone", f"{busy}; {_count_visits(busy)} visits"


def measure_cameras(runner: Runner) -> Iterator[Row]:
    stream = get_stream(runner, 0)
    for count in CAMERA_COUNTS:
        argv = (item for index in range(count) for item in ("--camera", stream, "--name", index))
        cost = runner.run_with_models("run", *argv)
        yield (
            f"`run`, {count} x {BUSY_SECONDS} busy seconds",
            f"{cost}; {_count_visits(cost)} visits",
        )
