"""Feeds a source's frames to a pipeline."""

import time
from collections.abc import Callable, Iterable, Iterator

from ..capture.frame import Frame
from .events import FrameResult
from .pipeline import CameraPipeline

STOP_POLL_SECONDS = 0.1


def run_pipeline(
    pipeline: CameraPipeline,
    frames: Iterable[Frame | None],
    should_stop: Callable[[], bool] = lambda: False,
) -> Iterator[FrameResult]:
    """Yield a result for each frame, and a last one that ends the open visits."""
    for frame in frames:
        if should_stop():
            break
        yield pipeline.process_frame(frame)
        while not should_stop() and (delay := pipeline.get_delay_seconds()) > 0:
            time.sleep(min(delay, STOP_POLL_SECONDS))
    yield pipeline.finish()
