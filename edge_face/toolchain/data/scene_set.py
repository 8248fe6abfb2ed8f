"""Weighted sampling of faces and backgrounds from labelled scenes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ...arrays import Array
from ...errors import DataError
from ...vision.geometry import CROP, estimate_alignment, estimate_yaw, get_scale, transform_points
from .pack import TILE, FaceSet
from .scenes import Scene, SceneKind, get_box_centres, get_box_sizes

MIN_FACE_SIZE_PX = 14
FULL_WEIGHT_SIZE_PX = 44
UNCONFIRMED_WEIGHT = 1.5
"""For a face that the teachers missed or disagreed on. Those are the difficult ones."""
CANDID_FRACTION = 0.45
"""Candid faces are more varied, but only WIDER FACE's boxes include what the teachers miss."""
MAX_BOX_FIT_COUNT = 2000


class _FacePool:
    """The certain faces of some scenes. Profiles weigh more; small faces and crowds, less."""

    def __init__(self, scenes: list[Scene]) -> None:
        self.faces: list[tuple[Scene, int]] = []
        weights: list[float] = []
        for scene in scenes:
            sizes = get_box_sizes(scene.boxes)
            indices = np.flatnonzero(scene.is_certain & (sizes >= MIN_FACE_SIZE_PX))
            self.faces += [(scene, index) for index in indices.tolist()]
            pose = np.interp(estimate_yaw(scene.landmarks[indices]), [0.1, 0.3], [1, 2.5])
            size = np.minimum(sizes[indices] / FULL_WEIGHT_SIZE_PX, 1) ** 2
            crowding = max(1, len(indices) / 8) ** 0.4
            weights += list(np.nan_to_num(pose, nan=UNCONFIRMED_WEIGHT) * size / crowding)
        self._cumulative_weights = np.cumsum(weights)

    def __len__(self) -> int:
        return len(self.faces)

    def draw(self, rng: np.random.Generator) -> tuple[Scene, int]:
        position = rng.random() * self._cumulative_weights[-1]
        return self.faces[self._cumulative_weights.searchsorted(position)]


class SceneSet:
    """Each `draw_*_face` method returns a scene and the index of a face in it."""

    def __init__(self, scenes: Iterable[tuple[SceneKind, Scene]], pack: FaceSet | None) -> None:
        by_kind = defaultdict(list)
        for kind, scene in scenes:
            by_kind[kind].append(scene)
        crowds, candid, portraits, masked = (
            _FacePool(by_kind[kind])
            for kind in (SceneKind.CROWD, SceneKind.CANDID, SceneKind.PORTRAIT, SceneKind.MASKED)
        )
        self._crowds, self._candid = crowds or candid or portraits, candid or crowds or portraits
        self._portraits = portraits or self._candid
        self._masked = masked or self._portraits
        self.held_out = by_kind[SceneKind.HELD_OUT]
        # A crowd is larger than the other photos, and all of its faces are labelled.
        self.backgrounds = (
            by_kind[SceneKind.CROWD] * 3 + by_kind[SceneKind.CANDID] + by_kind[SceneKind.EMPTY]
        )
        if not self._crowds or not self.backgrounds:
            raise DataError("Training needs photos with faces, and crowds or photos without any.")
        self._pack = pack if pack is not None and len(pack.training) else None
        self._box_regression = self._fit_box_regression()

    def _fit_box_regression(self) -> Array:
        """A linear map from a tile's landmarks to its box, since the pack has no boxes."""
        inputs, boxes = [], []
        for scene, index in self._portraits.faces[:: len(self._portraits) // MAX_BOX_FIT_COUNT + 1]:
            if np.isfinite(landmarks := scene.landmarks[index]).all():
                matrix = estimate_alignment(landmarks) * TILE / CROP
                sides = scene.boxes[index, 2:] * get_scale(matrix)
                centre = transform_points(get_box_centres(scene.boxes[index]), matrix)
                inputs.append([*transform_points(landmarks, matrix).flat, 1])
                boxes.append([*centre - sides / 2, *sides])
        return np.linalg.lstsq(np.array(inputs), np.array(boxes), rcond=1e-4)[0]

    def draw_crowd_face(self, rng: np.random.Generator) -> tuple[Scene, int]:
        return (self._candid if rng.random() < CANDID_FRACTION else self._crowds).draw(rng)

    def draw_portrait_face(self, rng: np.random.Generator) -> tuple[Scene, int]:
        return self._portraits.draw(rng)

    def draw_masked_face(self, rng: np.random.Generator) -> tuple[Scene, int]:
        return self._masked.draw(rng)

    def draw_pack_face(self, rng: np.random.Generator) -> tuple[Scene, int]:
        """A tile, trimmed at random so that its edges do not reveal the alignment."""
        if self._pack is None:
            return self.draw_portrait_face(rng)
        (index,) = self._pack.draw(rng, 1)
        landmarks = self._pack.landmarks[index]
        box = np.append(landmarks, 1) @ self._box_regression
        left, top, right, bottom = rng.integers([18, 26, 18, 8]).tolist()
        image = self._pack.tiles[index, top : TILE - bottom, left : TILE - right]
        boxes, points = box[None] - [left, top, 0, 0], landmarks[None] - [left, top]
        return Scene(image, boxes, points, np.ones(1, bool)), 0

    def draw_background(self, rng: np.random.Generator) -> tuple[Scene, Array]:
        """A scene and a point in it."""
        scene = self.backgrounds[rng.integers(len(self.backgrounds))]
        return scene, rng.uniform(0.1, 0.9, 2) * scene.image.shape[1::-1]
