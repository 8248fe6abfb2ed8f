"""Recognizing the faces of an image, and verifying them against one example."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint

from ...service.predictions import Prediction, predict_people, verify_sample
from ...vision.faces import Face
from ..context import get_engine, get_gallery
from ..uploads import limit_concurrency
from .examples import get_example
from .parsing import ImageQuery, read_faces, read_image_query

MIN_NAMED_SIMILARITY, MAX_UNNAMED_SIMILARITY = 0.9, 0.39
"""Clients compare with fixed numbers: Double Take matches from 0.6, and is unsure from 0.4."""
MAX_PREDICTION_COUNT = 100
DECIMAL_COUNT = 5
blueprint = Blueprint("recognition", __name__)


def compute_similarity(score: float, is_match: bool) -> float:
    lower, upper = (MIN_NAMED_SIMILARITY, 1.0) if is_match else (0.0, MAX_UNNAMED_SIMILARITY)
    return round(lower + (upper - lower) * min(max(score, 0.0), 1.0), DECIMAL_COUNT)


def _describe_prediction(prediction: Prediction) -> dict[str, Any]:
    similarity = compute_similarity(prediction.score, prediction.is_match)
    return {"subject": prediction.name, "similarity": similarity}


def _describe_box(face: Face, image_size: tuple[int, int]) -> dict[str, Any]:
    """Clients crop by it, so it lies within the image."""
    x, y, width, height = face.box.tolist()
    return {
        "probability": round(float(face.confidence), DECIMAL_COUNT),
        "x_min": max(round(x), 0),
        "y_min": max(round(y), 0),
        "x_max": min(round(x + width), image_size[0]),
        "y_max": min(round(y + height), image_size[1]),
    }


def _describe_faces(query: ImageQuery, compare: Callable[[Face], dict[str, Any]]) -> dict[str, Any]:
    plugins = {plugin.strip() for plugin in query.face_plugins.split(",")}
    with limit_concurrency():
        detected = read_faces(query)
        results = [compare(face) for face in detected.faces]
    for face, result in zip(detected.faces, results, strict=True):
        result["box"] = _describe_box(face, detected.image_size)
        if "landmarks" in plugins:
            result["landmarks"] = face.landmarks.round().astype(int).tolist()
        if "calculator" in plugins:
            result["embedding"] = face.to_json(embedding=True)["embedding"]
        if query.status:
            result["execution_time"] = {
                "detector": round(detected.detection_seconds * 1000, 1),
                "calculator": round(detected.embedding_seconds * 1000 / len(results), 1),
            }
    if not query.status:
        return {"result": results}
    models = get_engine().models
    versions = {
        "detector": f"edge-face.{models.face_pipeline.detector.detector.info.name}",
        "calculator": f"edge-face.{models.embedder.info.name}",
    }
    return {"result": results, "plugins_versions": versions}


@blueprint.post("/recognize")
def recognize_faces() -> dict[str, Any]:
    query = read_image_query()

    def list_subjects(face: Face) -> dict[str, Any]:
        count = min(query.prediction_count, MAX_PREDICTION_COUNT)
        return {"subjects": [*map(_describe_prediction, predict_people(get_engine(), face, count))]}

    return _describe_faces(query, list_subjects)


@blueprint.post("/faces/<image_id>/verify")
def verify_faces(image_id: str) -> dict[str, Any]:
    sample = get_example(get_gallery(), image_id)
    return _describe_faces(
        read_image_query(),
        lambda face: _describe_prediction(verify_sample(get_engine(), face, sample)),
    )
