from concurrent.futures import ThreadPoolExecutor

import numpy as np

from edge_face.vision import tflite
from edge_face.vision.model_file import read_model


def record_created_shapes(monkeypatch):
    shapes, create = [], tflite.TfliteModel._create_interpreter

    def create_interpreter(model, shape):
        shapes.append(shape)
        return create(model, shape)

    monkeypatch.setattr(tflite.TfliteModel, "_create_interpreter", create_interpreter)
    return shapes


def test_concurrent_calls_get_their_own_outputs():
    model = tflite.TfliteModel(read_model("refiner"))
    images = np.random.default_rng(0).integers(0, 256, (8, *model.info.size, 3), np.uint8)
    expected = [model(image)[0] for image in images]
    with ThreadPoolExecutor(4) as executor:
        outputs = executor.map(model, list(images) * 40)
        assert np.array_equal([output[0] for output in outputs], expected * 40)


def test_eight_cameras_do_not_evict_each_others_shapes(monkeypatch):
    model = tflite.TfliteModel(read_model("detector"))
    created_shapes = record_created_shapes(monkeypatch)
    shapes = [(height, 32 * (9 + camera)) for camera in range(8) for height in (288, 96, 32)]
    for shape in shapes * 2:
        model(np.zeros((*shape, 3), np.uint8))
    assert len(created_shapes) == len(set(created_shapes))


def test_least_recently_used_shape_is_evicted_at_the_pixel_limit(monkeypatch):
    model = tflite.TfliteModel(read_model("detector"))
    monkeypatch.setattr(tflite, "MAX_CACHED_PIXELS", 32 * 200)
    created_shapes = record_created_shapes(monkeypatch)
    for width in 64, 96, 64, 128, 64, 96:
        model(np.zeros((32, width, 3), np.uint8))
    assert [width for _, width in created_shapes] == [64, 96, 128, 96]
