"""An enrollment from a running camera, which another thread can observe and cancel."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from ..arrays import Array
from ..enrollment.enroll import Enrollment
from ..enrollment.guided_capture import POSE_PROMPTS, capture_images
from ..enrollment.sample_selection import EnrollmentImage
from ..errors import EnrollmentCancelledError
from .engine import Engine


class EnrollmentJob:
    def __init__(
        self,
        engine: Engine,
        name: str,
        read_image: Callable[[], Array],
        service_stop: threading.Event,
        force: bool,
        replace: bool,
    ) -> None:
        engine.gallery.find_person_id(name)  # Rejects an invalid name before the capture.
        self.name, self._engine, self._service_stop = name, engine, service_stop
        self.prompt: str | None = None
        """What the person should do now; None before and after the capture."""
        self.progress = 0.0
        """The fraction of the poses that is complete."""
        self.images: list[EnrollmentImage] = []
        """What was captured. After a conflict, `Enroller.enroll_images` can store it again."""
        self._prompt_count, self._is_cancelled = 0, False
        self._future: Future[Enrollment] = Future()
        arguments = read_image, force, replace
        threading.Thread(target=self._run, args=arguments, name="enrollment", daemon=True).start()

    def _set_prompt(self, prompt: str) -> None:
        self.prompt, self.progress = prompt, self._prompt_count / len(POSE_PROMPTS)
        self._prompt_count += 1

    def _should_stop(self) -> bool:
        return self._is_cancelled or self._service_stop.is_set()

    def _enroll(self, read_image: Callable[[], Array], force: bool, replace: bool) -> Enrollment:
        pipeline = self._engine.models.face_pipeline
        try:
            self.images = capture_images(pipeline, read_image, self._set_prompt, self._should_stop)
        finally:
            self.prompt = None
        if self._should_stop():
            raise EnrollmentCancelledError("The enrollment was cancelled. Nothing was enrolled.")
        self.progress = 1.0
        enroller = self._engine.enroller
        return enroller.enroll_images(self.name, self.images, force=force, replace=replace)

    def _run(self, read_image: Callable[[], Array], force: bool, replace: bool) -> None:
        try:
            self._future.set_result(self._enroll(read_image, force, replace))
        except Exception as error:
            self._future.set_exception(error)

    def cancel(self) -> None:
        """Nothing is stored, unless the capture has already finished."""
        self._is_cancelled = True

    def is_done(self) -> bool:
        return self._future.done()

    def get_result(self, timeout: float | None = None) -> Enrollment:
        """Wait for the enrollment, and raise its error if it failed or was cancelled."""
        return self._future.result(timeout)
