"""The options of one camera's pipeline."""

from dataclasses import dataclass

from ..settings import LivenessMode


@dataclass(frozen=True)
class PipelineConfig:
    camera: str = ""
    """The value of each event's `camera`."""
    region: tuple[float, ...] = (0, 0, 1, 1)
    """The searched `x, y, width, height`, as fractions of the frame."""
    min_face: float | None = None
    """The width in pixels of the smallest face to search for."""
    max_fps: float | None = None
    every_frame: bool = False
    liveness: LivenessMode = "on"
    is_realtime: bool = False
    """Whether `Frame.timestamp` is `time.monotonic()`, as for a camera, or a position in a file."""
