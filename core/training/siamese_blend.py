"""Keeping part of the linear metric in a trained network, for shapes unlike those it has seen."""

import torch
from torch import Tensor, nn

from ..geometry.mesh import Array
from .siamese_network import WIDTHS, OnSphere, SiameseNetwork, calibrated


@torch.no_grad()
def blended(network: SiameseNetwork, features: Array, share: float, typical: Array) -> OnSphere:
    """A residual `network`, with `share` of its squared distances taken from its linear metric.

    Its outputs and its whitened inputs are stacked, and cut to their leading axes over the (n, d)
    `features`. All that is linear, so it goes into the last layer and the shortcut. The (m, d)
    `typical` features set the scale of the cosine.
    """
    last, shortcut = network.layers[-1], network.shortcut
    assert isinstance(last, nn.Linear) and shortcut is not None
    rows, size = torch.tensor(features, dtype=torch.float32), WIDTHS[-1]
    learnt, linear = network(rows), (rows - network.centre) @ network.basis
    gains = (1 - share) ** 0.5 / _spacing(learnt), share**0.5 / _spacing(linear)
    stacked = torch.hstack([gains[0] * learnt, gains[1] * linear]).double()
    axes = torch.linalg.eigh(stacked.T.cov())[1][:, -size:].T.float()

    from_learnt, from_linear = gains[0] * axes[:, :size], gains[1] * axes[:, size:]
    last.weight.copy_(from_learnt @ last.weight)
    last.bias.copy_(from_learnt @ last.bias)
    shortcut.weight.copy_(from_learnt @ shortcut.weight + from_linear)
    apart = _spacing(network(torch.tensor(typical, dtype=torch.float32)))
    return calibrated(network, apart)


def _spacing(points: Tensor) -> float:
    """The median distance between (n, d) points."""
    return torch.pdist(points[:: len(points) // 1000 + 1]).median().item()
