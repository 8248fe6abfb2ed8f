"""The service: several cameras on one engine, with the visit log and the outputs."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Self

from ..capture.frame import Source
from ..capture.frame_ipc import FrameServer
from ..capture.sources import get_camera_key
from ..errors import CameraError, MediaError, SettingsError
from ..gallery.backfill import fill_vectors
from ..gallery.refresher import IndexRefresher
from ..gallery.retention import set_keep_days
from ..outputs.base import Output
from ..settings import Settings
from ..text import format_count
from .camera_worker import CameraWorker
from .cameras import (
    choose_camera_name,
    create_pipeline,
    needs_every_frame,
    open_camera,
    validate_camera_names,
    wait_for_any_camera,
)
from .engine import Engine
from .index_publisher import IndexPublisher
from .output_factory import OutputFactory
from .publisher import Publisher
from .visit_writer import VisitWriter

if TYPE_CHECKING:
    from ..sync.worker import SyncWorker
    from .enrollment_job import EnrollmentJob

STOP_TIMEOUT_SECONDS, FINISH_TIMEOUT_SECONDS = 0.9, 30.0
"""How long the outputs have to finish: after `stop`, and after the end of the last video."""
PIPELINE_TIMEOUT_SECONDS = 10.0
"""A camera's thread that produces no result for this long is blocked. A dead camera still does."""
log = logging.getLogger(__name__)


class Service:
    """Runs `settings.cameras`, which may be empty, from `start` until `close`. Thread-safe.

    `outputs` receive every camera's results, and the service closes them. `engine` is shared with
    the caller if given. `sources` replaces the cameras at its indices with open sources.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        outputs: Sequence[Output] = (),
        write_log: bool = True,
        engine: Engine | None = None,
        sources: Mapping[int, Source] | None = None,
    ) -> None:
        validate_camera_names(settings.cameras)
        self.settings, self.engine = settings, engine or Engine(settings)
        self.cameras: list[CameraWorker] = []
        self._given_outputs, self._given_sources = list(outputs), sources or {}
        self._write_log = write_log
        self._writer: VisitWriter | None = None
        self._sync: SyncWorker | None = None
        self._factory = OutputFactory(settings, self.engine)
        self._stop, self._finished = threading.Event(), threading.Event()
        self._close_lock, self._is_closed = threading.Lock(), False
        self._errors: list[Exception] = []
        self._resources = ExitStack()
        if engine is None:
            self._resources.callback(self.engine.close)

    def start(self) -> None:
        """Return once any camera is online. Raise if every camera fails its first attempt."""
        try:
            self._start()
        except BaseException:
            self.stop()
            with suppress(Exception):
                self.close()
            raise

    def _start(self) -> None:
        engine = self.engine
        engine.index_cache.get_index()
        if self.settings.sync:
            from ..sync.worker import SyncWorker

            self._sync = SyncWorker(engine.gallery, self.settings.sync, engine.models.embedder)
        self._open_cameras()
        if not all(camera.source.is_live for camera in self.cameras):
            # A video's events must not depend on the progress of the background backfill.
            fill_vectors(engine.index_cache, engine.models.describe_crop, self._stop.is_set)
        if self.settings.keep_days is not None:
            set_keep_days(engine.gallery, self.settings.keep_days)
        if self._write_log:
            self._writer = VisitWriter(engine.gallery, engine.models.embedder.file)
        refresher = IndexRefresher(engine.index_cache, engine.models.describe_crop)
        self._resources.enter_context(closing(refresher)).start()
        if self._sync:
            self._sync.start()
        if person_count := engine.index_cache.pending_person_count:
            log.warning(
                "Computing vectors in the background. Until then, %s cannot be recognized.",
                format_count(person_count, "person", "people"),
            )
        shared_outputs = [*self._factory.create_shared_outputs(self.stop), *self._given_outputs]
        outputs = [self._factory.create_camera_outputs(camera) for camera in self.cameras]
        get_index = IndexPublisher(engine.index_cache, self._get_outputs(), self._stop).get_index
        pipelines = [
            create_pipeline(engine, camera.settings, camera.name, camera.source.is_live, get_index)
            for camera in self.cameras
        ]
        for camera in self.cameras:
            camera.is_running = True
        for camera, pipeline, own_outputs in zip(self.cameras, pipelines, outputs, strict=True):
            publisher = Publisher(
                [*own_outputs, *shared_outputs], self._writer, camera.source.is_live
            )
            may_idle = not needs_every_frame(camera.settings, self.settings)
            camera.start(pipeline, publisher, may_idle, self._handle_camera_exit)

    def _open_cameras(self) -> None:
        used_names = {camera.name for camera in self.settings.cameras}
        for index, camera in enumerate(self.settings.cameras):
            try:
                source = self._given_sources.get(index) or open_camera(
                    camera, self.settings, wait=False
                )
            except (CameraError, MediaError) as error:
                self._errors.append(error)
                continue
            self._resources.callback(source.close)
            name = choose_camera_name(camera, source, used_names)
            self.cameras.append(CameraWorker(name, camera, source, self._stop))
        if self._errors and not self.cameras:
            raise self._errors[0]
        for open_error in self._errors:
            log.warning("%s The other cameras continue.", open_error)
        if self.cameras:
            wait_for_any_camera([camera.source for camera in self.cameras], self._stop)
        self._serve_frames()

    def _serve_frames(self) -> None:
        """`enroll` in another process finds a camera by its source, or the first by the gallery."""
        live_cameras = [camera for camera in self.cameras if camera.source.is_live]
        keys = [(get_camera_key(camera.settings.camera), camera) for camera in live_cameras]
        keys += [(str(self.engine.gallery.path.resolve()), camera) for camera in live_cameras[:1]]
        for key, camera in keys:
            self._resources.enter_context(closing(FrameServer(key, camera.wait_for_image)))

    def _get_outputs(self) -> list[Output]:
        return [*self._factory.created, *self._given_outputs]

    def _handle_camera_exit(self) -> None:
        if self._stop.is_set() or not any(camera.is_running for camera in self.cameras):
            self._finished.set()

    def get_camera(self, name: str | None = None) -> CameraWorker:
        """The camera of that name, or the first."""
        for camera in self.cameras:
            if name in (None, camera.name):
                return camera
        if name is None:
            raise CameraError("This service has no camera.")
        raise SettingsError(f"No camera is named {name!r}.")

    def start_enrollment(
        self, name: str, camera: str | None = None, *, force: bool = False, replace: bool = False
    ) -> "EnrollmentJob":
        """Enroll the person in front of a camera, in the background."""
        from .enrollment_job import EnrollmentJob

        get_image = self.get_camera(camera).wait_for_image
        return EnrollmentJob(self.engine, name, get_image, self._stop, force, replace)

    def is_responsive(self) -> bool:
        """False if a live camera's pipeline is blocked, which only a restart can repair."""
        oldest_time = time.monotonic() - PIPELINE_TIMEOUT_SECONDS
        return all(
            camera.heartbeat_time > oldest_time
            for camera in self.cameras
            if camera.source.is_live and camera.is_running
        )

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for `stop`, a fatal error, or the end of every source. False means a timeout."""
        return self._finished.wait(timeout)

    def is_stopped(self) -> bool:
        return self._stop.is_set()

    def stop(self) -> None:
        """Ask the service to stop, without waiting."""
        self._stop.set()
        self._finished.set()

    def close(self) -> None:
        """End the open visits and release everything, then raise the first error that occurred."""
        with self._close_lock:
            if self._is_closed:
                return
            self._is_closed = True
            with self._resources:
                self._shut_down()
        if self._errors:
            raise self._errors[0]

    def _shut_down(self) -> None:
        if not self._finished.is_set():
            self.stop()
        join_deadline = time.monotonic() + PIPELINE_TIMEOUT_SECONDS
        for camera in self.cameras:
            camera.join(join_deadline)
        self._errors += [camera.error for camera in self.cameras if camera.error]
        for output in self._get_outputs():
            output.drain(self._stop)
        timeout = STOP_TIMEOUT_SECONDS if self._stop.is_set() else FINISH_TIMEOUT_SECONDS
        deadline = time.monotonic() + timeout
        self.stop()
        close_functions: list[Callable[[], None]] = [
            partial(output.close, deadline) for output in self._get_outputs()
        ]
        for close_function in [*close_functions, *([self._writer.close] if self._writer else [])]:
            try:
                close_function()
            except Exception as error:
                self._errors.append(error)
        if self._sync:  # After the writer, so that the last visits are sent.
            self._sync.close(deadline)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
