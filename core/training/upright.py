"""Fitting the network that finds a shape's "up", on meshes that stand along Z."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry.axes import natural_axes
from ..geometry.mesh import Array, Mesh, normalise
from ..geometry.quadrature import sample_surface
from ..geometry.upright import UP_OF_TURN, turn_features

_STRETCHED_COPIES = 2
_EPOCHS = 12
_BATCH = 64


def upright_examples(surfaces: list[Mesh], seed: int = 0) -> tuple[Array, Array]:
    """Features (n, 48, f) of the shapes and of stretched copies, and which way is up (n,)."""
    random = np.random.default_rng(seed)
    features, ups = [], []
    for surface in surfaces:
        for stretch in [np.ones(3), *random.uniform(0.7, 1.4, (_STRETCHED_COPIES, 3))]:
            stretched, _ = normalise(replace(surface, vertices=surface.vertices * stretch))
            samples = sample_surface(stretched)
            axes = natural_axes(samples)
            features.append(turn_features(samples.turned(axes)).astype(np.float16))
            ups.append(np.concatenate([axes[:, 2], -axes[:, 2]]).argmax())
    return np.array(features), np.array(ups)


def train_upright(features: Array, ups: Array, out: Path, seed: int = 0) -> None:
    torch.manual_seed(seed)
    layers = nn.ModuleList([nn.Linear(features.shape[2], 96), nn.Linear(96, 48), nn.Linear(48, 1)])
    pooling = functional.one_hot(torch.from_numpy(UP_OF_TURN)) / 8

    def scores(batch: Tensor) -> Tensor:
        # Noise stands in for the shapes that are rounder and less tidy than game props.
        hidden = layers[0](batch + 0.2 * torch.randn_like(batch[:, :1]))
        hidden = layers[1](functional.dropout(hidden.relu(), 0.2))
        return layers[2](hidden.relu())[..., 0] @ pooling

    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1)
    steps = _EPOCHS * math.ceil(len(ups) / _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    inputs, targets = torch.from_numpy(features), torch.from_numpy(ups)
    for _ in range(_EPOCHS):
        for rows in torch.randperm(len(ups)).split(_BATCH):
            loss = functional.cross_entropy(scores(inputs[rows].float()), targets[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    np.savez(out, **{name: values.numpy() for name, values in layers.state_dict().items()})
