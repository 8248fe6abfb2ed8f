"""Detects and aligns the faces in a user's photos, with the runtime's code."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...arrays import Array
from ...capture.photos import Photo
from ...errors import MediaError
from ...vision.detect import Detection, FaceDetector
from ...vision.embed import crop_face
from ...vision.faces import detect_in_photo, load_face_detector
from ...vision.geometry import downscale_image
from .scenes import Scene

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PhotoFace:
    image: Array
    detection: Detection
    crop: Array
    person: int

    def scene(self) -> Scene:
        face = self.detection.scale_by(min(1, 128 / self.detection.box[2]))
        image = downscale_image(self.image, face.box[2] / self.detection.box[2])[..., ::-1].copy()
        return Scene(image, face.box[None], face.landmarks[None], np.ones(1, bool))


def detect_subject(detector: FaceDetector, photo: Photo) -> tuple[Array, Detection] | None:
    """Return the image and its main face, ranked by size and by distance from the centre."""
    image, _, faces = detect_in_photo(detector, photo)
    centre = np.array(image.shape[1::-1]) / 2

    def compute_prominence(face: Detection) -> float:
        return float(face.box[2] - np.linalg.norm(face.box[:2] + face.box[2:] / 2 - centre))

    return (image, max(faces, key=compute_prominence)) if faces else None


def read_photo_faces(
    directory: Path, files: list[str], detector: FaceDetector | None = None
) -> Iterator[PhotoFace]:
    """Yield each photo's main face. Photos in `directory/<person>/` share an id; others get -1."""
    detector = detector or load_face_detector()
    person_ids: dict[str, int] = {}
    for file in tqdm(files, "Detecting faces", disable=None, leave=False):
        try:
            subject = detect_subject(detector, Photo(file))
        except MediaError as error:
            log.warning("Skipped: %s", error)
            continue
        if subject:
            name, *subpath = Path(file).relative_to(directory).parts
            person = person_ids.setdefault(name, len(person_ids)) if subpath else -1
            image, detection = subject
            yield PhotoFace(image, detection, crop_face(image, detection.landmarks), person)
