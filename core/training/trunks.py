"""The choice of view networks, loaded with their pretrained weights."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import ModelError
from ..models.downloads import fetch_weights
from .dinov2 import IMAGENET_DEVIATION, IMAGENET_MEAN, PATCH, Dinov2


class ResNet18(nn.Module):
    """Grey views (b, size, size) to vectors (b, 512) and maps (b, 512, size/32, size/32)."""

    vector_width = map_width = 512

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        for name, stage in resnet18().named_children():
            if name not in {"avgpool", "fc"}:
                self.add_module(name, stage)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        mean, deviation = IMAGENET_MEAN.to(views.device), IMAGENET_DEVIATION.to(views.device)
        maps = (views[:, None].float() / 255 - mean) / deviation
        for stage in self.children():
            maps = stage(maps)
        return maps.mean((2, 3)), maps


Trunk = Dinov2 | ResNet18


def load_trunk(name: str, size: int, tokens: int) -> Trunk:
    if name != "resnet18" and size % PATCH:
        raise ModelError(f"{name} needs a view size that is a multiple of {PATCH}, not {size}")
    width = 768 if name == "dinov2-base" else 384
    trunk = ResNet18() if name == "resnet18" else Dinov2(size, tokens, width)
    weights: dict[str, torch.Tensor] = load_file(fetch_weights(name))
    trunk.load_state_dict({key: weights[key] for key in trunk.state_dict()})
    return trunk.eval()
