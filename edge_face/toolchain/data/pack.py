"""Aligned training faces: a pack of image sheets and their labels."""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import platformdirs
from PIL import Image
from tqdm import tqdm

from ...arrays import Array, l2_normalize
from ...errors import DataError
from ...files import write_atomically
from ...vision.geometry import CROP, estimate_alignment, estimate_yaw, transform_points
from ..augmentation.pose_synthesis import PROFILE_EYE_DISTANCE

TILE = CROP
SHEET = 32
"""Tiles in a row of a sheet, and rows in a full sheet."""
SHEET_FORMATS = ("AVIF", "WEBP")
SAME_PERSON_COSINE = 0.45
"""A teacher's cosine to a person's mean embedding, above which a face counts as that person's."""


@dataclass
class FaceSet:
    tiles: Array
    """(n, 112, 112, 3) RGB: the ArcFace crop."""
    targets: Array
    """The teacher's unit embeddings. It has no columns if the faces have no teacher labels."""
    landmarks: Array
    person: Array
    """An identity for each face, or -1."""
    labels: Mapping[str, Array] = field(default_factory=dict)
    """All of `labels.npz`."""

    @cached_property
    def held_out(self) -> Array:
        """The faces of every tenth person, which no embedder trains on."""
        return np.flatnonzero((self.person >= 0) & (self.person % 10 == 9))

    @cached_property
    def held_out_unlabelled(self) -> Array:
        """Every tenth unlabelled face. No embedder trains on them, so they can set thresholds."""
        return np.flatnonzero(self.person < 0)[9::10]

    def select_held_out(self, max_count: int) -> Array:
        """The held-out faces of as many people as fit in `max_count`."""
        return self.held_out[np.argsort(self.person[self.held_out], kind="stable")[:max_count]]

    @cached_property
    def fifth(self) -> Array:
        """The faces of every fifth person, on which DeepID fits its verifiers instead."""
        return np.flatnonzero((self.person >= 0) & (self.person % 5 == 4))

    @cached_property
    def training(self) -> Array:
        """All faces except those of held-out people, whether labelled or not."""
        is_training = np.ones(len(self.person), bool)
        is_training[self.held_out] = False
        if len(self.held_out) and self.targets.size:
            means = compute_person_means(self.targets[self.held_out], self.person[self.held_out])
            unlabelled = np.flatnonzero(self.person < 0)
            for part in np.array_split(unlabelled, len(unlabelled) // 8192 + 1):
                is_training[part] = (self.targets[part] @ means.T).max(1) < SAME_PERSON_COSINE
        return np.flatnonzero(is_training)

    @cached_property
    def yaw(self) -> Array:
        return estimate_yaw(self.landmarks)

    @cached_property
    def eye_distance(self) -> Array:
        """The eyes' distance over their height above the mouth. From the front it is 0.87."""
        eyes, mouth = self.landmarks[:, :2], self.landmarks[:, 3:]
        across, down = eyes[:, 0] - eyes[:, 1], eyes.mean(1) - mouth.mean(1)
        return np.asarray(np.hypot(*across.T) / np.maximum(np.hypot(*down.T), 1e-6))

    @cached_property
    def in_profile(self) -> Array:
        return self.eye_distance < PROFILE_EYE_DISTANCE

    @cached_property
    def weights(self) -> Array:
        """Each face's sampling weight. Turned faces are the weak point, and count for more."""
        return np.asarray(np.interp(self.yaw, [0.1, 0.3], [1, 2.5]) * self.labels.get("weight", 1))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """The indices of random training faces."""
        return self.training[draw_weighted(self._cumulative_weights, rng, count)]

    @cached_property
    def _cumulative_weights(self) -> Array:
        return np.cumsum(self.weights[self.training])


def draw_weighted(cumulative_weights: Array, rng: np.random.Generator, count: int) -> Array:
    return np.searchsorted(cumulative_weights, rng.random(count) * cumulative_weights[-1], "right")


def compute_person_means(vectors: Array, person: Array) -> Array:
    """Each person's unit mean vector, in the order of `np.unique(person)`."""
    people, index = np.unique(person, return_inverse=True)
    sums = np.zeros((len(people), vectors.shape[1]), np.float32)
    np.add.at(sums, index, vectors)
    return l2_normalize(sums)


def as_tile(crop: Array, landmarks: Array) -> tuple[Array, Array]:
    """The tile and its landmarks, from a BGR crop and the landmarks in its photo."""
    points = transform_points(landmarks, estimate_alignment(landmarks))
    return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB), points


def tile_to_crop(tile: Array) -> Array:
    return cv2.cvtColor(tile, cv2.COLOR_RGB2BGR)


def is_pack(directory: Path) -> bool:
    return (directory / "labels.npz").is_file()


def get_cache_directory(directory: Path) -> Path:
    digest = hashlib.sha256((directory / "labels.npz").read_bytes()).hexdigest()
    return platformdirs.user_cache_path("edge-face") / digest[:12]


def _decode_sheets(sheets: list[Path], count: int, output: Path) -> None:
    with write_atomically(output) as temporary_path, ThreadPoolExecutor() as executor:
        tiles = np.lib.format.open_memmap(temporary_path, "w+", np.uint8, (count, TILE, TILE, 3))

        def decode_sheet(index: int) -> None:
            sheet = np.asarray(Image.open(sheets[index], formats=SHEET_FORMATS).convert("RGB"))
            side = sheet.shape[1] // SHEET
            grid = sheet.reshape(-1, side, SHEET, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
            for source, target in zip(grid, tiles[index * SHEET**2 :], strict=False):
                cv2.resize(source, (TILE, TILE), target, interpolation=cv2.INTER_CUBIC)

        results = executor.map(decode_sheet, range(len(sheets)))
        list(tqdm(results, "Decoding the pack", len(sheets), disable=None))
        tiles.flush()


def load_pack(directory: Path) -> FaceSet:
    """Open a pack. Its sheets are decoded once, and then memory-mapped from the cache."""
    if not is_pack(directory):
        raise DataError(f"{directory} is not a training pack: it has no labels.npz.")
    labels = dict(np.load(directory / "labels.npz"))
    count, tile_side = len(labels["person"]), TILE
    if not (decoded := directory / "tiles.npy").exists():
        sheets = sorted(directory.glob("sheet_*"))
        if len(sheets) != -(-count // SHEET**2):
            raise DataError(f"{directory} has labels for {count} faces, but {len(sheets)} sheets.")
        tile_side = Image.open(sheets[0], formats=SHEET_FORMATS).width // SHEET
        if not (decoded := get_cache_directory(directory) / "crops.npy").exists():
            _decode_sheets(sheets, count, decoded)
    return FaceSet(
        np.asarray(np.load(decoded, mmap_mode="c")),
        l2_normalize(labels.get("embedding", np.zeros((count, 0)))),
        (labels["landmarks_x2"].astype(np.float32) / 2 + 0.5) * (TILE / tile_side) - 0.5,
        labels["person"].astype(np.int64),
        labels,
    )
