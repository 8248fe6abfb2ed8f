import resource
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

from edge_face.errors import OutputError, SettingsError
from edge_face.outputs.recorder import FORMATS, Recorder, get_recording_path

from .support import close_output, make_result

FPS = 10


def record_frames(recorder, timestamps, shape=(121, 161, 3)):
    generator = np.random.default_rng(0)
    for seconds in timestamps:
        image = generator.integers(0, 255, shape, np.uint8)
        recorder.handle_result(make_result(seconds=seconds, image=image))


def read_timestamps(path):
    with av.open(str(path)) as container:
        return [frame.time for frame in container.decode(video=0)]


@pytest.mark.parametrize("suffix", FORMATS)
def test_file_is_playable_before_it_is_closed(suffix):
    recorder = Recorder(Path(f"http:out{suffix}").absolute(), FPS, is_live=False)
    record_frames(recorder, np.arange(35) / FPS)
    # A copy holds what a kill would leave: only what the process has handed to the kernel.
    assert len(read_timestamps(shutil.copy(recorder.path, f"killed{suffix}"))) >= 35 - FPS
    close_output(recorder)
    assert read_timestamps(recorder.path) == pytest.approx(np.arange(35) / FPS)


def test_live_recording_keeps_real_time_and_skips_an_outage():
    recorder = Recorder(Path("out.mkv"), FPS, is_live=True)
    record_frames(recorder, [100, 100.01, 100.3, 100.4])
    record_frames(recorder, [500], shape=(60, 60, 3))
    close_output(recorder)
    assert read_timestamps("out.mkv") == pytest.approx([0, 0.3, 0.4, 1.4])


def test_existing_file_is_never_overwritten():
    (path := Path("out.mp4")).write_text("original")
    with pytest.raises(SettingsError, match="overwrite"):
        Recorder(path, FPS, is_live=False)
    names = [Recorder(path, FPS, is_live=True).path.name for _ in range(2)]
    assert names == ["out-2.mp4", "out-3.mp4"]
    assert path.read_text() == "original"


def test_recording_without_frames_leaves_no_file():
    close_output(Recorder(Path("out.mp4"), FPS, is_live=False))
    assert not Path("out.mp4").exists()


@pytest.mark.parametrize("suffix", FORMATS)
def test_write_failure_is_logged_at_once_and_raised_on_close(suffix, caplog):
    recorder = Recorder(Path(f"out{suffix}"), FPS, is_live=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        record_frames(recorder, np.arange(50) / FPS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caplog.text.count("is incomplete: File too large") == 1
    with pytest.raises(OutputError, match="File too large"):
        close_output(recorder)


def test_camera_name_cannot_leave_the_directory():
    assert get_recording_path(Path("a/out.mp4"), "../Front door") == Path("a/out-Front-door.mp4")
