"""Our checkpoint file: half-precision weights, their history, and what conversion needs."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import ModelError
from ..files import write_atomically
from .float_model import FloatModel
from .networks import DESIGNS, Design
from .tensor_file import read_tensors

FORMAT = "edge-face checkpoint 1"
STORED_KEYS = {"stages": "legs"}
"""Fields whose key in the file differs from their name."""
CALIBRATED_FIELDS = ("impostors", "quality", "proof")
"""The fields of `ModelInfo` that calibration fills, and `Checkpoint.calibration` keeps."""


@dataclass
class Checkpoint:
    arch: str
    dimensions: int
    weights: dict[str, Tensor] = field(default_factory=dict)
    stages: list[dict[str, Any]] = field(default_factory=list)
    """Each finished stage: its command, the samples it saw, and its curve."""
    calibration: dict[str, Any] = field(default_factory=dict)
    """Statistics of these very weights; training clears them."""
    progress: dict[str, Any] = field(default_factory=dict)
    """An unfinished stage's step, curve and optimizer state."""

    @property
    def design(self) -> Design:
        return DESIGNS[self.arch]

    def build_network(self) -> nn.Module:
        network = self.design.build(self.dimensions)
        if self.weights:
            network.load_state_dict(self.weights)
        return network.eval()

    def build_model(self) -> FloatModel:
        """The network as it is deployed, with any whitening folded into its last layer."""
        network, info = self.build_network(), self.design.info
        info = replace(info, **{key: self.calibration.get(key, {}) for key in CALIBRATED_FIELDS})
        if "whitening" in self.calibration:
            *_, dense, norm = network.children()
            folded = nn.utils.fuse_linear_bn_eval(dense, norm)  # type: ignore[type-var,arg-type]
            for values in folded.parameters():
                values.data = self.calibration["whitening"].float() @ values.data
            network = nn.Sequential(*list(network.children())[:-2], folded).eval()
        return FloatModel(
            network, replace(info, dimensions=self.dimensions * (info.kind == "embedder"))
        )

    def end_stage(self) -> None:
        """Record the stage in progress, and drop its optimizer state."""
        if state := self.progress:
            summary = {
                "minutes": round(state["seconds"] / 60, 1),
                "samples": state["curve"][-1]["samples"],
            }
            self.stages.append({"command": state["command"], **summary, "curve": state["curve"]})
        self.progress = {}

    def save(self, path: Path) -> None:
        weights = {
            name: value.half() if value.is_floating_point() and not self.progress else value
            for name, value in self.weights.items()
        }
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            content = {STORED_KEYS.get(name, name): value for name, value in vars(self).items()}
            torch.save(content | {"weights": weights, "format": FORMAT}, file)


def as_checkpoint(content: Any) -> Checkpoint | None:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return None
    names = [member.name for member in fields(Checkpoint)]
    return Checkpoint(**{name: content[STORED_KEYS.get(name, name)] for name in names})


def load_checkpoint(path: Path) -> Checkpoint:
    checkpoint = as_checkpoint(read_tensors(path))
    if checkpoint is None:
        raise ModelError(f"{path} was not written by `edge-face train`.")
    return checkpoint
