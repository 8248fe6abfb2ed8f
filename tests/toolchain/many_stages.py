"""One process's part in many tiny stages: `many_stages.py PORT...`, with a port for each."""

import os
import sys
from pathlib import Path

import torch

from edge_face.toolchain.checkpoint import Checkpoint
from edge_face.toolchain.training.loop import Stage, train
from edge_face.toolchain.training.task import Task


class TinyTask(Task):
    def __init__(self):
        super().__init__()
        self.network = torch.nn.Linear(32, 32)

    def forward(self, batch):
        return self.network(torch.ones(4, 32)).float().sum()

    def validate(self):
        return {}


for port in sys.argv[1:]:
    os.environ["MASTER_PORT"] = port
    train(TinyTask(), {Path("tiny.pt"): Checkpoint("nns4", 32)}, Stage("tiny", steps=2))
