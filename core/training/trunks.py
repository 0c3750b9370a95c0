"""The choice of view networks, loaded with their pretrained weights."""

import torch
from safetensors import safe_open
from torch import Tensor, nn

from ..models.downloads import fetch_weights
from .dinov2 import IMAGENET_DEVIATION, IMAGENET_MEAN, Dinov2
from .siglip import Siglip


class ResNet18(nn.Module):
    """Grey views (b, size, size) to vectors (b, 512) and maps (b, 512, size/32, size/32)."""

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        for name, stage in resnet18().named_children():
            if name not in {"avgpool", "fc"}:
                self.add_module(name, stage)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        mean, deviation = IMAGENET_MEAN.to(views.device), IMAGENET_DEVIATION.to(views.device)
        maps = (views[:, None].float() / 255 - mean) / deviation
        if self.training:
            # Convolutions learn faster in this layout, on a GPU and on a CPU.
            maps = maps.contiguous(memory_format=torch.channels_last)
        for stage in self.children():
            maps = stage(maps)
        return maps.mean((2, 3)), maps


Trunk = Dinov2 | ResNet18 | Siglip


def load_trunk(name: str, size: int, tokens: int) -> Trunk:
    """`tokens` is how many patches DINOv2 looks at."""
    trunk = _new_trunk(name, size, tokens)
    load_weights(trunk, name)
    if isinstance(trunk, Siglip):
        trunk.smooth()
    return trunk.eval()


def load_weights(network: nn.Module, checkpoint: str) -> None:
    with safe_open(fetch_weights(checkpoint), "pt") as weights:
        network.load_state_dict({key: weights.get_tensor(key) for key in network.state_dict()})


def _new_trunk(name: str, size: int, tokens: int) -> Trunk:
    if name == "resnet18":
        return ResNet18()
    if name == "siglip2-base":
        return Siglip(size)
    return Dinov2(size, tokens, 768 if name == "dinov2-base" else 384)
