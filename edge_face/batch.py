"""Reads many photos on many cores, in order, with memory that does not grow with the batch."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from .capture.duplicate_files import group_identical_files
from .errors import MediaError
from .vision.faces import Face, FacePipeline

MAX_WORKER_COUNT = 8
"""More workers only contend for the GIL, and each may hold a large photo."""
PREFETCH_PER_WORKER = 4


@dataclass(frozen=True)
class PhotoResult:
    path: str
    faces: list[Face]
    error: str | None = None


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_photo(pipeline: FacePipeline, path: str) -> PhotoResult:
    try:
        return PhotoResult(path, pipeline.read(path))
    except MediaError as error:
        return PhotoResult(path, [], str(error))


def read_in_parallel(
    pipeline: FacePipeline, paths: list[str], worker_count: int
) -> Iterator[PhotoResult]:
    worker_count = min(worker_count, MAX_WORKER_COUNT)
    futures: deque[Future[PhotoResult]] = deque()
    executor = ThreadPoolExecutor(worker_count)
    try:
        for path in paths:
            futures.append(executor.submit(read_photo, pipeline, path))
            if len(futures) > PREFETCH_PER_WORKER * worker_count:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


def read_distinct_photos(
    read_files: Callable[[list[str]], Iterable[PhotoResult]], paths: list[str]
) -> Iterator[PhotoResult]:
    """Read identical files once. Their results follow the first one's, so none is held longer."""
    groups = group_identical_files(paths)
    for result, group in zip(read_files([group[0] for group in groups]), groups, strict=True):
        for path in group:
            error = result.error and result.error.replace(result.path, path, 1)
            yield PhotoResult(path, result.faces, error)
