"""DeepID (Sun, Wang and Tang, 2014): one small network for each of 60 patches of a face."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import FACE_WINDOW

FEATURES = 160
DIMENSIONS = 150
"""What PCA cuts the joined features to."""
SIZE = 60
"""The side of the image that the converted ensemble cuts its patches from."""
MAX_CONVERTED_PATCHES = 5


@dataclass(frozen=True)
class Patch:
    shape: tuple[int, int]
    """The network's input: height and width."""
    step: float
    """The crop's pixels to one of the patch's."""
    centre: tuple[float, float] = (0, 0)
    """In the aligned crop. A patch with a `landmark` is centred on that instead."""
    landmark: int | None = None
    grey: bool = False
    skip: bool = True
    """Whether the 160-wide layer reads the third pooling as well as the fourth convolution."""


def _list_wide_patches(scale: float, grey: bool) -> list[Patch]:
    """The whole face, and four wide regions from the brow to the chin."""
    bands = [Patch((31, 39), 1.8 * scale, (56, y), grey=grey) for y in (48, 59, 71, 82)]
    return [Patch((39, 31), 2.3 * scale, (56, 65), grey=grey), *bands]


def _list_landmark_patches(scale: float, grey: bool) -> list[Patch]:
    return [Patch((31, 31), 1.5 * scale, landmark=index, grey=grey) for index in range(5)]


PATCHES = [
    patch
    for grey in (False, True)
    for regions in (_list_wide_patches, _list_landmark_patches)
    for scale in (1, 0.8, 1.2)
    for patch in regions(scale, grey)
]
"""In an order that makes the first 1, 5, 15, 30 and 60 the paper's ensembles."""
WITHOUT_SKIP = replace(PATCHES[0], skip=False)
ENSEMBLES = {"deepid": [*PATCHES, WITHOUT_SKIP], "deepid5": PATCHES[:5], "deepid1": PATCHES[:1]}


def _build_dense(channels: int, shape: tuple[int, int]) -> nn.Module:
    """A convolution over a whole map is a dense layer that needs no reshaping.

    Without the batch norm, which conversion folds away, a quarter of the features die.
    """
    return nn.Sequential(nn.Conv2d(channels, FEATURES, shape, bias=False), nn.BatchNorm2d(FEATURES))


class PatchNetwork(nn.Module):
    """The paper's locally shared weights are plain convolutions here."""

    def __init__(self, patch: Patch) -> None:
        super().__init__()
        self.patch = patch
        layers: list[nn.Module] = []
        for inputs, outputs, kernel in (1 if patch.grey else 3, 20, 4), (20, 40, 3), (40, 60, 3):
            layers += [nn.Conv2d(inputs, outputs, kernel), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
        self.first_three = nn.Sequential(*layers)
        self.fourth = nn.Sequential(nn.Conv2d(60, 80, 2), nn.ReLU(inplace=True))
        height, width = ((side - 15) // 8 for side in patch.shape)
        self.from_fourth = _build_dense(80, (height - 1, width - 1))
        if patch.skip:
            self.from_third = _build_dense(60, (height, width))

    def forward(self, x: Tensor) -> Tensor:
        third = self.first_three(x)
        features = self.from_fourth(self.fourth(third))
        return torch.relu(features + self.from_third(third) if self.patch.skip else features)


class Ensemble(nn.ModuleList):
    """Called on an image, it runs its whole-face colour networks: the part that converts."""

    def __init__(self, patches: list[Patch]) -> None:
        super().__init__(map(PatchNetwork, patches))
        self.patches = patches

    def forward(self, image: Tensor) -> Tensor:
        left, top, side, _ = FACE_WINDOW
        features = []
        for network, patch in zip(self, self.patches[:MAX_CONVERTED_PATCHES], strict=False):
            rows, columns = (
                slice(
                    *(
                        round((middle + end * length * patch.step) * SIZE / side)
                        for end in (-0.5, 0.5)
                    )
                )
                for middle, length in (
                    (patch.centre[1] - top, patch.shape[0]),
                    (patch.centre[0] - left, patch.shape[1]),
                )
            )
            features.append(
                network(F.interpolate(image[..., rows, columns], patch.shape, mode="bilinear"))
            )
        return torch.cat(features, 1).flatten(1)


def build_deepid(patches: list[Patch], dimensions: int) -> nn.Sequential:
    """The last two layers hold the PCA, which is fitted after training."""
    width = FEATURES * min(len(patches), MAX_CONVERTED_PATCHES)
    projection = nn.Linear(width, dimensions, bias=False), nn.BatchNorm1d(dimensions)
    return nn.Sequential(Ensemble(patches), *(layer.requires_grad_(False) for layer in projection))
