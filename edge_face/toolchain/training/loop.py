"""The training loop: seeded, resumable, on the CPU or CUDA, alone or under `torchrun`."""

import math
import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from ...arrays import Array
from ..checkpoint import Checkpoint
from ..inference import select_device
from .step import EAGER_STEP_COUNT, TrainingStep
from .task import Batch, Task

SAVE_SECONDS = 240
WARMUP_STEPS, WARMUP_FRACTION = 200, 0.05
"""The learning rate reaches its peak at whichever comes first."""
MAX_STEPS = 2**40


@dataclass(frozen=True)
class Stage:
    """One run. The learning rate warms up, then falls to zero over `steps`, or else `minutes`."""

    command: str
    steps: int | None = None
    minutes: float = 30
    batch_size: int = 256
    learning_rate: float = 0.02
    seed: int = 0
    save_seconds: float = SAVE_SECONDS
    worker_count: int = 0
    """Processes that run `Task.load_batch`; with 0 it runs in this one."""
    deadline: float = math.inf
    """A Unix time. It shortens `minutes`, so that the schedule completes by then."""


class _Batches(Dataset[dict[str, Array]]):
    """Each step's batch, which depends only on the seed and the step number."""

    def __init__(self, task: Task, batch_size: int, seed: list[int]) -> None:
        self._task, self._batch_size, self._seed = task, batch_size, seed

    def __getitem__(self, step: int) -> dict[str, Array]:
        return self._task.load_batch(np.random.default_rng([*self._seed, step]), self._batch_size)


class _Trainer:
    def __init__(self, task: Task, checkpoints: dict[Path, Checkpoint], stage: Stage) -> None:
        self.task, self.checkpoints, self.stage = task, checkpoints, stage
        self.device, precision = select_device()
        task.to(self.device)
        for network in task.get_networks():
            network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.rank = int(os.environ.get("RANK", "0"))
        self.process_count = int(os.environ.get("WORLD_SIZE", "1"))
        model: nn.Module = task
        if self.process_count > 1:
            distributed.init_process_group()
            model = nn.parallel.DistributedDataParallel(task, broadcast_buffers=False)
        self.run_step = TrainingStep(task, model, self.device, precision)
        first = next(iter(checkpoints.values()))
        self.step, self.seconds = first.progress.get("step", 0), first.progress.get("seconds", 0.0)
        if first.progress:
            task.load_state_dict(first.progress["task"], strict=False)
            self.run_step.load_state(first.progress["optimizers"])
        self.seed = [stage.seed, len(first.stages), self.rank]
        self.losses: deque[Tensor] = deque(maxlen=100)

    def create_rng(self) -> np.random.Generator:
        """A generator for this step, independent of the one that loads its batch."""
        return np.random.default_rng([*self.seed, self.step, 1])

    def save(self, is_finished: bool) -> None:
        point: dict[str, Any] = {"samples": self.step * self.stage.batch_size * self.process_count}
        if self.losses:
            point["loss"] = torch.stack(list(self.losses)).mean().item()
        resume_state = {
            "optimizers": [optimizer.state_dict() for optimizer in self.run_step.optimizers],
            "task": {name: value.data for name, value in self.task.named_parameters(recurse=False)},
        }
        for (path, checkpoint), network, scores in zip(
            self.checkpoints.items(),
            self.task.get_networks(),
            self.task.eval().validate_networks(),
            strict=True,
        ):
            curve = [*checkpoint.progress.get("curve", []), point | scores]
            summary = ", ".join(f"{name} {value:.4g}" for name, value in curve[-1].items())
            tqdm.write(f"{checkpoint.arch}: {summary}")
            checkpoint.weights = {name: value.cpu() for name, value in network.state_dict().items()}
            checkpoint.calibration = {}
            checkpoint.progress = {
                "step": self.step,
                "seconds": self.seconds,
                "curve": curve,
                "command": self.stage.command,
                **resume_state,
            }
            resume_state = {}  # The first checkpoint holds it for all.
            if is_finished:
                checkpoint.end_stage()
            checkpoint.save(path)

    def open_batches(self) -> Iterator[Batch]:
        """Refresh the task's data, and fork workers that see the result."""
        with self.run_step.autocast():
            self.task.eval().refresh(self.create_rng())
        self.task.train()
        loader: DataLoader[Any] = DataLoader(
            _Batches(self.task, self.stage.batch_size, self.seed),
            batch_size=None,
            sampler=range(self.step, MAX_STEPS),
            num_workers=self.stage.worker_count,
            multiprocessing_context="fork" if self.stage.worker_count else None,
        )
        return iter(loader)

    def get_progress(self) -> float:
        """The fraction of the schedule that is done, as process 0 sees it."""
        stage = self.stage
        total_seconds = min(stage.minutes * 60, self.seconds + stage.deadline - time.time())
        progress = (
            self.step / stage.steps if stage.steps else self.seconds / max(total_seconds, 1e-9)
        )
        if self.process_count > 1:
            shared = torch.tensor(progress, device=self.device)
            distributed.broadcast(shared, 0)
            return shared.item()
        return float(progress)

    def run(self) -> None:
        batches, saved_seconds, first_step = self.open_batches(), self.seconds, self.step
        bar_format = "{l_bar}{bar}| {remaining}"
        with tqdm(total=1000, disable=bool(self.rank) or None, bar_format=bar_format) as bar:
            while (progress := self.get_progress()) < 1:
                started = time.monotonic()
                if self.seconds - saved_seconds >= self.stage.save_seconds:
                    saved_seconds = self.seconds
                    if self.rank == 0:
                        self.save(is_finished=False)
                    del batches
                    batches = self.open_batches()
                bar.update(int(progress * 1000) - bar.n)
                warmup = min(1, max((self.step + 1) / WARMUP_STEPS, progress / WARMUP_FRACTION))
                batch = next(batches)
                if self.device.type == "cpu" or self.step == first_step:
                    torch.manual_seed(int(self.create_rng().integers(2**62)))
                rate = self.stage.learning_rate * warmup * (1 - progress)
                self.losses.append(self.run_step(batch, rate))
                self.step += 1
                # Compilation must not use up the schedule.
                if self.device.type == "cpu" or self.step > first_step + EAGER_STEP_COUNT + 1:
                    self.seconds += time.monotonic() - started
        del batches
        if self.rank == 0:
            self.task.eval().finish()
            self.save(is_finished=True)


def train(task: Task, checkpoints: dict[Path, Checkpoint], stage: Stage) -> None:
    """Run a stage, or the rest of an interrupted one, and write each checkpoint to its path."""
    torch.backends.cudnn.benchmark = True
    # The DDP wrapper must be freed before its group. Otherwise it joins Gloo's threads while it
    # holds the GIL, which one of them may be waiting for.
    _Trainer(task, checkpoints, stage).run()
    if distributed.is_initialized():
        distributed.destroy_process_group()
