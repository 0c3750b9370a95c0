"""The Siamese network, its losses and its pairs."""

import numpy as np
import torch
from torch import Tensor, nn

from ..geometry.mesh import Array

WIDTHS = (516, 256, 150)
MARGIN = 1.0
# The cosine of two typical shapes of different classes. Search thresholds rely on it.
_UNRELATED = 0.3


class SiameseNetwork(nn.Module):
    """One of the two streams: an affine change of the input, then the paper's three layers.

    `centre` is (d,) and `basis` (d, k); neither is trained. With `residual`, the layers' output is
    added to the first 150 coordinates of their input and starts at zero, so that training begins
    from the metric of `basis`.
    """

    centre: Tensor
    basis: Tensor

    def __init__(self, centre: Array, basis: Array, residual: bool) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))
        self.register_buffer("basis", torch.tensor(basis, dtype=torch.float32))
        first, second, third = WIDTHS
        last = nn.Linear(second, third)
        self.layers = nn.Sequential(
            nn.Linear(basis.shape[1], first), nn.ReLU(), nn.Linear(first, second), last
        )
        self.shortcut = nn.Linear(basis.shape[1], third, bias=False) if residual else None
        if self.shortcut is not None:
            nn.init.eye_(self.shortcut.weight)
            nn.init.zeros_(last.weight)

    def forward(self, features: Tensor) -> Tensor:
        inputs = (features - self.centre) @ self.basis
        outputs = self.layers(inputs)
        return outputs if self.shortcut is None else outputs + self.shortcut(inputs)


class OnSphere(nn.Module):
    """Turns a network's Euclidean space into unit vectors whose cosine fades with distance.

    Each coordinate, after a rotation that evens them out, becomes an angle and is stored as its
    cosine and sine. The cosine of two results is then close to exp(−distance² / 2 · width²), so
    neighbours keep their order, which dividing by the length would not give.
    """

    angles: Tensor

    def __init__(self, network: SiameseNetwork, width: float) -> None:
        super().__init__()
        self.network = network
        size = WIDTHS[-1]
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((size, size)))[0]
        self.register_buffer("angles", torch.tensor(rotation * size**0.5 / width).float())

    def forward(self, features: Tensor) -> Tensor:
        angles = self.network(features) @ self.angles
        return torch.cat([angles.cos(), angles.sin()], dim=1) / WIDTHS[-1] ** 0.5


def calibrated(network: SiameseNetwork, apart: float) -> OnSphere:
    """The network as a descriptor, given its typical distance between unrelated shapes."""
    return OnSphere(network, apart / np.sqrt(-2 * np.log(_UNRELATED))).eval()


def contrastive_loss(first: Tensor, second: Tensor, same: Tensor) -> Tensor:
    """The paper's Y·E² + (1 − Y)·max(0, 1 − E), averaged over (n, d) pairs with (n,) flags Y."""
    squares = (first - second).square().sum(dim=1)
    return torch.where(same, squares, (MARGIN - (squares + 1e-12).sqrt()).relu()).mean()


def balanced_pairs(
    classes: Array, count: int, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The indices of `count` positive and then `count` negative pairs, and their flags Y.

    `classes` (n,) counts from 0 up. Positives repeat as often as it takes to match the negatives.
    """
    order = np.argsort(classes, kind="stable")
    sizes = np.bincount(classes)
    size, start = sizes[classes[order]], (np.cumsum(sizes) - sizes)[classes[order]]
    a = random.choice(np.flatnonzero(size > 1), count)
    partner = start[a] + (a - start[a] + random.integers(1, size[a])) % size[a]
    b = random.integers(len(classes), size=count)
    stranger = (start[b] + random.integers(size[b], len(classes))) % len(classes)
    return order[np.r_[a, b]], order[np.r_[partner, stranger]], np.arange(2 * count) < count


def neighbour_loss(first: Tensor, second: Tensor, classes: Tensor, sharpness: float) -> Tensor:
    """How badly row i of `first` picks row i of `second`, its positive, among other classes' rows.

    The odds of a pick fall as distance to the power −2 · `sharpness`. Only ratios of distances
    count, so two people who differ a little weigh as much as two crates that differ a lot.
    """
    squares = first.square().sum(1)[:, None] + second.square().sum(1) - 2 * first @ second.T
    logits = -sharpness * (squares.relu() + 1e-4).log()
    same_class = (classes[:, None] == classes).fill_diagonal_(False)
    return nn.functional.cross_entropy(
        logits.masked_fill(same_class, -1e9), torch.arange(len(first))
    )
