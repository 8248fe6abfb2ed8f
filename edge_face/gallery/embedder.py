"""What the gallery needs from an embedder: samples from crops, and templates from samples."""

import json
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ..arrays import Array, l2_normalize
from ..vision.lighting import LIGHTING_SIZE, compute_lighting
from ..vision.model_file import ModelFile
from ..vision.quality import Quality
from .codec import decode_crop, decode_vectors, encode_vector
from .database import GalleryFile
from .records import Embedding, Sample
from .samples import register_model
from .template import Template, pool_embeddings

DescribeCrop: TypeAlias = Callable[[Array], tuple[Array, Quality]]
"""`vision.faces.describe_crop`, bound to an embedder."""


def create_sample(
    model: ModelFile, crop: bytes, vector: Array, quality: float, *, is_them: bool = True
) -> Sample:
    embeddings = {model.digest: Embedding(encode_vector(vector), quality, model.info.name)}
    lighting = encode_vector(compute_lighting(decode_crop(crop)))
    return Sample(crop, quality, embeddings, is_them, lighting)


def pool_samples(model: ModelFile, samples: Sequence[Sample]) -> Template:
    """Each of `samples` must have an embedding from `model`."""
    embeddings = [sample.embeddings[model.digest] for sample in samples]
    vectors = decode_vectors([embedding.vector for embedding in embeddings], model.info.dimensions)
    lightings = decode_vectors([sample.lighting for sample in samples], LIGHTING_SIZE)
    qualities = np.array([embedding.quality for embedding in embeddings])
    return pool_embeddings(l2_normalize(vectors), l2_normalize(lightings), qualities)


def register_embedder(gallery: GalleryFile, model: ModelFile) -> int:
    """The model's id. Also stores its impostor statistics for `forget`, which loads no model."""
    with gallery.write_transaction():
        model_id = register_model(gallery, model.digest, model.info.name)
        if gallery.fetch_value("select impostors is null from models where id = ?", model_id):
            gallery.update_row("models", model_id, impostors=json.dumps(model.info.impostors))
        return model_id
