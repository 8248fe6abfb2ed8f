"""Small networks in the styles of third-party embedders."""

import torch
import torch.nn.functional as F
from torch import nn

SIZE = (56, 48)


class Embedder(nn.Module):
    """PReLU of any slope, a depthwise layer, squeeze and excitation, and a normalised output."""

    def __init__(self, channel_count=3):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(channel_count, 16, 3, 2, 1),
            nn.BatchNorm2d(16),
            nn.PReLU(16),
            nn.MaxPool2d(2),
            nn.Conv2d(16, 16, 3, 2, 1, groups=16),
            nn.ReLU6(),
        )
        self.body[2].weight.data = torch.linspace(-0.5, 1.5, 16)
        # Trained networks have channels that are dead, and others with very small activations.
        self.body[4].weight.data[:4] = 0
        self.body[1].weight.data[8:] /= 25
        self.body[4].weight.data[8:] *= 25
        self.gate, self.dense = nn.Conv2d(16, 16, 1), nn.Linear(16 * 7 * 6, 64)

    def forward(self, x):
        x = self.body(x)
        x = x * self.gate(F.adaptive_avg_pool2d(x, 1)).sigmoid()
        return F.normalize(self.dense(x.view(x.size(0), -1)))


def build_classifier():
    return nn.Sequential(
        nn.Conv2d(3, 4, 8, 8), nn.Flatten(), nn.Linear(4 * 7 * 6, 100), nn.Softmax(1)
    )


def build_grayscale():
    return Embedder(1)


def build_rgbd():
    return Embedder(4)


class TrainingWrapper(nn.Module):
    """A backbone with its classification head, as training code saves it."""

    def __init__(self, backbone):
        super().__init__()
        self.backbone, self.head = backbone, nn.Linear(64, 10)


class Unsupported(Embedder):
    def forward(self, x):
        return super().forward(torch.sin(x))


def get_arch_options(factory):
    return "--arch", f"{__name__}:{factory}", "--input-size", "56x48"


def save_network(network, suffix, batch_size=1, channel_count=3):
    """Write `net.<suffix>`. A `batch_size` of None exports a dynamic batch dimension."""
    path, example = f"net.{suffix}", (torch.zeros(batch_size or 2, channel_count, *SIZE),)
    if suffix == "onnx":
        axes = None if batch_size else {"x": {0: "batch"}}
        torch.onnx.export(
            network, example, path, dynamo=False, input_names=["x"], dynamic_axes=axes
        )
    elif suffix == "pt2":
        shapes = None if batch_size else [{0: torch.export.Dim.AUTO}]
        torch.export.save(torch.export.export(network, example, dynamic_shapes=shapes), path)
    else:
        torch.save(network.state_dict(), path)
    return path
