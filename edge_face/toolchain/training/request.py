"""The options of `edge-face train`, and the checkpoints that they start from."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ...errors import DataError, ModelError
from ..checkpoint import Checkpoint, load_checkpoint
from ..networks import DESIGNS
from ..networks.nns import VARIANTS
from ..networks.warm_start import warm_start
from ..options import ThirdPartyOptions
from .losses import LossWeights

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingRequest:
    archs: tuple[str, ...]
    data: tuple[Path, ...]
    starts: tuple[Path, ...]
    output: Path | None
    batch_size: int
    dimensions: int | None
    teacher: str | None
    third_party: ThirdPartyOptions
    exclude: Path | None
    augmentation: float
    mining: str
    loss_weights: LossWeights
    scenes: Path | None
    detector: Path | None

    def require(self, *names: str) -> None:
        if missing := [f"--{name}" for name in names if not getattr(self, name)]:
            raise DataError(f"Training {self.archs[0]} needs {' and '.join(missing)}.")

    def get_output_path(self, arch: str) -> Path:
        if self.output and len(self.archs) == 1:
            return self.output
        return (self.output or Path("runs")) / f"{arch}.pt"


def _start_from(source: Checkpoint, arch: str) -> Checkpoint:
    source.end_stage()
    if source.arch == arch:
        return source
    variants = list(VARIANTS)
    if not (arch in variants and source.arch in variants[variants.index(arch) :]):
        raise ModelError(
            f"The checkpoint holds {source.arch}, not {arch}. Only a larger NNS variant can be "
            "warm-started from a smaller one."
        )
    checkpoint = Checkpoint(arch, source.dimensions, stages=source.stages)
    network = checkpoint.build_network()
    warm_start(source.build_network(), network)
    checkpoint.weights = network.state_dict()
    return checkpoint


def open_checkpoints(request: TrainingRequest) -> dict[Path, Checkpoint]:
    """For each output path: its interrupted run, or else the start of a new stage."""
    if len(request.archs) > 1 and not set(request.archs) <= set(VARIANTS):
        raise ModelError(f"Only {', '.join(VARIANTS)} can be trained together.")
    if len(request.starts) not in (0, len(request.archs)):
        raise ModelError("Give one --from for each network, in the same order.")
    checkpoints = {}
    for index, arch in enumerate(request.archs):
        path = request.get_output_path(arch)
        saved = load_checkpoint(path) if path.exists() else None
        if saved and saved.progress and saved.arch == arch:
            log.info("Resuming %s at step %d.", path, saved.progress["step"])
            checkpoints[path] = saved
        elif start := (request.starts[index] if request.starts else saved and path):
            log.info("Starting a new stage from %s.", start)
            checkpoints[path] = _start_from(load_checkpoint(start), arch)
        else:
            checkpoints[path] = Checkpoint(arch, request.dimensions or DESIGNS[arch].dimensions)
    return checkpoints
