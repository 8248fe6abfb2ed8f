"""Uploaded images, and the limit on how many are processed at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, current_app, request
from werkzeug.exceptions import BadRequest, ServiceUnavailable

from ..batch import count_cores
from ..capture.photos import Photo
from ..settings import Settings

MAX_CONCURRENT_IMAGES = 4
"""Each needs its own interpreters and its decoded image."""
QUEUE_TIMEOUT_SECONDS = 5.0
CONGESTED_QUEUE_TIMEOUT_SECONDS = 0.25
"""Applies while connections wait in the listen backlog, where their delay cannot be measured."""
IS_CONGESTED_KEY = "edge_face.is_congested"
RECEIVED_TIME_KEY = "edge_face.received_time"
"""In the WSGI environment: the monotonic time at which the request's last byte arrived."""


class MissingImage(BadRequest):
    error_code = "missing_image"
    description = "The request has no image. Send a file in the form field `file`."


class Overloaded(ServiceUnavailable):
    error_code = "overloaded"
    description = "More images are arriving than this device can process. Try again later."


def add_image_semaphore(app: Flask, settings: Settings) -> None:
    """With `threads`, one image already uses every permitted thread."""
    image_count = 1 if settings.threads else min(count_cores(), MAX_CONCURRENT_IMAGES)
    app.extensions["image_semaphore"] = threading.Semaphore(image_count)


@contextmanager
def limit_concurrency() -> Iterator[None]:
    """Raise `Overloaded` once the request has waited for the queue timeout.

    Read the body inside the block, so that waiting requests hold no image in memory.
    """
    semaphore, now = current_app.extensions["image_semaphore"], time.monotonic()
    is_congested = request.environ.get(IS_CONGESTED_KEY)
    timeout = CONGESTED_QUEUE_TIMEOUT_SECONDS if is_congested else QUEUE_TIMEOUT_SECONDS
    timeout -= now - request.environ.get(RECEIVED_TIME_KEY, now)
    # An expired request still runs if a core is free, so that overload does not idle the device.
    if not semaphore.acquire(timeout=max(timeout, 0)):
        raise Overloaded(retry_after=1)
    try:
        yield
    finally:
        semaphore.release()


def read_form_photo() -> Photo:
    if (upload := request.files.get("file")) is None:
        raise MissingImage
    return Photo(upload.read())
