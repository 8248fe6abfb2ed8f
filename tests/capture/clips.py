"""Synthetic video for the decoder's tests."""

from contextlib import closing
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from edge_face.capture.frame import CaptureSettings
from edge_face.capture.sources import open_source

FPS, WIDTH, HEIGHT = 10, 320, 240
DEFAULT_OPTIONS = {
    "libx264": {"preset": "veryfast", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:scenecut=0"},
    "libsvtav1": {"preset": "12"},
    "mjpeg": {"qmin": "4", "qmax": "4"},
}


@cache
def make_background():
    texture = np.random.default_rng(0).integers(60, 140, (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    return cv2.resize(texture, (WIDTH, HEIGHT))


def make_images(count, visible=(), noise=0, has_clock=False):
    """A still scene, with a moving white square in the frames whose index is in `visible`."""
    rng = np.random.default_rng(1)
    for index in range(count):
        image = make_background().copy()
        if index in visible:
            left = 20 + 3 * index % 100
            image[100:130, left : left + 30] = 255
        if has_clock:
            cv2.putText(image, f"12:00:{index // FPS:02}", (5, 18), 0, 0.5, (255, 255, 255), 2)
        if noise:
            image = cv2.add(image, rng.integers(0, noise, image.shape, np.uint8))
        yield image


def has_square(image):
    return (image[100:130] > 220).sum() > 1000


def write_video(path, images, codec="libx264", keyframe_interval=20, sar=None, **options):
    images = list(images)
    is_mp4 = str(path).endswith(".mp4")
    with av.open(str(path), "w", options={"movflags": "faststart"} if is_mp4 else {}) as container:
        stream = container.add_stream(codec, FPS, DEFAULT_OPTIONS.get(codec, {}) | options)
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        context.gop_size, context.thread_count = keyframe_interval, 1
        if sar:
            context.sample_aspect_ratio = Fraction(sar)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def encode_access_units(images, keyframe_interval=10):
    write_video("units.h264", images, keyframe_interval=keyframe_interval, tune="zerolatency")
    with av.open("units.h264") as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def read_frames(path, is_idle=False, **settings):
    with closing(open_source(path, CaptureSettings(**{"threads": 1} | settings))) as source:
        source.set_idle(is_idle)
        return list(source)


def get_next_frame(source, predicate=lambda frame: True, max_poll_count=600):
    frames = iter(source)
    for _ in range(max_poll_count):
        if (frame := next(frames)) and predicate(frame):
            return frame
    raise AssertionError(f"no matching frame in {max_poll_count} polls")
