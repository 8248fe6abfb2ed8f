"""Running an int8 TFLite model on a BGR image."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..errors import ModelError
from ..files import suppress_output
from .model_file import ModelFile

MAX_CACHED_PIXELS = 3_000_000
"""The total input size of a model's idle interpreters. Their memory is proportional to it."""
MAX_CACHED_INTERPRETERS = 32
"""Enough for eight cameras that each use several input shapes."""

_banner_printed = threading.Event()
_banner_lock = threading.Lock()


def import_interpreter_module() -> ModuleType:
    for package in "ai_edge_litert", "tflite_runtime":
        try:
            return import_module(f"{package}.interpreter")
        except ModuleNotFoundError:
            continue
    raise ModelError(
        "No TFLite runtime is installed. Run: pip install ai-edge-litert "
        "(on 32-bit ARM: linux32 pip install tflite-runtime 'numpy<2')."
    )


@contextmanager
def _suppress_banner() -> Iterator[None]:
    """TFLite's first interpreter prints a line from C++, and no option disables it."""
    with _banner_lock:
        with nullcontext() if _banner_printed.is_set() else suppress_output(2):
            yield
        _banner_printed.set()


class TfliteModel:
    """A thread-safe model. Each concurrent call runs on an interpreter of its own."""

    def __init__(self, file: ModelFile, threads: int = 1, delegate: Any = None) -> None:
        self.file, self.info, self.is_delegated = file, file.info, delegate is not None
        self._threads, self._delegates = threads, [delegate] if delegate else None
        max_concurrency = 1 if self.is_delegated else (os.cpu_count() or 1) // threads
        self._semaphore = threading.Semaphore(max(1, max_concurrency))
        self._cache_lock = threading.Lock()
        # Idle interpreters with their input shapes, least recently used first.
        self._cache: list[tuple[tuple[int, ...], Any]] = []
        with self._acquire_interpreter(tuple(self.info.size)) as interpreter:
            (input_details,) = interpreter.get_input_details()
            self._outputs = [
                (details["index"], *details["quantization"])
                for details in interpreter.get_output_details()
            ]
        self._input_index = input_details["index"]
        scale, zero_point = input_details["quantization"]
        normalized = (np.arange(256)[:, None] - np.array(self.info.mean)) / self.info.std
        levels = normalized / scale + zero_point
        table = np.clip(np.round(levels), -128, 127).astype(np.int8)
        self._lookup_table = np.ascontiguousarray(table[None])
        # The usual quantization only subtracts 128 from each byte, which needs no table.
        self._is_offset_only = np.abs(levels - np.arange(-128, 128)[:, None]).max() <= 1.01

    def serialize_calls(self) -> None:
        """Make concurrent calls take turns on one interpreter, to save memory. Call before use."""
        self._semaphore = threading.Semaphore()

    def _create_interpreter(self, shape: tuple[int, ...]) -> Any:
        try:
            with _suppress_banner():
                interpreter = import_interpreter_module().Interpreter(
                    model_content=self.file.content,
                    num_threads=self._threads,
                    experimental_delegates=self._delegates,
                )
                if shape != tuple(self.info.size):
                    index = interpreter.get_input_details()[0]["index"]
                    interpreter.resize_tensor_input(index, [1, *shape, 3])
                interpreter.allocate_tensors()
        except (ValueError, RuntimeError, SystemError) as error:
            raise ModelError(
                f"TFLite cannot run {self.file.path}: {error}. Run `edge-face doctor`."
            ) from error
        return interpreter

    @contextmanager
    def _acquire_interpreter(self, shape: tuple[int, ...]) -> Iterator[Any]:
        with self._semaphore:
            with self._cache_lock:
                entry = next((entry for entry in reversed(self._cache) if entry[0] == shape), None)
                if entry:
                    self._cache.remove(entry)
                else:
                    self._evict_interpreters(math.prod(shape))
            entry = entry or (shape, self._create_interpreter(shape))
            yield entry[1]
            with self._cache_lock:
                self._cache.append(entry)

    def _evict_interpreters(self, new_pixel_count: int) -> None:
        while self._cache and (
            len(self._cache) >= MAX_CACHED_INTERPRETERS
            or new_pixel_count + sum(math.prod(shape) for shape, _ in self._cache)
            > MAX_CACHED_PIXELS
        ):
            del self._cache[0]

    def quantize_input(self, image: Array) -> Array:
        """Convert a BGR image to the model's input tensor."""
        if self.info.colour == "rgb":
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        if self._is_offset_only:
            return (image ^ 128).view(np.int8)[None]
        return cv2.LUT(image, self._lookup_table)[None]

    def __call__(self, image: Array) -> list[Array]:
        tensor = self.quantize_input(image)
        with self._acquire_interpreter(image.shape[:2]) as interpreter:
            interpreter.set_tensor(self._input_index, tensor)
            interpreter.invoke()
            return [
                np.subtract(interpreter.get_tensor(index)[0], zero_point, dtype=np.float32) * scale
                for index, scale, zero_point in self._outputs
            ]
