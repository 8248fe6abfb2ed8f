import os
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_face.capture.file_discovery import is_video
from edge_face.capture.sources import open_source
from edge_face.errors import MediaError

from .clips import FPS, has_square, make_images, read_frames, write_video


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.avi", "libx264"),
        ("a.h264", "libx264"),
        ("a.mts", "libx264"),
        ("a.mkv", "libx265"),
        ("a.mp4", "libsvtav1"),
        ("a.webm", "libvpx"),
        ("a.avi", "mjpeg"),
        ("a.avi", "mpeg4"),
    ],
)
def test_frames_keep_their_index_time_and_image_after_the_file_is_closed(name, codec):
    frames = read_frames(write_video(name, make_images(15, visible=range(4, 9)), codec))
    assert is_video(name.upper())
    assert [frame.index for frame in frames] == list(range(15))
    assert [frame.timestamp * FPS for frame in frames] == pytest.approx(range(15), abs=0.01)
    assert [frame.index for frame in frames if has_square(frame.image)] == list(range(4, 9))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_sample_aspect_ratio_is_applied(name):
    write_video(name, make_images(3), sar="4/3")
    assert read_frames(name)[0].image.shape == (240, 427, 3)


@pytest.mark.parametrize("sar", [None, "4/3"])
def test_aspect_ratio_setting_overrides_the_stream_and_precedes_rotation(sar):
    write_video("a.mp4", make_images(3), sar=sar)
    assert read_frames("a.mp4", aspect_ratio=2, rotate=90)[0].image.shape == (480, 240, 3)


def test_size_and_clock_changes_in_mid_stream_are_followed():
    write_video("a.ts", make_images(30), sar="4/3")
    write_video("b.ts", (cv2.resize(image, (160, 128)) for image in make_images(5)), sar=1)
    Path("joined.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    frames = read_frames("joined.ts")
    assert [frame.image.shape[:2] for frame in frames] == [(240, 427)] * 30 + [(128, 160)] * 5
    assert [frame.timestamp * FPS for frame in frames] == pytest.approx(range(35), abs=0.01)


def test_display_matrix_is_applied():
    write_video("a.mp4", make_images(2, visible=[0]))
    stored = read_frames("a.mp4")[0].image
    content = bytearray(Path("a.mp4").read_bytes())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 1 << 16, 0, -(1 << 16), 0)
    Path("a.mp4").write_bytes(content)
    assert np.array_equal(read_frames("a.mp4")[0].image, np.rot90(stored, -1))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_truncated_file_raises_after_its_intact_frames(name):
    write_video(name, make_images(60, noise=30), keyframe_interval=10)
    os.truncate(name, os.path.getsize(name) // 2)
    frames = []
    with closing(open_source(name)) as source, pytest.raises(MediaError, match="truncated"):
        for frame in source:
            frames.append(frame)
    assert 15 < len(frames) < 45


def test_max_fps_skips_only_unreferenced_frames():
    options = {"bf": "3", "b_strategy": "0"}
    write_video("a.mp4", make_images(33, visible=range(33)), keyframe_interval=40, **options)
    all_frames, frames = read_frames("a.mp4"), read_frames("a.mp4", max_fps=3)
    assert [frame.index for frame in frames] == list(range(0, 33, 2))
    assert all(np.array_equal(frame.image, all_frames[frame.index].image) for frame in frames)
    assert len(read_frames("a.mp4", max_fps=FPS)) == 33


@pytest.mark.parametrize("name", ["é 100%d: a.avi", os.fsdecode(b"\xe9.avi")])
def test_file_name_is_never_a_pattern_or_protocol(name):
    os.rename(write_video("a.avi", make_images(3)), name)
    assert len(read_frames(name)) == 3


def test_unreadable_files_name_the_cause():
    Path("bad.mp4").write_bytes(b"not a video")
    Path("empty.mp4").touch()
    for path, message in {
        "bad.mp4": "damaged",
        "empty.mp4": "damaged",
        "missing.mp4": "No such file",
        ".": "directory",
    }.items():
        with pytest.raises(MediaError, match=message):
            open_source(path)


def test_close_ends_the_iteration():
    source = open_source(write_video("a.mp4", make_images(9)))
    assert [source.close() for _ in source] == [None]


def test_identifying_a_photo_imports_no_video_or_heif_library(media):
    code = (
        "import sys; from edge_face.cli.main import main; main(sys.argv[1:]); "
        "assert not {'av', 'pillow_heif'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "identify", media / "grace.jpg"], check=True)
