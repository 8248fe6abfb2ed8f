"""The networks, in PyTorch, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import nn

from ...vision.metadata import ModelInfo
from . import deepid
from .detector import DETECTOR, REFINER, Detector, build_refiner
from .large import build_inception, build_zeiler_fergus
from .layers import FACE_WINDOW
from .liveness import LIVENESS, build_liveness_network
from .nns import VARIANTS, build_nns


@dataclass(frozen=True)
class Design:
    """How to build a network (from the embedding's size), and its input."""

    build: Callable[[int], nn.Module]
    info: ModelInfo
    dimensions: int = 256

    @property
    def size(self) -> int:
        return self.info.size[0]


def _design_embedder(
    name: str, size: int, build: Callable[[int], nn.Module], dimensions: int = 256
) -> Design:
    return Design(build, ModelInfo("embedder", name, (size, size), FACE_WINDOW), dimensions)


DESIGNS = {
    design.info.name: design
    for design in (
        *(
            _design_embedder(name, variant.size, partial(build_nns, variant))
            for name, variant in VARIANTS.items()
        ),
        _design_embedder("nn1", 224, build_zeiler_fergus),
        _design_embedder("nn2", 224, build_inception),
        *(
            _design_embedder(
                name, deepid.SIZE, partial(deepid.build_deepid, patches), deepid.DIMENSIONS
            )
            for name, patches in deepid.ENSEMBLES.items()
        ),
        Design(lambda _: build_liveness_network(), LIVENESS),
        Design(lambda _: Detector(), DETECTOR),
        Design(lambda _: build_refiner(), REFINER),
    )
}
