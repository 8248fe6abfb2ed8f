"""Loads any supported model file as a `FloatModel`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...errors import ModelError
from ...vision.geometry import CROP
from ...vision.metadata import ModelInfo
from ..checkpoint import Checkpoint, as_checkpoint
from ..float_model import FloatModel
from ..options import ThirdPartyOptions
from ..tensor_file import FileFormat, detect_format, read_tensors, summarize_error
from .download import SCHEME, download_model
from .exported_program import load_exported_program
from .state_dict import load_state_dict

EMBEDDING_SIZES = range(32, 2049)
IMAGENET_CLASS_COUNTS = (1000, 1001)
CHANNEL_COUNTS = (3, 1)
RGB_LUMA_WEIGHTS = (0.299, 0.587, 0.114)
"""ITU-R BT.601, which OpenCV and Pillow use for grayscale."""


class _Adapter(nn.Module):
    """Gives any network one interface: NCHW input with three channels, and one output tensor."""

    def __init__(self, network: nn.Module, is_channels_last: bool, needs_contiguous: bool) -> None:
        super().__init__()
        self.network, self.is_channels_last, self.training = network, is_channels_last, False
        self.needs_contiguous = needs_contiguous  # PyTorch's `view` fails on a permuted tensor.

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1) if self.is_channels_last else x
        if self.needs_contiguous:  # `contiguous()` leaves a one-channel tensor's strides permuted.
            x = x.clone(memory_format=torch.contiguous_format)
        output = self.network(x)
        while not isinstance(output, Tensor):
            output = next(iter(output.values() if isinstance(output, dict) else output))
        return output


def _prepend_grayscale(network: nn.Module, options: ThirdPartyOptions) -> nn.Module:
    """The luma weights sum to 1, so they commute with one mean and one standard deviation."""
    if len(set(options.mean)) > 1 or len(set(options.std)) > 1:
        raise ModelError("This network has one input channel. Give one --mean and one --std.")
    weights = RGB_LUMA_WEIGHTS if options.colour == "rgb" else RGB_LUMA_WEIGHTS[::-1]
    grayscale = nn.Conv2d(3, 1, 1, bias=False)
    grayscale.weight.data = torch.tensor(weights).reshape(1, 3, 1, 1)
    return nn.Sequential(grayscale.eval(), network)


@torch.no_grad()
def _probe_channel_count(network: nn.Module, size: tuple[int, int]) -> int:
    """Return the input channel count, which a state dict does not store. The default is 3."""
    first_convolution = next((m for m in network.modules() if isinstance(m, nn.Conv2d)), None)
    for channel_count in *CHANNEL_COUNTS, getattr(first_convolution, "in_channels", 3):
        try:
            network(torch.zeros(1, channel_count, *size))
        except Exception:  # The user's code can raise anything.
            continue
        return channel_count
    # No count works, so the size is wrong too. `_measure_embedding_size` reports that.
    return 1 if getattr(first_convolution, "in_channels", 3) == 1 else 3


def _measure_embedding_size(model: FloatModel, path: Path) -> int:
    """Run the network once, and raise `ModelError` unless its output is an embedding."""
    height, width = model.info.size
    try:
        output = model(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))[0]
    except Exception as error:  # The user's code can raise anything.
        raise ModelError(
            f"{path} cannot run on a {height}x{width} image. Check --input-size. PyTorch reports: "
            f"{summarize_error(error)}"
        ) from error
    if output.size != max(output.shape, default=1):
        raise ModelError(
            f"{path} is not a face embedder: its output has shape {output.shape}, not one axis."
        )
    if not np.isfinite(output).all():
        raise ModelError(f"{path} outputs NaN or infinity. Its training probably diverged.")
    probabilities = output if output.min() >= 0 else np.exp(output.astype(float).clip(max=1))
    if (
        abs(probabilities.sum() - 1) < 1e-3
        or output.size not in EMBEDDING_SIZES
        or output.size in IMAGENET_CLASS_COUNTS
    ):
        raise ModelError(
            f"{path} looks like a classifier with {output.size} classes, not a face embedder. "
            "Export it without its last layer."
        )
    return int(output.size)


def _wrap_network(
    network: nn.Module, shape: list[int], path: Path, options: ThirdPartyOptions, is_onnx: bool
) -> FloatModel:
    is_channels_last = shape[1] not in CHANNEL_COUNTS and shape[3] in CHANNEL_COUNTS
    channel_count, height, width = (shape[3], *shape[1:3]) if is_channels_last else shape[1:]
    if channel_count not in CHANNEL_COUNTS:
        raise ModelError(
            f"{path} takes an input of shape {shape}. Only colour (3 channels) and grayscale "
            "(1 channel) are supported."
        )
    network = _Adapter(network, is_channels_last, needs_contiguous=not is_onnx)
    if channel_count == 1:
        network = _prepend_grayscale(network, options)
        network.training = False  # An exported program does not implement `eval()`.
    if not height * width:
        height, width = options.input_size or (CROP, CROP)
    # A narrow input, such as 112x96, is the centre of the square crop.
    window_width = min(CROP, round(CROP * width / height))
    window = options.window or ((CROP - window_width) // 2, 0, window_width, CROP)
    mean, std = ((values * 3)[:3] for values in (options.mean, options.std))
    info = ModelInfo("embedder", path.stem, (height, width), window, options.colour, mean, std)
    model = FloatModel(network, info)
    model.info = replace(info, dimensions=_measure_embedding_size(model, path))
    return model


def load_source(
    source: str, options: ThirdPartyOptions | None = None
) -> tuple[FloatModel, Checkpoint | None]:
    """Return the model, and its checkpoint if `edge-face train` wrote the file."""
    path = download_model(source) if source.startswith(SCHEME) else Path(source).expanduser()
    options = options or ThirdPartyOptions()
    if not path.is_file():
        raise ModelError(f"There is no model at {path}.")
    file_format = detect_format(path)
    if file_format is FileFormat.ONNX:
        from .onnx_graph import load_onnx

        network, shape = load_onnx(path, options.input_size)
    elif file_format is FileFormat.EXPORTED_PROGRAM:
        network, shape = load_exported_program(path)
    else:
        content = read_tensors(path)
        if checkpoint := as_checkpoint(content):
            return checkpoint.build_model(), checkpoint
        network = load_state_dict(content, path, options)
        assert options.input_size
        shape = [1, _probe_channel_count(network, options.input_size), *options.input_size]
    return _wrap_network(network, shape, path, options, file_format is FileFormat.ONNX), None
