"""FaceNet's two large families, less L2 pooling and response normalisation, which int8 lacks."""

from torch import Tensor, nn

from .layers import build_convolution, concatenate_channels
from .nns import build_embedding_head

# Each module's widths: 1x1; reduce, 3x3; reduce, 5x5; pool projection.
# One without a 1x1 halves the map.
_INCEPTION = (
    (64, 96, 128, 16, 32, 32),
    (64, 96, 128, 32, 64, 64),
    (0, 128, 256, 32, 64, 0),
    (256, 96, 192, 32, 64, 128),
    (224, 112, 224, 32, 64, 128),
    (192, 128, 256, 32, 64, 128),
    (160, 144, 288, 32, 64, 128),
    (0, 160, 256, 64, 128, 0),
    (384, 192, 384, 48, 128, 128),
    (384, 192, 384, 48, 128, 128),
)


def _build_halving_pool() -> nn.Module:
    return nn.MaxPool2d(2)


def _build_local_pool() -> nn.Module:
    return nn.MaxPool2d(3, 1, 1)


def build_zeiler_fergus(dimensions: int) -> nn.Sequential:
    """NN1, at 224 pixels, with ReLU in place of maxout."""
    layers: list[nn.Module] = [build_convolution(3, 64, 7, 2), _build_halving_pool()]
    for width, output_width, pooled in (
        (64, 192, True),
        (192, 384, True),
        (384, 256, False),
        (256, 256, False),
        (256, 256, True),
    ):
        layers += [
            build_convolution(width, width, 1),
            build_convolution(width, output_width, 3),
            *([_build_halving_pool()] if pooled else []),
        ]
    return nn.Sequential(
        *layers,
        build_convolution(256, 4096, 7, padded=False),
        build_convolution(4096, 4096, 1),
        *build_embedding_head(4096, 1, dimensions),
    )


class _InceptionModule(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        point, reduce_3x3, width_3x3, reduce_5x5, width_5x5, pooled = widths
        stride = 1 if point else 2
        self.branches = nn.ModuleList(
            [
                nn.Sequential(
                    build_convolution(inputs, reduce_3x3, 1),
                    build_convolution(reduce_3x3, width_3x3, 3, stride),
                ),
                nn.Sequential(
                    build_convolution(inputs, reduce_5x5, 1),
                    build_convolution(reduce_5x5, width_5x5, 5, stride),
                ),
                *(
                    [
                        build_convolution(inputs, point, 1),
                        nn.Sequential(_build_local_pool(), build_convolution(inputs, pooled, 1)),
                    ]
                    if point
                    else [_build_halving_pool()]
                ),
            ]
        )
        self.width = point + width_3x3 + width_5x5 + (pooled or inputs)

    def forward(self, x: Tensor) -> Tensor:
        return concatenate_channels([branch(x) for branch in self.branches])


def build_inception(dimensions: int) -> nn.Sequential:
    """NN2, at 224 pixels, with max pooling throughout."""
    layers: list[nn.Module] = [
        build_convolution(3, 64, 7, 2),
        _build_halving_pool(),
        build_convolution(64, 64, 1),
        build_convolution(64, 192, 3),
        _build_halving_pool(),
    ]
    width = 192
    for widths in _INCEPTION:
        layers.append(module := _InceptionModule(width, widths))
        width = module.width
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), *build_embedding_head(width, 1, dimensions)
    )
