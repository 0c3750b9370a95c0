"""How alike two shapes are, from a few hundred surface points and with no network.

It takes about a millisecond a shape, so it can rank a whole scene while an artist waits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from .mesh import Array, Mesh
from .quadrature import draw_evenly
from .upright import TURNS

_PART_POINTS, _POINTS = 1531, 384
_CELLS = np.linspace(-1.2, 1.2, 7, dtype=np.float32)
_BLUR = 0.18
# For Morton codes: binary digits read as octal put two zeros between the bits.
_SPREAD_BITS = np.array([int(f"{number:b}", 8) for number in range(32)], np.uint16)
_PARTNERS, _HEADINGS = 12, 24
_GRID_SHARE, _PAIRS_ALONE = 0.6, 10.0
# Things mostly stand as their kin do, so a match in another stance counts less, unless it is close.
_TUMBLED_COST, _CLOSE = 0.05, 0.97
# Spreads the cosines, which are all high, over 0 to 1.
_CONTRAST = 4.0
_SAME_PROPORTIONS, _TILT_STEP = 5e-4, 0.02


class Part:
    """A mesh that shapes are made of. Subclasses read its triangles, which few parts need."""

    def __init__(self, vertices: Array, faces: int) -> None:
        self.counts = len(vertices), faces
        rows = np.array(vertices.T, np.float64, order="C")
        self.centre = rows.sum(axis=1) / len(vertices)
        rows -= self.centre[:, None]
        self.covariance = rows @ rows.T / len(vertices)
        squares = np.einsum("dn,dn->n", rows, rows)
        self.kurtosis = float(squares @ squares * len(vertices) / (squares.sum() ** 2 or 1))

    def mesh(self) -> Mesh:
        raise NotImplementedError

    @cached_property
    def cloud(self) -> tuple[Array, Array]:
        """(n, 3) points that are evenly spread, and the area vector that each stands for."""
        mesh = self.mesh()
        vectors = mesh.area_vectors().astype(np.float64)
        areas = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
        faces = draw_evenly(areas, _PART_POINTS)
        points = (_barycentric()[:, None] @ mesh.vertices[mesh.triangles[faces]])[:, 0]
        shares = areas.sum() / np.maximum(areas[faces], 1e-300)
        # In Morton order, every n-th point is again an even sample.
        order = _along_z_curve(points)
        return points[order], vectors[faces[order]] * shares[order, None]


@dataclass(frozen=True, eq=False)
class Placed:
    """A part, and the 4×4 matrix that puts it in a world whose Z is up."""

    part: Part
    matrix: Array


@dataclass(frozen=True)
class Description:
    """Unit vectors: grids in the shape's upright frame and in its own, and pairs of its points."""

    upright: Array
    own: Array
    pairs: Array


def describe(shape: Sequence[Placed]) -> Description | None:
    """None if it has no area."""
    if not (cloud := _cloud(shape)):
        return None
    frames = _in_upright_frame(*cloud), _in_own_frame(*cloud)
    return Description(_grid(*frames[0]), _grid(*frames[1]), _pair_histogram(*cloud))


class Likeness:
    """Scores shapes against `query`: 1 for a copy, and about 0.5 for a thing of its kind."""

    def __init__(self, query: Sequence[Placed]) -> None:
        self._outline = _Outline.of(query)
        self._known: dict[object, float] = {}
        self._pairs: Array = np.zeros(0)
        if self._outline and (cloud := _cloud(query)):
            self._pairs = _pair_histogram(*cloud)
            upright, own = _in_upright_frame(*cloud), _in_own_frame(*cloud)
            self._upright = np.array([_grid(*upright @ turn) for turn in _headings()])
            self._own = np.array([_grid(*own @ flip.astype(np.float32)) for flip in TURNS[:8]])

    @property
    def has_surface(self) -> bool:
        return len(self._pairs) > 0

    def score(self, shape: Sequence[Placed]) -> float:
        if not (self._outline and self.has_surface and (outline := _Outline.of(shape))):
            return 0.0
        if outline.is_copy_of(self._outline):
            return 1.0
        if (key := outline.key()) not in self._known:
            other = describe(shape)
            self._known[key] = max(self.compare(other), 0.0) if other else 0.0
        return self._known[key]

    def compare(self, other: Description) -> float:
        """The score, which is negative for very unlike shapes."""
        upright, own = (self._upright @ other.upright).max(), (self._own @ other.own).max()
        own -= min(max(_CLOSE - own, 0), _TUMBLED_COST)
        pairs = self._pairs @ other.pairs
        # A cube has no principal axes to align by, but its pair histogram needs none.
        frameless = 1 - _PAIRS_ALONE * (1 - pairs)
        cosine = _GRID_SHARE * max(upright, own, frameless) + (1 - _GRID_SHARE) * pairs
        return 1 - _CONTRAST * (1 - float(cosine))


@dataclass(frozen=True)
class _Outline:
    """Moments of the vertices. They tell a shape's copies, so that only one of them is sampled."""

    counts: tuple[tuple[int, int], ...]
    proportions: tuple[float, ...]
    height: float

    @classmethod
    def of(cls, shape: Sequence[Placed]) -> "_Outline | None":
        """None if there are no vertices, or they are all in one place or not finite."""
        if not shape:
            return None
        matrices = np.array([one.matrix for one in shape], np.float64)[:, :3]
        linear, parts = matrices[..., :3], [one.part for one in shape]
        spreads = linear @ np.array([part.covariance for part in parts]) @ linear.swapaxes(1, 2)
        covariance = spreads.sum(axis=0)
        if len(shape) > 1:
            centres = np.einsum("nij,nj->ni", linear, [part.centre for part in parts])
            covariance += np.cov((centres + matrices[..., 3]).T, bias=True) * len(shape)
        if not 0 < (total := covariance.trace()) < np.inf:
            return None
        sides = np.sqrt(np.abs(np.linalg.eigvalsh(covariance / total)))
        kurtosis = sum(part.kurtosis for part in parts) / len(parts)
        counts = tuple(sorted(part.counts for part in parts))
        return cls(counts, (*sides.tolist(), kurtosis), abs(covariance[2, 2] / total) ** 0.5)

    def is_copy_of(self, other: "_Outline") -> bool:
        return self.counts == other.counts and all(
            abs(mine - theirs) < _SAME_PROPORTIONS
            for mine, theirs in zip(self.proportions, other.proportions, strict=True)
        )

    def key(self) -> object:
        steps = (round(one / (2 * _SAME_PROPORTIONS)) for one in self.proportions)
        return self.counts, *steps, round(self.height / _TILT_STEP)


def _cloud(shape: Sequence[Placed]) -> tuple[Array, Array] | None:
    """(n, 3) points about their mean, at a mean square distance of 1, and their unit normals."""
    all_points, all_vectors = [], []
    for one in shape:
        points, vectors = one.part.cloud
        linear = one.matrix[:3, :3].astype(np.float64)
        all_points.append(points @ linear.T + one.matrix[:3, 3])
        all_vectors.append(vectors @ np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]]).T)
    vectors = np.concatenate(all_vectors)
    areas = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    if not areas.sum() > 0:
        return None
    chosen = draw_evenly(areas, _POINTS)
    points = np.concatenate(all_points)[chosen]
    points -= points.mean(axis=0)
    points /= np.sqrt((points**2).sum() / _POINTS) or 1
    return points.astype(np.float32), (vectors[chosen] / areas[chosen, None]).astype(np.float32)


def _along_z_curve(points: Array) -> Array:
    rows = np.ascontiguousarray(points.T)
    rows = rows - rows.min(axis=1, keepdims=True)
    x, y, z = _SPREAD_BITS[(rows * (31.99 / (rows.max() or 1))).astype(int)]
    return np.argsort(x | y << 1 | z << 2, kind="stable")


def _in_upright_frame(points: Array, normals: Array) -> Array:
    """(2, n, 3) both, turned about Z to the axes of the footprint."""
    axes = np.eye(3, dtype=np.float32)
    axes[:2, :2] = np.linalg.eigh(points[:, :2].T @ points[:, :2])[1]
    if np.linalg.det(axes) < 0:
        axes[:, 0] *= -1
    return np.array([points, normals]) @ axes


def _in_own_frame(points: Array, normals: Array) -> Array:
    return np.array([points, normals]) @ np.linalg.eigh(points.T @ points)[1]


def _grid(points: Array, normals: Array) -> Array:
    """The blurred area that faces each axis in each cell, with the proportions half evened out."""
    rows = np.ascontiguousarray(points.T)
    rows = rows / np.sqrt(np.sqrt(3 * (rows**2).mean(axis=1, keepdims=True)) + 0.05)
    x, y, z = np.exp(-np.minimum(((rows[:, None] - _CELLS[:, None]) / _BLUR) ** 2 / 2, 20))
    left, right = normals.T[:, None] ** 2 * x, y[:, None] * z
    return _unit_root(left.reshape(-1, _POINTS) @ right.reshape(-1, _POINTS).T)


def _pair_histogram(points: Array, normals: Array) -> Array:
    """Pairs of points, by their distance and the angles among their normals and their line."""
    rows = np.concatenate([points.T, normals.T])
    theirs = rows.take(_partners(), axis=1)
    lines = rows[:3, None] - theirs[:3]
    lengths = np.sqrt((lines**2).sum(axis=0)) + np.float32(1e-9)
    first = np.abs((lines * rows[3:, None]).sum(axis=0)) / lengths
    second = np.abs((lines * theirs[3:]).sum(axis=0)) / lengths
    between = np.abs((rows[3:, None] * theirs[3:]).sum(axis=0))
    measures = lengths / 3.2, np.maximum(first, second), np.minimum(first, second), between
    bins, cells = (8, 4, 4, 3), np.zeros(lengths.shape, np.int32)
    for measure, count in zip(measures, bins, strict=True):
        cells = cells * count + np.minimum((measure * count).astype(np.int32), count - 1)
    return _unit_root(np.bincount(cells.ravel(), minlength=int(np.prod(bins))))


def _unit_root(histogram: Array) -> Array:
    return np.sqrt(histogram.ravel() / histogram.sum(), dtype=np.float32)


@cache
def _barycentric() -> Array:
    """(n, 3) places in a triangle, any run of which is evenly spread: the R2 sequence, folded."""
    uv = (np.arange(_PART_POINTS)[:, None] * np.array([0.7548776662, 0.5698402910]) + 0.5) % 1
    uv = np.where(uv.sum(axis=1, keepdims=True) > 1, 1 - uv, uv)
    return np.column_stack([uv, 1 - uv.sum(axis=1)])


@cache
def _partners() -> Array:
    random = np.random.default_rng(0)
    return np.array([random.permutation(_POINTS) for _ in range(_PARTNERS)])


@cache
def _headings() -> Array:
    angles = np.arange(_HEADINGS) * 2 * np.pi / _HEADINGS
    pairs = zip(np.cos(angles), np.sin(angles), strict=True)
    return np.array([[[c, s, 0], [-s, c, 0], [0, 0, 1]] for c, s in pairs], np.float32)
