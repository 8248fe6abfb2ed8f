"""A plot of a checkpoint's training curves."""

from pathlib import Path

from matplotlib.figure import Figure

from ..checkpoint import Checkpoint


def plot_curves(checkpoint: Checkpoint, path: Path) -> None:
    points, offset = [], 0
    for stage in checkpoint.stages:
        points += [point | {"samples": point["samples"] + offset} for point in stage["curve"]]
        offset += stage["samples"]
    names = sorted({name for point in points for name in point} - {"samples"})
    figure = Figure((3.2 * max(1, len(names)), 2.8), layout="constrained")
    for index, name in enumerate(names, 1):
        title = name.replace("_", " ")
        axes = figure.add_subplot(1, len(names), index, title=title, xlabel="million samples")
        curve = [(point["samples"] / 1e6, point[name]) for point in points if name in point]
        axes.plot(*zip(*curve, strict=True), ".-")
    figure.savefig(path)
