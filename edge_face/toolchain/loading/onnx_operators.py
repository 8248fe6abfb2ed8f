"""ONNX operators in PyTorch. Inputs are positional arguments, and attributes are keywords."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def _compute_padding(
    x: Tensor, kernel: Any, strides: Any, dilations: Any, pads: Any, auto_pad: str
) -> Any:
    """Return the top, left, bottom and right padding."""
    if not auto_pad.startswith("SAME"):
        return pads
    totals = [
        max((-(-size // stride) - 1) * stride + (k - 1) * dilation + 1 - size, 0)
        for size, k, stride, dilation in zip(x.shape[2:], kernel, strides, dilations, strict=True)
    ]
    smaller, larger = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return smaller + larger if auto_pad == "SAME_UPPER" else larger + smaller


def _apply_padding(
    x: Tensor, kernel: Any, options: dict[str, Any], fill: float = 0
) -> tuple[Tensor, Any]:
    """Apply asymmetric padding. Return the input, and the symmetric padding still to apply."""
    top, left, bottom, right = _compute_padding(
        x,
        kernel,
        options.get("strides", (1, 1)),
        options.get("dilations", (1, 1)),
        options.get("pads", (0, 0, 0, 0)),
        options.get("auto_pad", ""),
    )
    if (top, left) == (bottom, right):
        return x, (top, left)
    return F.pad(x, (left, right, top, bottom), value=fill), (0, 0)


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    x, pads = _apply_padding(x, weight.shape[2:], options)
    strides, dilations = options.get("strides", 1), options.get("dilations", 1)
    return F.conv2d(x, weight, bias, strides, pads, dilations, options.get("group", 1))


def _max_pool(x: Tensor, kernel_shape: Any, ceil_mode: int = 0, **options: Any) -> Tensor:
    x, pads = _apply_padding(x, kernel_shape, options, -torch.inf)
    strides, dilations = options.get("strides", 1), options.get("dilations", 1)
    return F.max_pool2d(x, kernel_shape, strides, pads, dilations, bool(ceil_mode))


def _average_pool(x: Tensor, kernel_shape: Any, ceil_mode: int = 0, **options: Any) -> Tensor:
    def pool(values: Tensor) -> Tensor:
        values, pads = _apply_padding(values, kernel_shape, options)
        return F.avg_pool2d(values, kernel_shape, options.get("strides", 1), pads, bool(ceil_mode))

    padded = any(options.get("pads", ())) or options.get("auto_pad", "").startswith("SAME")
    if padded and not options.get("count_include_pad"):
        return pool(x) / pool(torch.ones(x.shape))
    return pool(x)


def _gemm(a: Tensor, b: Tensor, c: Tensor | None = None, **options: Any) -> Tensor:
    weight = (b if options.get("transB") else b.T) * options.get("alpha", 1.0)
    bias = None if c is None else c.flatten() * options.get("beta", 1.0)
    return F.linear(a.T if options.get("transA") else a, weight, bias)


def _pad(x: Tensor, pads: Any, value: Any = 0, mode: str = "constant") -> Tensor:
    widths = [pads[axis + side] for axis in reversed(range(x.ndim)) for side in (0, x.ndim)]
    if mode == "constant":
        return F.pad(x, widths, value=value or 0)
    return F.pad(x, widths[:4], {"edge": "replicate"}.get(mode, mode))


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    index = [slice(None)] * x.ndim
    for i, axis in enumerate(axes or range(len(starts))):
        index[axis] = slice(starts[i], ends[i], steps[i] if steps else 1)
    return x[tuple(index)]


def _unsqueeze(x: Tensor, axes: Any) -> Tensor:
    rank = x.ndim + len(axes)
    for axis in sorted(axis % rank for axis in axes):
        x = x.unsqueeze(axis)
    return x


def _make_reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Any = None, keepdims: int = 1, **_: Any) -> Tensor:
        return function(x, dim=axes, keepdim=bool(keepdims))

    return reduce


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "AveragePool": _average_pool,
    "BatchNormalization": lambda x, scale, bias, mean, variance, epsilon=1e-5, **_: F.batch_norm(
        x, mean, variance, scale, bias, eps=epsilon
    ),
    "Clip": lambda x, min=None, max=None: (
        F.relu6(x) if (min, max) == (0, 6) else torch.clamp(x, min, max)
    ),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "Div": torch.div,
    "Dropout": lambda x, *_, **__: x,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Flatten": lambda x, axis=1: x.reshape(x.shape[:axis].numel(), -1),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (x * alpha + beta).clamp(0, 1),
    "HardSwish": F.hardswish,
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=0.01: torch.relu(x) - torch.relu(-x) * alpha,
    "LpNormalization": lambda x, axis=-1, p=2: F.normalize(x, p, axis),
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "Pad": _pad,
    "Pow": torch.pow,
    "PRelu": lambda x, slope: F.prelu(x, slope.flatten()),
    "ReduceL2": _make_reduction(torch.linalg.vector_norm),
    "ReduceMean": _make_reduction(torch.mean),
    "ReduceSum": _make_reduction(torch.sum),
    "Relu": torch.relu,
    "Reshape": lambda x, shape, **_: x.reshape([n or x.shape[i] for i, n in enumerate(shape)]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Split": lambda x, split, axis=0: x.split(split, axis),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze(axes) if axes else x.squeeze(),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}
# PyTorch requires Python numbers for all inputs of these operators except the first.
STATIC_ARGUMENT_OPERATORS = {"Clip", "Expand", "Pad", "Reshape", "Slice", "Split", "Squeeze"}
STATIC_ARGUMENT_OPERATORS |= {"ReduceL2", "ReduceMean", "ReduceSum", "Unsqueeze"}
