"""The one set of models that every camera and every request shares."""

from functools import cached_property

from ..arrays import Array
from ..gallery.thresholds import read_impostors
from ..settings import Settings
from ..vision.edgetpu import load_on_device
from ..vision.faces import FacePipeline, describe_crop, load_face_detector
from ..vision.metadata import Model
from ..vision.model_file import DEFAULT_EMBEDDER, read_model
from ..vision.quality import Quality
from ..vision.tflite import TfliteModel


class Models:
    """Thread-safe, because each `TfliteModel` is."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._thread_count = settings, settings.threads or 1
        embedder_file = read_model(settings.model or DEFAULT_EMBEDDER, "embedder")
        self.embedder, self.device = load_on_device(
            embedder_file, settings.device, self._thread_count
        )
        self.impostors = read_impostors(self.embedder.info.impostors)
        self.face_pipeline = self._create_pipeline(self.embedder, self._thread_count)
        face_detector = self.face_pipeline.detector
        self._limit_memory(face_detector.detector, face_detector.refiner, self.embedder)

    def _create_pipeline(self, embedder: TfliteModel, thread_count: int) -> FacePipeline:
        detector, refiner = (
            self._settings.detector or "detector",
            self._settings.refiner or "refiner",
        )
        face_detector = load_face_detector(thread_count, detector, refiner)
        return FacePipeline(face_detector, embedder)

    def _limit_memory(self, *models: Model) -> None:
        """Each interpreter repacks the weights, so several cameras share one for each model."""
        for model in models:
            if len(self._settings.cameras) > 1 and isinstance(model, TfliteModel):
                model.serialize_calls()

    @cached_property
    def batch_pipeline(self) -> FacePipeline:
        """Single-threaded interpreters, since a batch uses its threads for whole photos."""
        if self._thread_count == 1 and len(self._settings.cameras) <= 1:
            return self.face_pipeline
        embedder = self.embedder if self.embedder.is_delegated else TfliteModel(self.embedder.file)
        return self._create_pipeline(embedder, 1)

    @cached_property
    def liveness_model(self) -> TfliteModel:
        """Loaded on first use, since photos do not need it."""
        model = TfliteModel(read_model(self._settings.liveness_model or "liveness", "liveness"))
        self._limit_memory(model)
        return model

    def describe_crop(self, crop: Array) -> tuple[Array, Quality]:
        return describe_crop(self.embedder, crop)
