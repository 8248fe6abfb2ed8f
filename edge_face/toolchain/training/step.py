"""One optimization step, replayed from a CUDA graph where the task allows it."""

from typing import Any

import torch
from torch import Tensor, nn

from .muon import Muon
from .task import Batch, Task

ADAM_RATE_FRACTION = 0.1
EAGER_STEP_COUNT = 3
"""Steps before the capture, in which kernels are compiled and optimizer state is allocated."""


def _is_matrix(weight: Tensor) -> bool:
    return weight.requires_grad and weight.ndim > 1 and len(weight) >= 16 and weight.shape[1] > 1


class TrainingStep:
    """Muon updates the networks' weight matrices, and AdamW all other parameters."""

    def __init__(
        self, task: Task, model: nn.Module, device: torch.device, precision: torch.dtype
    ) -> None:
        """`model` is `task`, or its wrapper for distributed training."""
        self._model, self._device, self._precision = model, device, precision
        self._is_cuda = device.type == "cuda"
        self._should_capture = self._is_cuda and task.is_capturable and model is task
        weights = [weight for network in task.get_networks() for weight in network.parameters()]
        matrices = {id(weight): weight for weight in weights if _is_matrix(weight)}
        others = [w for w in task.parameters() if w.requires_grad and id(w) not in matrices]
        rates = torch.zeros((), device=device), torch.zeros((), device=device)
        self.optimizers: list[torch.optim.Optimizer] = [
            Muon(matrices.values(), rates[0], precision),
            torch.optim.AdamW(
                others, rates[1], weight_decay=0.01, fused=True, capturable=self._is_cuda
            ),
        ]
        self._rates, self._step_count = rates, 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._stream = torch.cuda.Stream() if self._should_capture else None
        self._static_batch: Batch = {}
        self._loss = torch.zeros((), device=device)

    def load_state(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state, rate in zip(self.optimizers, states, self._rates, strict=True):
            optimizer.load_state_dict(state)
            for group in optimizer.param_groups:
                group["lr"] = rate

    def autocast(self) -> torch.autocast:
        is_enabled = self._precision == torch.bfloat16
        return torch.autocast(self._device.type, torch.bfloat16, is_enabled, cache_enabled=False)

    def _run(self, batch: Batch) -> None:
        with self.autocast():
            loss = self._model(batch)
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        self._loss.copy_(loss.detach())

    def _run_with_capture(self, batch: Batch) -> None:
        assert self._stream is not None
        torch.cuda.synchronize()  # Keeps the schedule's clock within one step of the GPU.
        if not self._static_batch:
            self._static_batch = {name: value.to(self._device) for name, value in batch.items()}
        for name, value in batch.items():
            self._static_batch[name].copy_(value)
        if self._step_count < EAGER_STEP_COUNT:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._run(self._static_batch)
            torch.cuda.synchronize()
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._run(self._static_batch)
        self._graph.replay()

    def __call__(self, batch: Batch, learning_rate: float) -> Tensor:
        """Run a step. Its loss is a tensor, so that the next batch can load while the GPU works."""
        self._rates[0].fill_(learning_rate)
        self._rates[1].fill_(learning_rate * ADAM_RATE_FRACTION)
        if self._should_capture:
            self._run_with_capture(batch)
        else:
            self._run({name: value.to(self._device) for name, value in batch.items()})
        self._step_count += 1
        return self._loss.clone()
