"""The NNS variants: one builder and four sizes, in FaceNet's small Inception style."""

from dataclasses import dataclass

from torch import nn

from .layers import InceptionBlock, build_convolution


@dataclass(frozen=True)
class Variant:
    size: int
    stem: int
    widths: tuple[int, int, int]
    depths: tuple[int, int, int]
    neck: int


VARIANTS = {
    "nns1": Variant(96, 32, (64, 160, 288), (2, 6, 6), 192),
    "nns2": Variant(80, 16, (32, 96, 192), (1, 5, 7), 128),
    "nns3": Variant(64, 16, (32, 80, 160), (1, 4, 4), 128),
    "nns4": Variant(48, 16, (32, 64, 144), (1, 3, 4), 128),
}


def build_embedding_head(width: int, side: int, dimensions: int) -> list[nn.Module]:
    """A dense layer over the whole map, so that each position on the face has its own weights."""
    return [
        nn.Flatten(),
        nn.Linear(width * side * side, dimensions, bias=False),
        nn.BatchNorm1d(dimensions),
    ]


def build_nns(variant: Variant, dimensions: int) -> nn.Sequential:
    layers: list[nn.Module] = [build_convolution(3, variant.stem, 3, 2)]
    width = variant.stem
    for stage_width, depth in zip(variant.widths, variant.depths, strict=True):
        layers.append(build_convolution(width, stage_width, 3, 2))
        width = stage_width
        layers += [InceptionBlock(width) for _ in range(depth)]
    layers.append(build_convolution(width, variant.neck, 1))
    return nn.Sequential(
        *layers, *build_embedding_head(variant.neck, variant.size // 16, dimensions)
    )
