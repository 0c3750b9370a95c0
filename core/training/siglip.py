"""SigLIP 2 as a view network. Parameters are named as in its published checkpoint.

Plain int8 ruins this network, so it is written in an equivalent form that rounds well. Each input
channel of a product shares its range with its weights (SmoothQuant, Xiao et al. 2023), and where a
few tokens dwarf the rest, each token is scaled to its own peak.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..files import SHIPPED
from ..learning.train_settings import PATCHES
from .layers import MAP_GRID, group, map_shares

PATCH = PATCHES["siglip2-base"]
WIDTH = 768
# For each input channel of each product: the largest value that it takes on typical views.
RANGES = SHIPPED / "siglip-ranges.npz"
_HEADS = 12
_LAYERS = 12
_TRAINED_GRID = 14
_LAYERS_WITH_PEAKS = (5, 9, 10, 11)
_PRODUCTS = {"qkv": WIDTH, "out": WIDTH, "fc1": WIDTH, "fc2": 4 * WIDTH}


def _mlp() -> Any:
    return group(fc1=nn.Linear(WIDTH, 4 * WIDTH), fc2=nn.Linear(4 * WIDTH, WIDTH))


def _gelu(values: Tensor) -> Tensor:
    return functional.gelu(values, approximate="tanh")


class Layer(nn.Module):
    """Constant factors are applied to weights, not activations, so that export folds them away."""

    def __init__(self, has_peaks: bool) -> None:
        super().__init__()
        names = ("q_proj", "k_proj", "v_proj", "out_proj")
        self.self_attn = group(**{name: nn.Linear(WIDTH, WIDTH) for name in names})
        self.mlp = _mlp()
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.has_peaks = has_peaks
        for name, width in _PRODUCTS.items():
            self.register_buffer(f"{name}_scale", torch.ones(width), persistent=False)
        factors = torch.tensor([(WIDTH // _HEADS) ** -0.5, 1]).repeat_interleave(WIDTH)
        self.register_buffer("query_and_key_factors", factors, persistent=False)
        # While ranges are being measured: the largest inputs so far.
        self.seen: dict[str, Tensor] | None = None

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self._attend(self._normalise(self.layer_norm1, "qkv", tokens))
        normalised = self._normalise(self.layer_norm2, "fc1", tokens)
        hidden = _gelu(self._product("fc1", normalised) + self.mlp.fc1.bias)
        hidden = hidden * (1 / self.get_buffer("fc2_scale"))
        if not self.has_peaks:
            return tokens + (self._product("fc2", hidden) + self.mlp.fc2.bias)
        peaks = self._peaks(hidden).clamp(min=1e-3)
        return tokens + (self._product("fc2", hidden * (1 / peaks)) * peaks + self.mlp.fc2.bias)

    def smooth(self, name: str, ranges: Tensor) -> None:
        weights = self._weight(name).detach().abs().amax(0)
        scale = (ranges.clamp(min=1e-3) / weights.clamp(min=1e-4)).sqrt()
        self.get_buffer(f"{name}_scale").copy_(scale)

    def _peaks(self, hidden: Tensor) -> Tensor:
        return hidden.amax(2, keepdim=True)

    def _normalise(self, norm: nn.LayerNorm, product: str, tokens: Tensor) -> Tensor:
        scale = self.get_buffer(f"{product}_scale")
        return functional.layer_norm(tokens, [WIDTH], norm.weight / scale, norm.bias / scale, 1e-6)

    def _attend(self, tokens: Tensor) -> Tensor:
        parts = self.self_attn
        rows = torch.cat(
            [self.get_buffer("query_and_key_factors"), 1 / self.get_buffer("out_scale")]
        )
        bias = torch.cat([parts.q_proj.bias, parts.k_proj.bias, parts.v_proj.bias])
        projected = self._product("qkv", tokens, rows) + bias * rows
        query, key, value = projected.unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
        attended = ((query @ key.mT).softmax(-1) @ value).transpose(1, 2).flatten(2)
        return self._product("out", attended) + parts.out_proj.bias

    def _product(self, name: str, inputs: Tensor, rows: Tensor | None = None) -> Tensor:
        """`inputs` have been divided by the product's scale. `rows` multiply its outputs."""
        if self.seen is not None:
            largest = inputs.abs().amax((0, 1))
            self.seen[name] = torch.maximum(largest, self.seen.get(name, largest))
        weight = self._weight(name) * self.get_buffer(f"{name}_scale")
        return inputs @ (weight if rows is None else weight * rows[:, None]).T

    def _weight(self, name: str) -> Tensor:
        parts = self.self_attn
        if name == "qkv":
            return torch.cat([parts.q_proj.weight, parts.k_proj.weight, parts.v_proj.weight])
        return {"out": parts.out_proj, "fc1": self.mlp.fc1, "fc2": self.mlp.fc2}[name].weight


class Pooling(nn.Module):
    """Attention with one learned query, which lets the keys and values be projected last."""

    def __init__(self) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.attention = nn.MultiheadAttention(WIDTH, _HEADS)
        self.layernorm = nn.LayerNorm(WIDTH, 1e-6)
        self.mlp = _mlp()

    def forward(self, tokens: Tensor) -> Tensor:
        weights = self.attention.in_proj_weight.reshape(3, _HEADS, -1, WIDTH)
        biases = self.attention.in_proj_bias.reshape(3, _HEADS, -1)
        query = (weights[0] * self.probe[0, 0]).sum(2) + biases[0]
        wanted = (weights[1] * query[..., None]).sum(1) * (WIDTH // _HEADS) ** -0.5
        gathered = (wanted @ tokens.mT).softmax(-1) @ tokens
        values = (gathered[:, :, None] * weights[2]).sum(3) + biases[2]
        pooled = self.attention.out_proj(values.flatten(1))
        return pooled + self.mlp.fc2(_gelu(self.mlp.fc1(self.layernorm(pooled))))


class Siglip(nn.Module):
    """Views (b, size, size), or with 3 colours last, to vectors (b, 768) and maps (b, 768, 2, 2).

    It looks at every patch: it does much of its work in those of the background.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.grid = size // PATCH
        self.layers: list[Layer] = [Layer(place in _LAYERS_WITH_PEAKS) for place in range(_LAYERS)]
        self.vision_model = group(
            embeddings=group(
                patch_embedding=nn.Conv2d(3, WIDTH, PATCH, PATCH),
                position_embedding=nn.Embedding(_TRAINED_GRID**2, WIDTH),
            ),
            encoder=group(layers=nn.Sequential(*self.layers)),
            post_layernorm=nn.LayerNorm(WIDTH, 1e-6),
            head=Pooling(),
        )

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        model, embeddings = self.vision_model, self.vision_model.embeddings
        projection = embeddings.patch_embedding
        weight = projection.weight.permute(0, 2, 3, 1)
        if views.ndim == 3:
            weight = weight.sum(3, keepdim=True)
        cells = views.reshape(-1, self.grid, PATCH, self.grid, PATCH * weight.shape[3])
        patches = cells.transpose(2, 3).flatten(3).flatten(1, 2).float() / 127.5 - 1
        trained = embeddings.position_embedding.weight.T.reshape(1, WIDTH, _TRAINED_GRID, -1)
        positions = functional.interpolate(trained, self.grid, mode="bicubic")[0].flatten(1).T
        tokens = patches @ weight.flatten(1).T + (positions + projection.bias)
        tokens = model.post_layernorm(model.encoder.layers(tokens))
        maps = tokens.mT @ (map_shares(self.grid, views.device) / self.grid**2)
        return model.head(tokens), maps.unflatten(2, (MAP_GRID, MAP_GRID))

    def smooth(self) -> None:
        """Call it once the weights are loaded. It changes how they round, and nothing else."""
        smooth_layers(self.layers, RANGES)

    def save_ranges(self, batches: Iterable[Tensor]) -> None:
        save_ranges(self, batches, RANGES)


def smooth_layers(layers: list[Layer], path: Path) -> None:
    with np.load(path) as ranges:
        for name in _PRODUCTS:
            for layer, row in zip(layers, ranges[name], strict=True):
                layer.smooth(name, torch.from_numpy(row).float())


@torch.no_grad()
def save_ranges(network: nn.Module, batches: Iterable[Tensor], path: Path) -> None:
    """Measure what `smooth_layers` needs, on a network that has not been smoothed."""
    layers = [module for module in network.modules() if isinstance(module, Layer)]
    seen: list[dict[str, Tensor]] = [{} for _ in layers]
    for layer, own in zip(layers, seen, strict=True):
        layer.seen = own
    for batch in batches:
        network(batch)
    for layer in layers:
        layer.seen = None
    rows = {name: torch.stack([own[name] for own in seen]) for name in _PRODUCTS}
    arrays: dict[str, Any] = {name: row.half().numpy() for name, row in rows.items()}
    np.savez_compressed(path, **arrays)
