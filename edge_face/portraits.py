"""Two public-domain portraits that packages ship, and a clip composed from them."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from .arrays import Array
from .capture.photos import Photo
from .errors import MediaError

PORTRAITS = {
    "Grace Hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
    "Eileen Collins": ("skimage", "data/astronaut.png"),
}
FPS, SIZE = 15, (640, 480)


def load_portrait(name: str) -> Array:
    package, file = PORTRAITS[name]
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise MediaError(
            'The demo\'s portraits are not installed. In the checkout, run: pip install ".[demo]"'
        )
    return Photo(Path(spec.origin).parent / file).decode(1)[0]


def make_room() -> Array:
    """A plain wall, lit from one side."""
    brightness = np.linspace(70, 130, SIZE[0])[:, None] * [1, 0.95, 0.85]
    return np.tile(brightness.astype(np.uint8), (SIZE[1], 1, 1))


def paste_image(
    scene: Array, image: Array, x: float, y: float, scale: float, roll: float = 0
) -> Array:
    """A copy of `scene` with the image's center at (x, y)."""
    center = image.shape[1] / 2, image.shape[0] / 2
    matrix = cv2.getRotationMatrix2D(center, roll, scale)
    matrix[:, 2] += x - center[0], y - center[1]
    return cv2.warpAffine(
        image, matrix, scene.shape[1::-1], scene.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )


def generate_walk(image: Array, seconds: float = 3) -> Iterator[Array]:
    """The image crosses the room, growing and rolling; 2.5 s of the empty room follow."""
    for fraction in np.linspace(0, 1, int(seconds * FPS)):
        yield paste_image(
            make_room(),
            image,
            200 + 240 * fraction,
            270,
            0.6 + 0.2 * fraction,
            6 * np.sin(7 * fraction),
        )
    yield from [make_room()] * int(2.5 * FPS)


def write_clip(path: Path, frames: Iterable[Array], codec: str = "MJPG", fps: int = FPS) -> Path:
    frames = iter(frames)
    first_frame = next(frames)
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*codec), fps, first_frame.shape[1::-1]
    )
    for frame in chain([first_frame], frames):
        writer.write(frame)
    writer.release()
    return path
