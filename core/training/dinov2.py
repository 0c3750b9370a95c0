"""DINOv2 as a view network. Parameters are named as in its published checkpoints."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning.train_settings import PATCHES
from .layers import MAP_GRID, group, map_shares

PATCH = PATCHES["dinov2-small"]
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
_HEAD_WIDTH = 64
_LAYERS = 12
_TRAINED_GRID = 37


class Layer(nn.Module):
    """Constant factors are applied to weights, not activations, so that export folds them away."""

    def __init__(self, width: int) -> None:
        super().__init__()
        projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
        self.attention = group(
            attention=group(**projections), output=group(dense=nn.Linear(width, width))
        )
        self.mlp = group(fc1=nn.Linear(width, 4 * width), fc2=nn.Linear(4 * width, width))
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.layer_scale1 = group(lambda1=nn.Parameter(torch.ones(width)))
        self.layer_scale2 = group(lambda1=nn.Parameter(torch.ones(width)))

    def forward(self, tokens: Tensor) -> Tensor:
        attended = self._attend(self.norm1(tokens))
        tokens = tokens + _scaled(self.attention.output.dense, self.layer_scale1.lambda1, attended)
        hidden = functional.gelu(self.mlp.fc1(self.norm2(tokens)))
        return tokens + _scaled(self.mlp.fc2, self.layer_scale2.lambda1, hidden)

    def _attend(self, tokens: Tensor) -> Tensor:
        parts, scale = self.attention.attention, _HEAD_WIDTH**-0.5
        weight = torch.cat([parts.query.weight * scale, parts.key.weight, parts.value.weight])
        bias = torch.cat([parts.query.bias * scale, parts.key.bias, parts.value.bias])
        projected = functional.linear(tokens, weight, bias).unflatten(2, (3, -1, _HEAD_WIDTH))
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        return ((query @ key.mT).softmax(-1) @ value).transpose(1, 2).flatten(2)


def _scaled(linear: nn.Linear, scale: Tensor, inputs: Tensor) -> Tensor:
    return functional.linear(inputs, linear.weight * scale[:, None], linear.bias * scale)


class Dinov2(nn.Module):
    """Grey views (b, size, size) to vectors (b, 2 * width) and feature maps (b, width, 2, 2).

    Only the `tokens` most detailed patches of a view are looked at: most of it is background.
    """

    def __init__(self, size: int, tokens: int, width: int = 384) -> None:
        super().__init__()
        self.grid = size // PATCH
        self.tokens = min(tokens, self.grid**2)
        self.embeddings = group(
            cls_token=nn.Parameter(torch.zeros(1, 1, width)),
            position_embeddings=nn.Parameter(torch.zeros(1, 1 + _TRAINED_GRID**2, width)),
            patch_embeddings=group(projection=nn.Conv2d(3, width, PATCH, PATCH)),
        )
        self.encoder = group(layer=nn.Sequential(*(Layer(width) for _ in range(_LAYERS))))
        self.layernorm = nn.LayerNorm(width, 1e-6)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        cells = views.reshape(-1, self.grid, PATCH, self.grid, PATCH).transpose(2, 3)
        patches = cells.flatten(3).flatten(1, 2).float() / 255
        places = self._detail(patches).topk(self.tokens).indices
        rows = torch.arange(places.shape[0], device=views.device)[:, None] * self.grid**2 + places
        chosen = functional.embedding(rows, patches.flatten(0, 1))
        tokens = self._embed(chosen) + functional.embedding(places, self._positions())
        first = self.embeddings.cls_token + self.embeddings.position_embeddings[:, :1]
        tokens = torch.cat([first.expand(tokens.shape[0], -1, -1), tokens], 1)
        tokens = self.layernorm(self.encoder.layer(tokens))
        shares = functional.embedding(places, map_shares(self.grid, views.device))
        maps = (tokens[:, 1:].mT @ shares / self.tokens).unflatten(2, (MAP_GRID, MAP_GRID))
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1), maps

    def _detail(self, patches: Tensor) -> Tensor:
        """(b, grid²): edges first, then plain surface, then the background nearest the shape."""
        darkness = 1 - patches.mean(2)
        contrast = (patches - patches.mean(2, keepdim=True)).square().mean(2).sqrt()
        picture = darkness.reshape(-1, 1, self.grid, self.grid)
        nearby = functional.avg_pool2d(picture, 3, 1, 1).flatten(1)
        line = torch.linspace(-1, 1, self.grid, device=patches.device)
        # Off centre, so that no two background patches tie.
        distance = ((line[:, None] - 0.031).square() + (line - 0.013).square()).flatten()
        return (
            contrast + 0.1 * darkness + 0.02 * (darkness > 1e-4) + 0.01 * nearby - 1e-4 * distance
        )

    def _embed(self, patches: Tensor) -> Tensor:
        """The colour projection of normalised pixels, folded into one of plain grey."""
        projection = self.embeddings.patch_embeddings.projection
        weight = projection.weight / IMAGENET_DEVIATION.to(patches.device)
        bias = projection.bias - (weight * IMAGENET_MEAN.to(patches.device)).sum((1, 2, 3))
        return functional.linear(patches, weight.sum(1).flatten(1), bias)

    def _positions(self) -> Tensor:
        trained = self.embeddings.position_embeddings[:, 1:].mT.unflatten(2, (_TRAINED_GRID, -1))
        return functional.interpolate(trained, self.grid, mode="bicubic")[0].flatten(1).T
