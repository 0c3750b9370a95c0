"""Standing a shape up by its geometry alone.

Exporters disagree on the up axis, and most formats do not record it. Copies of a shape get the
same stance here however they are turned, so they get the same views. A wrong stance costs a
little quality, never a copy. `training.upright` fits the small network that finds "up".
"""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..files import SHIPPED
from .axes import natural_axes
from .mesh import Array, Mesh
from .quadrature import Samples, sample_surface

WEIGHTS = SHIPPED / "upright.npz"
_ORDERS = 6

# The 48 symmetries of a cube as (order, signs), and as matrices with rows signs[i] * e[order[i]].
_SYMMETRIES = list(
    itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3))
)
TURNS = np.array([np.eye(3)[list(order)] * np.c_[list(signs)] for order, signs in _SYMMETRIES])
DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])
# For each turn, which of the directions it makes "up".
UP_OF_TURN = np.concatenate([TURNS[:, 2], -TURNS[:, 2]], axis=1).argmax(axis=1)


@dataclass(frozen=True)
class Stances:
    """The six ways to stand a shape on its own axes, each with a repeatable heading.

    `frames` (6, 3, 3) are rotations, and `logits` (6,) say how upright each leaves the geometry.
    Both are in the order of the likeliest frame's `DIRECTIONS`, so that one is at 2.
    """

    frames: Array
    logits: Array

    @property
    def likeliest(self) -> Array:
        return self.frames[2]


def stances(surface: Mesh) -> Stances:
    samples = sample_surface(surface)
    axes = natural_axes(samples)
    moments, sides = _turned_moments(samples.turned(axes))
    logits, headings = _score(_features(moments, sides)), _heading_scores(moments, sides)
    headings[np.linalg.det(TURNS @ axes) < 0] = -np.inf
    turns = np.where(np.arange(6)[:, None] == UP_OF_TURN, headings, -np.inf).argmax(axis=1)
    order = (DIRECTIONS @ TURNS[turns[logits.argmax()]] @ DIRECTIONS.T).argmax(axis=1)
    return Stances(TURNS[turns[order]] @ axes, logits[order])


def up_scores(surface: Mesh) -> Array:
    """(6,) how much +X, +Y, +Z, -X, -Y and -Z each look like "up", as logits."""
    return _score(turn_features(sample_surface(surface)))


def turn_features(samples: Samples) -> Array:
    """(48, f) the network's input for the shape under each of `TURNS`."""
    return _features(*_turned_moments(samples))


def _turned_moments(samples: Samples) -> tuple[Array, Array]:
    """Under each turn: cosine moments (48, 3, k, k, k) of the area facing each axis, and sides."""
    points = np.ascontiguousarray(samples.points.T)
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    sides = high - low + 0.01
    angles = ((points - (low + high) / 2) / sides + 0.5) * np.float32(np.pi)
    x, y, z = np.cos(angles[:, None] * np.arange(_ORDERS, dtype=np.float32)[:, None])
    facing = samples.normals.T**2 * samples.weights
    left, right = facing[:, None] * x, y[:, None] * z
    moments = left.reshape(3 * _ORDERS, -1) @ right.reshape(_ORDERS**2, -1).T
    moments = moments.reshape(3, _ORDERS, _ORDERS, _ORDERS)

    turned = []
    for order, signs in _SYMMETRIES:
        # Mirroring an axis changes the sign of its odd orders.
        parities = np.power(np.c_[list(signs)], np.arange(_ORDERS))
        permuted = moments[list(order)].transpose(0, *(axis + 1 for axis in order))
        turned.append(permuted * np.einsum("i,j,k->ijk", *parities))
    return np.array(turned, np.float32), np.abs(TURNS) @ sides[:, 0]


def _asymmetry(moments: Array) -> Array:
    """(t, 5) how far the shape is from its three mirror images, a half and a quarter turn."""
    odd = np.arange(_ORDERS) % 2 == 1
    differences = [
        moments[:, :, odd],
        moments[:, :, :, odd],
        moments[..., odd],
        moments[:, :, odd[:, None] ^ odd],
        (moments - moments[:, [1, 0, 2]].swapaxes(2, 3)) / 2,
    ]
    norms = [np.linalg.norm(part.reshape(len(moments), -1), axis=1) for part in differences]
    return np.log(np.stack(norms, axis=1) + 0.02)


def _features(moments: Array, sides: Array) -> Array:
    coarse = moments[:, :, :4, :4].reshape(len(moments), -1)
    squashed = np.arcsinh(coarse * 20) / 2
    return np.hstack([squashed, _asymmetry(moments), np.log(sides)]).astype(np.float32)


@cache
def _network() -> dict[str, Array]:
    with np.load(WEIGHTS) as weights:
        return dict(weights)


def _score(features: Array) -> Array:
    """(6,) for each direction, the mean score of the eight turns that make it "up"."""
    weights = _network()
    for layer in range(len(weights) // 2):
        inputs = np.maximum(features, 0) if layer else features
        features = inputs @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
    return np.bincount(UP_OF_TURN, features[:, 0]) / 8


def _heading_scores(moments: Array, sides: Array) -> Array:
    """Prefers left mirroring right, the long side across, and the tall part at the back."""
    asymmetry = _asymmetry(moments)
    area = moments.sum(axis=1)
    # Any fixed mixture of the moments settles what is left, the same way for every copy.
    mixture = np.sin(np.arange(moments[0].size) ** 2.0).reshape(moments.shape[1:])
    return (
        (asymmetry[:, 1] - asymmetry[:, 0])
        + 0.5 * np.log(sides[:, 0] / sides[:, 1])
        + (2 * area[:, 0, 1, 1] - area[:, 0, 1, 0])
        + 0.1 * (moments * mixture).sum(axis=(1, 2, 3, 4))
    )
