"""Checks of the installed libraries, the models and the gallery."""

import sys
from dataclasses import replace
from importlib.metadata import distributions

from ..errors import GalleryError, SettingsError
from ..paths import resolve_gallery_path
from ..settings import Settings
from ..text import format_count

REINSTALL_OPENCV = (
    "Run: pip uninstall -y opencv-python opencv-python-headless && pip install "
    "opencv-python-headless (on 32-bit ARM: sudo apt install python3-opencv)."
)


def check_libraries() -> str:
    import numpy

    try:
        import cv2
    except ImportError as error:
        raise SettingsError(f"OpenCV cannot load ({error}). {REINSTALL_OPENCV}") from error
    if all(list(distributions(name=f"opencv-python{build}")) for build in ("", "-headless")):
        raise SettingsError(f"Two builds of OpenCV are installed, and conflict. {REINSTALL_OPENCV}")
    try:
        import av
    except ImportError as error:
        raise SettingsError(
            f"PyAV cannot load ({error}). Run: pip install av (on 32-bit ARM: sudo apt install "
            "python3-av)."
        ) from error
    from ..vision.tflite import import_interpreter_module

    runtime = import_interpreter_module().__name__.split(".")[0]
    if runtime == "tflite_runtime" and not numpy.__version__.startswith("1."):
        raise SettingsError("tflite-runtime fails with numpy 2. Run: pip install 'numpy<2'")
    if runtime == "tflite_runtime" and sys.maxsize > 2**32:
        raise SettingsError(
            "tflite-runtime is slow on a 64-bit system. Run: pip install ai-edge-litert"
        )
    return f"{runtime}, OpenCV {cv2.__version__}, PyAV {av.__version__}, numpy {numpy.__version__}"


def check_models(settings: Settings) -> str:
    import numpy

    from ..service.models import Models
    from ..vision.metadata import Model

    models = Models(replace(settings, device="cpu"))
    face_detector = models.face_pipeline.detector
    required_models: list[Model] = [face_detector.detector, face_detector.refiner, models.embedder]
    if any(camera.liveness != "off" for camera in settings.cameras):
        required_models.append(models.liveness_model)
    for model in required_models:
        model(numpy.zeros((*model.info.size, 3), numpy.uint8))
    return f"{', '.join(model.info.name for model in required_models)} all run"


def check_gallery(settings: Settings) -> str:
    from ..gallery import integrity
    from ..gallery.store import Gallery

    if not (path := resolve_gallery_path(settings.gallery)).exists():
        return f"none yet; the first enrollment creates {path}"
    with Gallery(path) as gallery:
        if problems := integrity.check_gallery(gallery):
            raise GalleryError(" ".join(problems))
        person_count = gallery.count_people()
    if path.stat().st_mode & 0o077:
        raise GalleryError(f"Other users can read the gallery. Run: chmod 600 {path}")
    return f"{format_count(person_count, 'person', 'people')} in {path}"
