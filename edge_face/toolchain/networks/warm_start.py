"""Initializing a wider and deeper NNS variant from a trained smaller one."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import InceptionBlock


def _split_stages(network: nn.Module) -> list[list[nn.Module]]:
    """Each convolution outside a block, with the blocks that follow it. The head is left out."""
    stages: list[list[nn.Module]] = []
    for layer in list(network.children())[:-3]:
        if isinstance(layer, InceptionBlock):
            stages[-1].append(layer)
        else:
            stages.append([layer])
    return stages


def _copy_convolution(source: nn.Module, target: nn.Module, columns: Tensor | None = None) -> None:
    """Copy into the leading output channels, which read only the input `columns` (or leading)."""
    target_state = target.state_dict()
    for name, values in source.state_dict().items():
        if values.ndim == 4:
            inputs = torch.arange(values.shape[1]) if columns is None else columns
            target_state[name][: len(values)] = 0
            target_state[name][: len(values), inputs] = values
        elif values.ndim:
            target_state[name][: len(values)] = values


def _copy_block(source: nn.Module, target: nn.Module) -> None:
    for name in "point", "spatial.0", "spatial.1":
        _copy_convolution(source.get_submodule(name), target.get_submodule(name))
    point_width, target_point_width, spatial_width = (
        len(block.get_parameter(f"{name}.0.weight"))
        for block, name in ((source, "point"), (target, "point"), (source, "spatial.1"))
    )
    columns = torch.cat(
        [torch.arange(point_width), torch.arange(spatial_width) + target_point_width]
    )
    _copy_convolution(source.get_submodule("project"), target.get_submodule("project"), columns)


@torch.no_grad()
def warm_start(source: nn.Module, target: nn.Module) -> None:
    """Give `target` approximately the function of `source`.

    New channels are not read at first, new blocks add nothing, and the dense layer is resampled
    to the larger map. If a stage of `source` is the deeper one, its last blocks are dropped.
    """
    source_stages, target_stages = _split_stages(source), _split_stages(target)
    for (stem, *blocks), (new_stem, *new_blocks) in zip(source_stages, target_stages, strict=True):
        _copy_convolution(stem, new_stem)
        for block, new_block in zip(blocks, new_blocks, strict=False):
            _copy_block(block, new_block)
        for new_block in new_blocks[len(blocks) :]:
            new_block.get_parameter("project.1.weight").zero_()
    maps = []
    for network, stages in (source, source_stages), (target, target_stages):
        weight = list(network.children())[-2].get_parameter("weight")
        channel_count = len(stages[-1][0].get_parameter("0.weight"))
        side = math.isqrt(weight.shape[1] // channel_count)
        maps.append(weight.view(len(weight), channel_count, side, side))
    old_weight, new_weight = maps
    new_weight.zero_()
    resampled = F.interpolate(old_weight, new_weight.shape[2:], mode="bilinear")
    area_ratio = (old_weight.shape[2] / new_weight.shape[2]) ** 2
    new_weight[:, : old_weight.shape[1]] = resampled * area_ratio
    list(target.children())[-1].load_state_dict(list(source.children())[-1].state_dict())
