"""Making block-outs of finished shapes, so that a model can learn what does not matter."""

import itertools
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeAlias

import numpy as np
from scipy.spatial import ConvexHull

from ..geometry.mesh import Array, Mesh, join

_GRID = 24
_POINTS = 15_000
_PIECES = 16
_BLOCKS = (2, 2, 3, 3, 4, 5, 6, 8, 10)
# A further block has to put this share of the cells right.
_NEGLIGIBLE = 0.04
_HULLED_SHARE = 0.15
_SIDES = 24

# The lowest cell of a box, and one past its highest.
Box: TypeAlias = Array


def block_out(surface: Mesh, random: np.random.Generator) -> Mesh:
    """A few boxes, cylinders, cones and balls, or a few hulls, that fill an upright `surface`."""
    low, high = surface.bounds()
    cell = np.maximum(high - low, 0.01) / _GRID
    solid = _solid((_scatter(surface, random) - low) / cell)
    boxes = _merge(_split(solid), solid, random.choice(_BLOCKS))
    fill = _hull if random.random() < _HULLED_SHARE else _primitive
    parts = [fill(solid[_cells(box)]) for box in boxes]
    return join(
        [
            Mesh(low + cell * (box[0] + part.vertices * (box[1] - box[0])), part.triangles)
            for box, part in zip(boxes, parts, strict=True)
        ]
    )


def _scatter(surface: Mesh, random: np.random.Generator) -> Array:
    areas = surface.face_areas().astype(float)
    corners = surface.vertices[random.choice(surface.triangles, _POINTS, p=areas / areas.sum())]
    return np.einsum("nc,ncd->nd", random.dirichlet(np.ones(3), _POINTS), corners)


def _solid(points: Array) -> Array:
    """The cells that have surface above them and on all four sides. A base may be open."""
    shell = np.zeros((_GRID,) * 3, bool)
    shell[tuple(points.astype(int).clip(0, _GRID - 1).T)] = True
    walls = [np.maximum.accumulate(shell, axis) for axis in (0, 1)]
    walls += [np.flip(np.maximum.accumulate(np.flip(shell, axis), axis), axis) for axis in range(3)]
    return np.all(walls, axis=0)


def _cells(box: Box) -> tuple[slice, ...]:
    return tuple(map(slice, *box))


def _split(solid: Array) -> list[Box]:
    """Cut the emptiest box where that saves the most room, again and again."""
    groups = [np.argwhere(solid)]
    waste = [_volume(_around(groups[0])) - len(groups[0])]
    while len(groups) < _PIECES and max(waste) > 0:
        place = int(np.argmax(waste))
        halves = _best_cut(groups[place])
        groups[place : place + 1] = halves
        waste[place : place + 1] = [_volume(_around(half)) - len(half) for half in halves]
    return list(map(_around, groups))


def _best_cut(cells: Array) -> list[Array]:
    def volumes(ordered: Array) -> Array:
        return (np.maximum.accumulate(ordered) - np.minimum.accumulate(ordered) + 1).prod(axis=1)

    cuts = []
    for axis in range(3):
        ordered = cells[np.argsort(cells[:, axis], kind="stable")]
        ends = np.flatnonzero(np.diff(ordered[:, axis]))
        if len(ends):
            rooms = volumes(ordered)[ends] + volumes(ordered[::-1])[::-1][ends + 1]
            # Where no cut saves room, as among the legs of a table, the middle one may lead on.
            rooms = rooms + np.abs(ends / len(cells) - 0.5)
            cuts.append((rooms.min(), np.split(ordered, [ends[rooms.argmin()] + 1])))
    return min(cuts, key=lambda cut: cut[0])[1]


def _merge(boxes: list[Box], solid: Array, count: int) -> list[Box]:
    """Join the two boxes that one primitive fits best, down to `count` and while it is cheap."""
    fit = cache(lambda *corners: _best_primitive(solid[_cells(np.reshape(corners, (2, 3)))]))

    def misfit(box: Box) -> float:
        return float(fit(*box.flat)[0])

    while len(boxes) > 1:
        pairs = list(itertools.combinations(range(len(boxes)), 2))
        unions = [_union(boxes[one], boxes[other]) for one, other in pairs]
        own = list(map(misfit, boxes))
        costs = [misfit(box) - own[a] - own[b] for box, (a, b) in zip(unions, pairs, strict=True)]
        best = int(np.argmin(costs))
        if len(boxes) <= count and costs[best] > _NEGLIGIBLE * solid.sum():
            break
        boxes = [box for place, box in enumerate(boxes) if place not in pairs[best]]
        boxes.append(unions[best])
    return boxes


def _union(one: Box, other: Box) -> Box:
    return np.array([np.minimum(one[0], other[0]), np.maximum(one[1], other[1])])


def _around(cells: Array) -> Box:
    return np.array([cells.min(axis=0), cells.max(axis=0) + 1])


def _volume(box: Box) -> int:
    return int((box[1] - box[0]).prod())


def _best_primitive(solid: Array) -> tuple[float, Array]:
    """How many cells it gets wrong, and its corners in the unit cube."""
    x, y, z = np.ix_(*((np.arange(side) + 0.5) / side - 0.5 for side in solid.shape))
    misfits = []
    for is_inside, _ in _primitives():
        inside = np.broadcast_to(is_inside(x, y, z), solid.shape)
        # An artist would rather enclose a shape than cut it off.
        misfits.append(np.count_nonzero(inside & ~solid) + 2 * np.count_nonzero(solid & ~inside))
    best = int(np.argmin(misfits))
    return float(misfits[best]), _primitives()[best][1] + 0.5


@cache
def _primitives() -> list[tuple[Callable[..., Array], Array]]:
    """For each, in a unit cube around the origin: whether points are inside, and its corners."""
    turn = np.arange(_SIDES) * 2 * np.pi / _SIDES
    ring = np.c_[np.cos(turn), np.sin(turn)] / 2

    def lathed(radii: Iterable[float], heights: Array) -> Array:
        levels = zip(radii, heights, strict=True)
        return np.vstack([np.c_[ring * radius, np.full(_SIDES, level)] for radius, level in levels])

    ends, arc = np.array([-0.5, 0.5]), np.linspace(0, np.pi, 13)
    cylinder = lathed([1, 1], ends)
    box = np.array(list(itertools.product(ends, repeat=3)))
    gable = np.where(box[:, 2:] > 0, box * [0, 1, 1], box)
    cone, pot = lathed([1, 0], ends), lathed([0.6, 1], ends)
    ball = lathed(np.sin(arc), np.cos(arc) / 2)
    return [
        (lambda x, y, z: np.True_, box),
        (lambda x, y, z: x**2 + y**2 < 0.25, cylinder),
        (lambda x, y, z: y**2 + z**2 < 0.25, cylinder[:, [2, 0, 1]]),
        (lambda x, y, z: x**2 + z**2 < 0.25, cylinder[:, [1, 2, 0]]),
        (lambda x, y, z: np.hypot(x, y) < (0.5 - z) / 2, cone),
        (lambda x, y, z: np.hypot(x, y) < 0.4 + z / 5, pot),
        (lambda x, y, z: x**2 + y**2 + z**2 < 0.25, ball),
        (lambda x, y, z: np.abs(x) < (0.5 - z) / 2, gable),
        (lambda x, y, z: np.abs(y) < (0.5 - z) / 2, gable[:, [1, 0, 2]]),
    ]


def _primitive(solid: Array) -> Mesh:
    return _wrapped(_best_primitive(solid)[1])


def _hull(solid: Array) -> Mesh:
    corners = np.argwhere(solid)[:, None] + np.array(list(itertools.product((0, 1), repeat=3)))
    return _wrapped(corners.reshape(-1, 3) / solid.shape)


def _wrapped(points: Array) -> Mesh:
    hull = ConvexHull(points)
    return Mesh(points, hull.simplices).with_faces(np.ones(len(hull.simplices), bool))
