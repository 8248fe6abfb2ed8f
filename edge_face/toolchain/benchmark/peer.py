"""The baseline: YuNet at 416 pixels and MobileFaceNet, on ONNX Runtime.

Run as `python -m edge_face.toolchain.benchmark.peer DETECTOR EMBEDDER PATH`. It embeds every face
of every frame or photo on one thread, and prints their boxes as JSON Lines.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array, l2_normalize
from ...capture.file_discovery import is_video, list_files
from ...vision.geometry import CROP, estimate_alignment
from ..peers import PeerDetector, open_session

MAX_SIDE_PIXELS, THRESHOLD = 416, 0.6


def _load_embedder(path: Path) -> Callable[[Array], Array]:
    if path.suffix == ".tflite":
        from ...vision.model_file import read_model
        from ...vision.tflite import TfliteModel

        model = TfliteModel(read_model(path))
        return lambda crop: model(crop)[0]
    session = open_session(path)
    name = session.get_inputs()[0].name
    return lambda crop: session.run(
        None, {name: cv2.dnn.blobFromImage(crop, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)}
    )[0]


def _read_images(path: str) -> Iterator[Array]:
    if not is_video(path):
        yield from (np.asarray(cv2.imread(file)) for file in list_files([path]))
        return
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (result := capture.read())[0]:
        yield result[1]


def main(detector: str, embedder: str, path: str) -> None:
    cv2.setNumThreads(1)
    detect, embed = PeerDetector(Path(detector)), _load_embedder(Path(embedder))
    for index, image in enumerate(_read_images(path)):
        scale = min(1, MAX_SIDE_PIXELS / max(image.shape))
        boxes, landmarks, _ = detect(cv2.resize(image, None, fx=scale, fy=scale), THRESHOLD)
        for points in landmarks / scale:
            l2_normalize(embed(cv2.warpAffine(image, estimate_alignment(points), (CROP, CROP))))
        print(
            json.dumps(
                {
                    "event": "frame",
                    "frame": index,
                    "faces": [{"box": box} for box in (boxes / scale).tolist()],
                }
            )
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
