"""Loads a third-party state dict into the network that `--arch` builds."""

import importlib
import logging
import os
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import ModelError
from ..options import ThirdPartyOptions
from ..tensor_file import FileFormat, Placeholder, detect_format

StateDict = dict[str, Tensor]
MAX_LISTED_KEYS = 20
TORCHSCRIPT_TO_ONNX = "torch.onnx.export(torch.jit.load(path), (x,), 'model.onnx', dynamo=False)"
log = logging.getLogger(__name__)


def _format_keys(keys: Collection[str]) -> str:
    remainder = len(keys) - MAX_LISTED_KEYS
    return ", ".join(list(keys)[:MAX_LISTED_KEYS]) + (f" and {remainder} more" * (remainder > 0))


def _is_module(value: Any) -> bool:
    return isinstance(value, Placeholder) and "training" in value


def _flatten_module(module: Placeholder) -> Iterator[tuple[str, Tensor]]:
    """Yield the state dict of a pickled module or of a TorchScript module."""
    members: dict[Any, Any] = module
    if "_modules" in module:
        members = {**module["_parameters"], **module["_buffers"], **module["_modules"]}
    for name, value in members.items():
        if isinstance(value, Tensor):
            yield name, value
        elif _is_module(value):
            yield from ((f"{name}.{key}", tensor) for key, tensor in _flatten_module(value))


def _find_state_dicts(content: Any, ancestors: tuple[int, ...] = ()) -> dict[str, StateDict]:
    """Return each state dict in `content` by its dotted key, which is "" at the top level."""
    if _is_module(content):
        weights = dict(_flatten_module(content))
        return {"": weights} if weights else {}
    if isinstance(content, list | tuple):
        content = {str(index): value for index, value in enumerate(content)}
    if not isinstance(content, dict) or id(content) in ancestors or "param_groups" in content:
        return {}  # "param_groups" identifies an optimizer's state.
    weights = {str(key): value for key, value in content.items() if isinstance(value, Tensor)}
    has_weights = any(value.ndim and value.is_floating_point() for value in weights.values())
    state_dicts = {"": weights} if has_weights else {}
    for key, value in content.items():
        for subkey, nested in _find_state_dicts(value, (*ancestors, id(content))).items():
            state_dicts[f"{key}.{subkey}".rstrip(".")] = nested
    return state_dicts


def _detect_prefix(weights: StateDict, expected_keys: Collection[str]) -> tuple[str, int]:
    """Return the prefix whose removal matches the most `expected_keys`, and the match count."""
    match_counts = Counter({"": 0})
    for key in weights:
        for start in 0, *(index + 1 for index, character in enumerate(key) if character == "."):
            match_counts[key[:start]] += key[start:] in expected_keys
    return match_counts.most_common(1)[0]


def _select_state_dict(
    state_dicts: dict[str, StateDict], expected: StateDict, path: Path, state_key: str | None
) -> StateDict:
    names = {key: key or "the top level" for key in state_dicts}
    if state_key is None:
        state_key = max(state_dicts, key=lambda key: _detect_prefix(state_dicts[key], expected)[1])
        if others := [name for key, name in names.items() if key != state_key]:
            log.warning(
                "Using the weights in %s, not those in %s. --state-key selects others.",
                names[state_key],
                _format_keys(others),
            )
    elif state_key not in state_dicts:
        raise ModelError(
            f"{path} has no state dict {state_key!r}. It has: {_format_keys(names.values())}."
        )
    return state_dicts[state_key]


def _build_network(arch: str) -> nn.Module:
    module, _, factory = arch.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        network = getattr(importlib.import_module(module), factory)()
    except Exception as error:  # The user's code can raise anything.
        raise ModelError(
            f"Cannot build --arch {arch}: {error!r}. It must be package.module:factory, where "
            "factory takes no arguments."
        ) from error
    if not isinstance(network, nn.Module):
        raise ModelError(f"--arch {arch} returned {type(network).__name__}, not a torch.nn.Module.")
    return network


def _match_keys(
    weights: StateDict, expected: StateDict, path: Path, options: ThirdPartyOptions
) -> StateDict:
    """Return `weights` under the network's keys. A missing or an unused weight is an error."""
    if options.prefix:
        selected = f"{options.prefix.rstrip('.')}."
        discarded = [key for key in weights if not key.startswith(selected)]
        if len(discarded) == len(weights):
            raise ModelError(
                f"No key in {path} starts with {selected!r}. It has: {_format_keys(weights)}."
            )
        if discarded:
            log.warning("Discarded by --prefix: %s.", _format_keys(discarded))
        weights = {key: value for key, value in weights.items() if key.startswith(selected)}
    prefix, _ = _detect_prefix(weights, expected)
    matched = {key: weights[prefix + key] for key in expected if prefix + key in weights}
    # safetensors stores tied weights once, and old checkpoints have no batch counters.
    loaded_ids = {id(expected[key]) for key in matched}
    missing = [
        key
        for key, value in expected.items()
        if id(value) not in loaded_ids and not key.endswith("num_batches_tracked")
    ]
    unused = [
        key
        for key in weights
        if not (key.startswith(prefix) and key.removeprefix(prefix) in matched)
        and not any(
            fnmatchcase(name, pattern)
            for pattern in options.ignore_keys
            for name in (key, key.removeprefix(prefix))
        )
    ]
    mismatched = [
        f"{key} ({tuple(value.shape)} in the file, {tuple(expected[key].shape)} in the network)"
        for key, value in matched.items()
        if torch.atleast_1d(value).shape != torch.atleast_1d(expected[key]).shape
    ]
    problems = [
        f"{description}: {_format_keys(keys)}."
        for description, keys in (
            ("Missing from the file", missing),
            ("Different shapes", mismatched),
            ("Not used by the network", unused),
        )
        if keys
    ]
    if unused and not missing and not mismatched:
        is_outside_prefix = not any(key.startswith(prefix) for key in unused)
        remedy = f"--prefix {prefix}" if is_outside_prefix else "--ignore-keys PATTERN"
        problems.append(f"Correct --arch, or if they only serve training, add {remedy}")
    if problems:
        raise ModelError(f"{path} does not fit {options.arch}. {' '.join(problems)}")
    return matched


def _explain_missing_arch(content: Any, path: Path) -> str:
    remedy = "Give --arch package.module:factory and --input-size HxW"
    if detect_format(path) is FileFormat.TORCHSCRIPT:
        return (
            f"{path} is TorchScript, whose code is never run. {remedy} to use its weights, or "
            f"export it to ONNX: {TORCHSCRIPT_TO_ONNX}."
        )
    if _is_module(content):
        return (
            f"{path} is a pickled module, whose code is never run. {remedy} to use its weights, "
            "or export it with torch.export.save."
        )
    return f"{path} contains only weights. {remedy}."


def load_state_dict(content: Any, path: Path, options: ThirdPartyOptions) -> nn.Module:
    """Build `options.arch` with the weights in `content`, which was read from `path`."""
    state_dicts = _find_state_dicts(content)
    if not state_dicts and detect_format(path) is FileFormat.TORCHSCRIPT:
        raise ModelError(
            f"{path} is frozen or quantized TorchScript, whose code is never run. Export the float "
            f"network to ONNX: {TORCHSCRIPT_TO_ONNX}."
        )
    if not state_dicts:
        raise ModelError(
            f"{path} contains no float weights, and pickled code is never run. Save the network "
            "with torch.save(model.state_dict(), 'weights.pt')."
        )
    if not options.arch or not options.input_size:
        raise ModelError(_explain_missing_arch(content, path))
    network = _build_network(options.arch)
    expected = network.state_dict(keep_vars=True)
    weights = _select_state_dict(state_dicts, expected, path, options.state_key)
    if any(value.is_quantized for value in weights.values()):
        raise ModelError(f"{path} is already quantized. Convert the float checkpoint.")
    network.load_state_dict(_match_keys(weights, expected, path, options), strict=False)
    return network.float().eval()
