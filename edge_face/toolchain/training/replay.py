"""A ring buffer of recent samples, for training where making a sample costs more than a step."""

import torch
from torch import Tensor


class ReplayBuffer:
    def __init__(self, capacity: int, replay_factor: int) -> None:
        """`replay_factor` earlier samples are added to a batch for each new one."""
        self._capacity, self._replay_factor = capacity, replay_factor
        self._columns: list[Tensor] = []
        self._count = 0

    def extend_batch(self, *batch: Tensor) -> list[Tensor]:
        """Store the rows of each tensor, and return them followed by random stored rows."""
        if not self._columns:
            self._columns = [x.new_empty(self._capacity, *x.shape[1:]) for x in batch]
        new_rows = (self._count + torch.arange(len(batch[0]))) % self._capacity
        self._count += len(new_rows)
        for column, values in zip(self._columns, batch, strict=True):
            column[new_rows] = values
        replay_count = self._replay_factor * len(new_rows)
        old_rows = torch.randint(min(self._count, self._capacity), (replay_count,))
        return [column[torch.cat([new_rows, old_rows])] for column in self._columns]
