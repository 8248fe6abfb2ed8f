"""DeepID's table: ensembles of patches under cosine, Joint Bayesian and the neural verifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode
from tqdm import tqdm, trange

from ...arrays import Array, l2_normalize
from ...capture.photos import Photo
from ...vision.detect import FaceDetector
from ...vision.embed import crop_face
from ...vision.geometry import CROP, MIRRORED
from ..components import fit_principal_components
from ..data.pack import FaceSet, as_tile
from ..data.patches import cut_patches
from ..data.photos import detect_subject
from ..inference import INFERENCE_BATCH_SIZE, select_device
from ..networks.deepid import DIMENSIONS, FEATURES, Ensemble, Patch, PatchNetwork
from .joint_bayesian import JointBayesian
from .neural_verifier import fit_neural_verifier
from .pairs import Pairs, compute_cosine, cross_validate
from .verifiers import check_person_count

ENSEMBLE_SIZES = (1, 5, 15, 30, 60)


@torch.no_grad()
def extract_features(ensemble: Ensemble, tiles: Array, landmarks: Array) -> Array:
    """(faces, patches, 320): each patch's features, then those of the mirrored face."""
    features = np.empty((len(tiles), len(ensemble), 2, FEATURES), np.float32)
    device, _ = select_device()
    ensemble.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    mirrored_landmarks = landmarks[:, MIRRORED] * [-1, 1] + [CROP - 1, 0]
    for start in trange(0, len(tiles), INFERENCE_BATCH_SIZE, disable=None, leave=False):
        rows = slice(start, start + INFERENCE_BATCH_SIZE)
        crops = torch.tensor(tiles[rows], device=device).permute(0, 3, 1, 2) / 255
        crops = torch.cat([crops, crops.flip(3)])
        points = torch.tensor(np.vstack([landmarks[rows], mirrored_landmarks[rows]])).to(crops)
        for index, patch in enumerate(ensemble.patches):
            outputs = ensemble[index](cut_patches(patch, crops, points))
            features[rows, index] = outputs.view(2, -1, FEATURES).transpose(0, 1).cpu().numpy()
    return features.reshape(len(tiles), len(ensemble), -1)


def count_multiply_adds(patch: Patch) -> int:
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        PatchNetwork(patch).eval()(torch.zeros(1, 1 if patch.grey else 3, *patch.shape))
    return int(counter.get_total_flops()) // 2


def _extract_photo_features(ensemble: Ensemble, detector: FaceDetector, files: list[str]) -> Array:
    tiles = np.zeros((len(files), CROP, CROP, 3), np.uint8)
    landmarks, is_missed = np.zeros((len(files), 5, 2)), np.ones(len(files), bool)
    for row, file in enumerate(tqdm(files, "Photos", disable=None, leave=False)):
        if subject := detect_subject(detector, Photo(file)):
            image, face = subject
            tiles[row], landmarks[row] = as_tile(crop_face(image, face.landmarks), face.landmarks)
            is_missed[row] = False
    features = extract_features(ensemble, tiles, landmarks)
    features[is_missed] = np.nan
    return features


def _score_verifiers(
    fitting: Array, person: Array, scored: Array, pairs: Pairs
) -> dict[str, float]:
    fitting_rows, scored_rows = fitting.reshape(len(fitting), -1), scored.reshape(len(scored), -1)
    mean, axes = fit_principal_components(fitting_rows, DIMENSIONS)
    fitting_vectors, vectors = (
        l2_normalize(rows @ axes - mean @ axes) for rows in (fitting_rows, scored_rows)
    )
    scores = {
        "cosine": pairs.score(vectors, compute_cosine),
        "joint_bayesian": pairs.score(vectors, JointBayesian.fit(fitting_vectors, person)),
        "neural": pairs.score(scored_rows, fit_neural_verifier(fitting, person).score),
    }
    return {name: cross_validate(values, pairs.is_same)[0] for name, values in scores.items()}


def score_ensembles(
    ensemble: Ensemble, faces: FaceSet, detector: FaceDetector, files: list[str], pairs: Pairs
) -> Iterator[dict[str, Any]]:
    """The PCA and both verifiers are fitted on the fifth of `faces` that the networks never saw."""
    indices = faces.fifth[np.argsort(faces.person[faces.fifth], kind="stable")]
    check_person_count(person := faces.person[indices])
    fitting = extract_features(ensemble, faces.tiles[indices], faces.landmarks[indices])
    rows, positions = np.unique([pairs.first, pairs.second], return_inverse=True)
    scored = _extract_photo_features(ensemble, detector, [files[row] for row in rows])
    first, second = positions.reshape(2, -1)
    pairs, patches = Pairs(first, second, pairs.is_same), ensemble.patches
    spans = [(0, size) for size in ENSEMBLE_SIZES if size <= len(patches)]
    if not patches[-1].skip:
        spans.insert(0, (len(patches) - 1, len(patches)))
    for start, end in spans:
        yield {
            "patches": end - start,
            "skip_connection": patches[start].skip,
            "multiply_adds": 2 * sum(map(count_multiply_adds, patches[start:end])),
            **_score_verifiers(fitting[:, start:end], person, scored[:, start:end], pairs),
        }
