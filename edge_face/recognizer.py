"""The library's facade."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace as replace_fields
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack, overload

from .capture.photos import ImageInput, Photo, is_image_input
from .errors import SettingsError
from .paths import FilePath
from .service.engine import Engine
from .service.results import NamedFace
from .settings import CameraSettings, Device, LivenessMode, Region, Settings, get_parsers

# Enrollment and cameras are imported on use, since `identify` needs neither.
if TYPE_CHECKING:
    from datetime import date

    from .capture.frame import Source
    from .enrollment.enroll import Enrollment
    from .gallery.attendance import Attendance
    from .gallery.records import PersonReference
    from .service.event_stream import EventStream
    from .service.photo_sorting import SortReport
    from .sync.report import SyncReport

CameraInput: TypeAlias = "int | FilePath | CameraSettings | Source"


class WatchOptions(TypedDict, total=False):
    """The fields of `CameraSettings`, which apply to every camera, then those of `Settings`."""

    name: str
    size: tuple[int, int]
    rotate: int
    aspect_ratio: float | str
    control: dict[str, Any]
    region: Region
    min_face: float
    max_fps: float
    every_frame: bool
    liveness: LivenessMode
    save: FilePath
    show: bool
    mqtt: str
    mqtt_ca: FilePath
    mqtt_images: bool
    on_event: str | Sequence[str]
    cooldown: float
    keep_days: float
    sync: str


def _as_camera_settings(camera: CameraInput, options: dict[str, Any]) -> CameraSettings:
    if isinstance(camera, CameraSettings):
        return replace_fields(camera, **options)
    source = (
        camera if isinstance(camera, int | str | os.PathLike) else getattr(camera, "label", None)
    )
    if source is None:
        raise SettingsError(f"`camera` must be a number, an address or a path, not {camera!r}.")
    return CameraSettings(source, **options)  # type: ignore[arg-type]


class Recognizer(Engine):
    """The models and a gallery. Any number of threads may use one at the same time."""

    def __init__(
        self,
        gallery: FilePath | None = None,
        *,
        model: FilePath | None = None,
        device: Device | None = None,
        threads: int | None = None,
        false_name_rate: float | None = None,
        detector: FilePath | None = None,
        refiner: FilePath | None = None,
        liveness_model: FilePath | None = None,
        settings: Settings | None = None,
    ) -> None:
        """Each parameter that is not None overrides its field of `settings`."""
        overrides: dict[str, Any] = {
            "gallery": gallery,
            "model": model,
            "device": device,
            "threads": threads,
            "false_name_rate": false_name_rate,
            "detector": detector,
            "refiner": refiner,
            "liveness_model": liveness_model,
        }
        overrides = {key: value for key, value in overrides.items() if value is not None}
        super().__init__(replace_fields(settings or Settings(), **overrides))
        self._streams: weakref.WeakSet[EventStream] = weakref.WeakSet()

    @overload
    def identify(self, picture: ImageInput | Photo) -> list[NamedFace]: ...  # type: ignore[overload-overlap]
    @overload
    def identify(self, picture: Iterable[ImageInput]) -> list[list[NamedFace]]: ...
    def identify(self, picture: Any) -> Any:
        """Each face with its name, largest first. An iterable gives one such list per image."""
        if isinstance(picture, Iterable) and not is_image_input(picture):
            return [self.name_faces(self.embed(image)) for image in picture]
        return self.name_faces(self.embed(picture))

    def enroll(
        self,
        name: str,
        sources: ImageInput | Photo | Iterable[ImageInput | Photo],
        *,
        force: bool = False,
        replace: bool = False,
    ) -> Enrollment:
        """Enroll from images, directories or videos. Repeating it adds samples."""
        return self.enroller.enroll(name, sources, force=force, replace=replace)

    def enroll_camera(
        self,
        name: str,
        camera: CameraInput = 0,
        *,
        force: bool = False,
        replace: bool = False,
        prompt: Callable[[str], None] = print,
    ) -> Enrollment:
        """Enroll the person in front of a camera, prompting them through a few poses."""
        from .service.cameras import open_camera

        source: Any = camera
        if not hasattr(camera, "label"):
            source = open_camera(_as_camera_settings(camera, {}), self.settings)
        with closing(source):
            return self.enroller.enroll_source(
                name, source, force=force, replace=replace, prompt=prompt
            )

    def watch(
        self,
        camera: CameraInput | Sequence[CameraInput] | None = None,
        *,
        timeout: float | None = None,
        stop: threading.Event | None = None,
        log: bool = False,
        **options: Unpack[WatchOptions],
    ) -> EventStream:
        """The events of one or more cameras: by default those of `settings`, or else camera 0.

        The stream ends with its videos, after `timeout` seconds, or when `stop` is set. With `log`,
        visits are written to the gallery.
        """
        from .service.event_stream import EventStream
        from .service.service import Service

        if unknown_names := options.keys() - WatchOptions.__optional_keys__:
            raise TypeError(f"watch() got an unexpected keyword argument {min(unknown_names)!r}")
        inputs: Any = self.settings.cameras or 0 if camera is None else camera
        if not (inputs := inputs if isinstance(inputs, list | tuple) else [inputs]):
            raise SettingsError("`camera` is an empty list.")
        shared_options: dict[str, Any] = dict(options)
        camera_options = {
            k: shared_options.pop(k) for k in get_parsers(CameraSettings) if k in options
        }
        cameras = tuple(_as_camera_settings(item, camera_options) for item in inputs)
        settings = replace_fields(self.settings, cameras=cameras, **shared_options)
        sources = {index: item for index, item in enumerate(inputs) if hasattr(item, "label")}
        stream = EventStream(
            lambda output: Service(
                settings, outputs=[output], write_log=log, engine=self, sources=sources
            ),
            timeout,
            stop,
        )
        with self._lock:
            self._streams.add(stream)
        return stream

    def sort_photos(
        self,
        paths: FilePath | Iterable[FilePath],
        output_directory: FilePath,
        *,
        copy: bool = False,
    ) -> SortReport:
        """Link or copy photos into a directory for each person and each group of unknown faces."""
        from .service.photo_sorting import sort_photos

        return sort_photos(self, paths, output_directory, copy=copy)

    def compute_attendance(
        self,
        since: date | None = None,
        until: date | None = None,
        person: PersonReference | None = None,
    ) -> Attendance:
        """A row for each person and local day, by default today. Both bounds also take times."""
        from .gallery.attendance import LocalPresenceLog, compute_attendance

        return compute_attendance(LocalPresenceLog(self.gallery), since, until, person)

    def sync(self, url: str) -> SyncReport:
        """One two-way synchronization with the PostgreSQL server at `url`."""
        from .sync import sync_gallery

        return sync_gallery(self.gallery, url, embedder=self.models.embedder)

    def close(self) -> None:
        """Close the streams of `watch`, then the gallery."""
        with self._lock:
            streams = list(self._streams)
        for stream in streams:
            stream.close()
        super().close()
