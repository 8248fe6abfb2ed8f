"""The metadata with which a model file describes itself."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from ..arrays import Array

METADATA_KEY = "edge_face"
FORMAT = 2


@dataclass(frozen=True)
class ModelInfo:
    kind: str
    """`embedder`, `detector` or `refiner`."""
    name: str
    size: tuple[int, int]
    """The input's height and width. A detector also takes other sizes."""
    window: tuple[int, int, int, int] = (0, 0, 112, 112)
    """The part of the 112x112 ArcFace crop that the model looks at."""
    colour: str = "rgb"
    mean: tuple[float, ...] = (127.5, 127.5, 127.5)
    std: tuple[float, ...] = (127.5, 127.5, 127.5)
    dimensions: int = 0
    multiply_adds: int = 0
    levels: tuple[dict[str, int], ...] = ()
    """For each output of a detector or refiner: its `stride` and its `usual_side`."""
    impostors: dict[str, Any] = field(default_factory=dict)
    """The statistics of impostor scores; see `gallery.thresholds`."""
    quality: dict[str, Any] = field(default_factory=dict)
    """An embedder's quality predictor; see `vision.quality.predict_quality`."""
    proof: dict[str, Any] = field(default_factory=dict)
    """How well the file agreed with its float network."""
    format: int = FORMAT


def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """Fields read from JSON, which has only lists."""
    return {name: tuple(one) if isinstance(one, list) else one for name, one in fields.items()}


class Model(Protocol):
    """A TFLite file, or a float network in the toolchain."""

    info: ModelInfo

    def __call__(self, image: Array) -> list[Array]:
        """The float outputs, channels last and without a batch, for one BGR image."""
        ...
