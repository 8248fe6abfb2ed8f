"""`edge-face train`."""

import ctypes
import math
import os
import shlex
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
import cv2
import torch

from ...errors import ModelError
from ..checkpoint import load_checkpoint
from ..networks import DESIGNS
from ..options import PATH, FloatRange, third_party_options
from .builders import BUILDERS
from .curves import plot_curves
from .embedding import EmbeddingTask
from .loop import SAVE_SECONDS, Stage, train
from .losses import LossWeights
from .request import TrainingRequest, open_checkpoints
from .task import Task
from .whitening import fit_whitening

WEIGHT: dict[str, Any] = {"type": FloatRange(0, 100), "default": 0, "metavar": "WEIGHT"}


def _retain_freed_memory() -> None:
    """glibc returns each step's large buffers to the kernel, which costs a fifth of the time."""
    if sys.platform == "linux":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def _convert(path: Path, task: Task, request: TrainingRequest) -> None:
    from ..convert.command import convert_model

    checkpoint = load_checkpoint(path)
    if isinstance(task, EmbeddingTask):
        fit_whitening(checkpoint, task.bank)
        checkpoint.save(path)
    try:
        convert_model(str(path), calibration=request.scenes or request.data[0], remember=True)
    except ModelError as error:
        click.echo(f"The checkpoint {path} is saved, but was not converted. {error}", err=True)


@click.command("train", context_settings={"show_default": True})
@click.argument("archs", nargs=-1, required=True, type=click.Choice(list(DESIGNS)))
@click.option("--data", type=PATH, multiple=True, help="A pack, or photos as DIR/<person>/.")
@click.option("--from", "starts", type=PATH, multiple=True, help="A checkpoint to start from.")
@click.option("-o", "--output", type=PATH, help="Default: runs/ARCH.pt. For several, a directory.")
@click.option("--minutes", type=FloatRange(0.001, 1e6), default=30, help="The stage's length.")
@click.option("--steps", type=click.IntRange(1), help="Its length in steps, which is repeatable.")
@click.option("--deadline", type=float, default=math.inf, help="A Unix time to finish by.")
@click.option("--batch", "batch_size", type=click.IntRange(4, 65536), default=256)
@click.option("--rate", "learning_rate", type=FloatRange(0, 1), default=0.02, help="Muon's peak.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
@click.option("--threads", type=click.IntRange(1, 256), default=1)
@click.option("--workers", "worker_count", type=click.IntRange(0), default=0, help="Data loaders.")
@click.option("--save-seconds", type=FloatRange(0, 1e6), default=SAVE_SECONDS)
@click.option("--no-convert", is_flag=True, help="Do not calibrate and convert at the end.")
@click.option("--dimensions", type=click.IntRange(32, 512), help="Default: 256; for DeepID, 150.")
@click.option("--teacher", metavar="MODEL", help="Labels the data. For liveness, a directory.")
@click.option("--exclude", type=PATH, help="Teacher embeddings of test faces to leave out (.npz).")
@click.option("--augmentation", type=FloatRange(0, 3), default=1, help="Scales its frequency.")
@click.option("--triplet", **WEIGHT, help="FaceNet's triplet loss.")
@click.option("--contrast", **WEIGHT, help="A smooth triplet loss, over all negatives.")
@click.option("--softmax", **WEIGHT, help="A softmax over identities.")
@click.option("--distil", **WEIGHT, help="Distillation, beside those.")
@click.option("--distil-person", **WEIGHT, help="Distillation towards each person's mean.")
@click.option("--rehearse", **WEIGHT, help="Plain distillation, on half of each batch.")
@click.option("--mining", type=click.Choice(["online", "offline"]), default="online")
@click.option("--scenes", type=PATH, help="Written by `edge-face label scenes`.")
@click.option("--detector", type=PATH, help="The checkpoint whose false boxes the refiner learns.")
@third_party_options
@click.pass_context
def command(context: click.Context, /, threads: int, no_convert: bool, **options: Any) -> None:
    """Train a network, or several NNS variants together. Repeat the command to resume it."""

    def select_options(target: Any) -> dict[str, Any]:
        return {
            field.name: options[field.name] for field in fields(target) if field.name in options
        }

    options["loss_weights"] = LossWeights(**select_options(LossWeights))
    options["command"] = shlex.join(["edge-face", "train", *context.meta.get("argv", sys.argv[1:])])
    request, stage = (
        TrainingRequest(**select_options(TrainingRequest)),
        Stage(**select_options(Stage)),
    )
    _retain_freed_memory()
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    torch.manual_seed(stage.seed)
    checkpoints = open_checkpoints(request)
    task = BUILDERS[DESIGNS[request.archs[0]].info.kind](request, list(checkpoints.values()))
    train(task, checkpoints, stage)
    if os.environ.get("RANK", "0") == "0":
        for path, checkpoint in checkpoints.items():
            plot_curves(checkpoint, path.with_suffix(".png"))
            if not no_convert:
                _convert(path, task, request)
