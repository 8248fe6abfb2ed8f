"""Fills a gallery with drawn faces and random vectors, for large galleries and for screenshots."""

import uuid
from datetime import datetime, timedelta
from functools import cache

import cv2
import numpy as np

from edge_face.gallery.codec import encode_jpeg, encode_time, encode_vector
from edge_face.gallery.embedder import create_sample, register_embedder

SKIN_COLORS = (178, 208, 247), (136, 178, 232), (98, 142, 200), (66, 98, 150), (196, 218, 252)
HAIR_COLORS = ((38, 34, 44), (44, 68, 112), (84, 164, 214), (44, 84, 176), (182, 178, 176))
SUPERSAMPLING = 4
DRAWING_COUNT = 60
VECTOR_NOISE = 0.3
"""The length of the noise that is added to a face's unit vector."""


@cache
def draw_face(seed, variant=0):
    """A cartoon, as a 112x112 JPEG. `variant` changes the background and the pose."""
    rng, pose_rng = np.random.default_rng(seed), np.random.default_rng([seed, variant])
    background = cv2.cvtColor(np.uint8([[[pose_rng.integers(180), 55, 235]]]), cv2.COLOR_HSV2BGR)
    image = np.tile(background, (112 * SUPERSAMPLING, 112 * SUPERSAMPLING, 1))
    skin, hair = SKIN_COLORS[seed % 5], HAIR_COLORS[rng.integers(5)]
    yaw, dark = pose_rng.integers(-4, 5), (40, 32, 40)

    def draw(color, x, y, width, height, start=0, end=360, thickness=-1):
        center, axes = (np.int32(np.array(v) * SUPERSAMPLING) for v in ((x, y), (width, height)))
        cv2.ellipse(image, center, axes, 0, start, end, color, thickness, cv2.LINE_AA)

    if seed % 2 == 0:
        draw(hair, 56, 64, 38, 50)
    draw(rng.integers(70, 200, 3).tolist(), 56, 122, 44, 26)
    draw([0.88 * value for value in skin], 56, 92, 11, 12)
    draw(hair, 56, 42, 32, 28)
    draw(skin, 56, 59, 27, 32)
    draw(hair, 56 + rng.integers(-6, 7), 32, 22, 11)
    has_glasses = rng.random() < 0.3
    for x in 45 + yaw, 67 + yaw:
        draw(dark, x, 58, 2.5, 3)
        if has_glasses:
            draw(dark, x, 58, 8, 7.5, thickness=5)
        else:
            draw(hair, x, 53, 5, 3, 210, 330, 6)
    draw([0.85 * value for value in skin], 56 + yaw, 66, 3, 3, 0, 180, 6)
    draw((70, 70, 150), 56 + yaw, 73, 9, pose_rng.integers(3, 8), 20, 160, 7)
    return encode_jpeg(cv2.resize(image, (112, 112), interpolation=cv2.INTER_AREA))


def make_vector(engine, seed, variant=0):
    """The vectors of one `seed` match each other, and no others."""
    dimensions = engine.models.embedder.info.dimensions
    center = np.random.default_rng(seed).normal(size=dimensions)
    noise = np.random.default_rng([seed, variant, 1]).normal(size=dimensions)
    return ((center + VECTOR_NOISE * noise) / dimensions**0.5).astype(np.float32)


def add_person(engine, name, seed, sample_count=1):
    model = engine.models.embedder.file
    samples = [
        create_sample(model, draw_face(seed % DRAWING_COUNT, i), make_vector(engine, seed, i), 0.9)
        for i in range(sample_count)
    ]
    person_id = engine.gallery.create_person(name)
    engine.gallery.add_samples(person_id, samples)
    return person_id


def add_visit(engine, time=None, *, seed=None, variant=0, face=None, **columns):
    """Its image is the real `face`, or the drawing `seed`, or absent. Returns the visit's id."""
    gallery, time = engine.gallery, time or datetime.now()
    defaults = {
        "uid": f"{uuid.uuid4().hex}-1",
        "camera": "Front door",
        "started": encode_time(time),
        "ended": encode_time(time + timedelta(seconds=5)),
        "log_time": encode_time(time),
        "outcome": "recognized" if columns.get("person_id") else "unknown",
        "reason": None if columns.get("person_id") else "no_match",
    }
    with gallery.write_transaction():
        visit_id = gallery.insert_row("visits", **defaults | columns)
        if face is None and seed is None:
            return visit_id
        vector = face.embedding if face else make_vector(engine, seed, visit_id)
        gallery.insert_row(
            "visit_images",
            visit_id=visit_id,
            quality=0.9,
            model_id=register_embedder(gallery, engine.models.embedder.file),
            vector=encode_vector(vector),
            crop=encode_jpeg(face.crop) if face else draw_face(seed % DRAWING_COUNT, variant),
        )
    return visit_id
