from contextlib import closing

import numpy as np
import pytest

from edge_face.capture.frame import CaptureSettings
from edge_face.capture.sources import open_source

from .clips import FPS, has_square, make_images, read_frames, write_video

CBR = {"b": "300k", "maxrate": "300k", "minrate": "300k", "bufsize": "30k", "tune": "zerolatency"}
ENCODINGS = {
    "h264-vbr": ("a.mp4", {}),
    "h264-cbr": ("a.ts", CBR | {"nal-hrd": "cbr"}),
    "h264-raw": ("a.h264", {}),
    "h264-open-gop": ("a.mkv", {"x264-params": "open-gop=1"}),
    "h265": ("a.mp4", {"codec": "libx265"}),
    "mjpeg": ("a.avi", {"codec": "mjpeg"}),
}


def get_visible_indices(frames):
    return [frame.index for frame in frames if has_square(frame.image)]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_still_scene_is_skipped_and_an_arrival_is_replayed_from_its_first_frame(encoding):
    name, options = ENCODINGS[encoding]
    visible = range(87, 107)
    write_video(name, make_images(160, visible, noise=6), **options)
    all_frames, frames = read_frames(name), read_frames(name, is_idle=True)
    assert get_visible_indices(frames) == list(visible)
    assert sum(40 <= frame.index < 80 for frame in frames) <= 10
    assert sum(frame.index >= 140 for frame in frames) <= 10
    assert all(np.diff([frame.index for frame in frames]) > 0)
    for frame in frames:
        assert frame.timestamp * FPS == pytest.approx(frame.index, abs=0.01)
        assert np.array_equal(frame.image, all_frames[frame.index].image)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_two_seconds_in_view_are_never_missed(seed, threads):
    rng = np.random.default_rng(seed)
    start, interval = int(rng.integers(30, 100)), int(rng.choice([10, 20, 40, 80]))
    visible = range(start, start + 2 * FPS)
    options = CBR if seed % 2 else {}
    write_video("a.mp4", make_images(130, visible, 8 * (seed % 2)), "libx264", interval, **options)
    frames = read_frames("a.mp4", is_idle=True, threads=threads)
    assert get_visible_indices(frames) == list(visible)


def test_long_keyframe_interval_is_skipped_if_packet_sizes_are_conclusive():
    images = (
        np.repeat(np.repeat(image, 3, 0), 3, 1) for image in make_images(160, range(130, 150))
    )
    write_video("a.mp4", images, keyframe_interval=80, preset="ultrafast", qp="28")
    frames = read_frames("a.mp4", is_idle=True)
    assert sum(frame.index < 130 for frame in frames) < 65
    assert [f.index for f in frames if has_square(f.image[::3, ::3])] == list(range(130, 150))


def test_long_keyframe_interval_is_decoded_at_a_constant_bit_rate():
    write_video("a.mp4", make_images(120, noise=8), keyframe_interval=80, **CBR)
    assert sum(frame.index >= 30 for frame in read_frames("a.mp4", is_idle=True)) == 90


def test_clock_overlay_is_not_activity():
    write_video("a.mp4", make_images(160, has_clock=True, noise=6))
    assert len(read_frames("a.mp4", is_idle=True)) < 40


@pytest.mark.parametrize(
    ("rotate", "occupied", "empty"),
    [(0, (0, 0, 0.5, 1), (0.5, 0, 0.5, 1)), (270, (0, 0.5, 1, 0.5), (0, 0, 1, 0.5))],
)
def test_motion_outside_the_region_is_not_activity(rotate, occupied, empty):
    write_video("a.mp4", make_images(100, visible=range(100)))
    assert len(read_frames("a.mp4", is_idle=True, rotate=rotate, region=occupied)) == 100
    assert len(read_frames("a.mp4", is_idle=True, rotate=rotate, region=empty)) < 40


def test_leaving_the_idle_state_resumes_every_frame():
    write_video("a.mp4", make_images(100))
    indices = []
    with closing(open_source("a.mp4", CaptureSettings(threads=1))) as source:
        for frame in source:
            indices.append(frame.index)
            source.set_idle(frame.index < 60)
    assert [index for index in indices if index >= 40] == [40, *range(60, 100)]
