"""Creates the outputs that the settings ask for. Each is imported only if it is used."""

from collections.abc import Callable

from ..outputs.base import Output
from ..outputs.factory import create_event_hook, create_mqtt_output
from ..settings import Settings
from ..tracking.pipeline import DEFAULT_MAX_FPS
from .camera_worker import CameraWorker
from .cameras import get_device_name
from .engine import Engine


class OutputFactory:
    """`created` lists every output so far, so that a failure can close the earlier ones."""

    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._settings, self._engine = settings, engine
        self.created: list[Output] = []

    def create_shared_outputs(self, on_quit: Callable[[], None]) -> list[Output]:
        first_index = len(self.created)
        if self._settings.show:
            from ..outputs.window import Window

            self.created.append(Window(on_quit))
        if self._settings.on_event:
            self.created.append(create_event_hook(self._settings, self._engine.models.impostors))
        return self.created[first_index:]

    def create_camera_outputs(self, worker: CameraWorker) -> list[Output]:
        settings, camera, source = self._settings, worker.settings, worker.source
        first_index = len(self.created)
        if path := camera.save:
            from ..outputs.recorder import Recorder, get_recording_path

            if sum(other.save == path for other in settings.cameras) > 1:
                path = get_recording_path(path, worker.name)
            fps = (camera.max_fps or DEFAULT_MAX_FPS) if source.is_live else source.fps
            self.created.append(Recorder(path, fps, source.is_live))
        if settings.mqtt:
            # Two channels of one recorder differ only in the path, which the device's name omits.
            identity = camera.name or str(camera.camera).rpartition("@")[2]
            impostors, gallery_path = self._engine.models.impostors, self._engine.gallery.path
            name = get_device_name(camera, source)
            self.created.append(
                create_mqtt_output(settings, impostors, gallery_path, name, identity)
            )
        return self.created[first_index:]
