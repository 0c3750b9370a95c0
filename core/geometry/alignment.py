"""Putting an asset in a target's place: facing as it does, on its floor and at its size."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from ..errors import NoSurfaceError, NotFiniteError
from ..pictures.facing import faces_away
from .constellation import Constellation
from .figure import QUARTER_TURNS, Figure, squared_distances
from .fit import Fit
from .heading import about_z, heading
from .mesh import Array, Mesh
from .quadrature import draw_evenly

_SAMPLES = 4000
# An asset is nearly always square to its file's axes. A target may have had its rotation applied.
_TRUST_IN_ASSET, _TRUST_IN_TARGET = 0.4, 0.03
# Taken off the misfit for facing as the target's axes do, and for using its likeliest up axis.
_OWN_FRONT_BONUS, _FIRST_UP_BONUS = 0.01, 0.2
# A boxy asset does not show this much stretch along a side.
_SLACK = 1.15
# A side below this share of the longest is a sheet's thickness, and says little about size.
_THIN = 0.15
_MOST_PLACEHOLDER_VERTICES = 1000
# The difference of a footprint's sides over their sum, from which it has a long side.
_OBLONG = 0.04


class Aligner:
    """Places one `asset`, which stands along Z, on any number of targets."""

    def __init__(self, asset: Mesh, is_rigged: bool = False, is_textured: bool = False) -> None:
        unit = _unit_sized(asset)
        points, normals = _samples(unit)
        self._square = about_z(-heading(points, normals, _TRUST_IN_ASSET))
        self._constellation = Constellation(unit.turned(self._square))
        self._low, self._high = asset.turned(self._square).bounds()
        self._samples = _in_frame((points, normals), self._square.T)
        self._slack = _SLACK if not is_rigged and _is_boxy(self._samples[1]) else 1.0
        self._unit, self._is_textured = unit, is_textured
        self._known: dict[bytes, Array] = {}

    def onto(self, target: Mesh, fit: Fit, frames: Sequence[Array] = (np.eye(3),)) -> Array:
        """The 4×4 matrix that takes the asset's coordinates to the target's.

        `frames` are the ways in which the target may stand, likeliest first: rotations whose
        columns are its right, back and up. A copy of the asset is matched however it is turned.
        """
        first = frames[0]
        unit, others = _unit_sized(target.turned(first.T)), [first.T @ one for one in frames[1:]]
        # Scattered placeholders differ only in place, turn and scale.
        sample = np.vstack([unit.vertices[:: len(unit.vertices) // 300 + 1], *others])
        if (key := np.rint(sample * 500).astype(np.int16).tobytes()) not in self._known:
            copy = self._constellation.turn_onto(Constellation(unit), self._square.T)
            self._known[key] = self._facing(unit, others) if copy is None else copy
        axes = first @ self._known[key] @ adjustment(fit)[:3, :3]
        low, high = target.turned(axes.T).bounds()
        scales = _scales(self._high - self._low, high - low, fit.size, self._slack)
        matrix = np.eye(4)
        matrix[:3, :3] = axes * scales @ self._square
        matrix[:3, 3] = axes @ (foot_of(low, high) - scales * foot_of(self._low, self._high))
        return matrix

    @cached_property
    def _figures(self) -> list[Figure]:
        return [Figure.of(*_in_frame(self._samples, turn.T)) for turn in QUARTER_TURNS]

    @cached_property
    def _front_quarters(self) -> int:
        return 2 if front_turn(self._unit, self._is_textured) else 0

    def _facing(self, target: Mesh, other_frames: list[Array]) -> Array:
        samples, choices = _samples(target), []
        for number, frame in enumerate([np.eye(3), *other_frames]):
            points, normals = _in_frame(samples, frame)
            square = frame @ about_z(angle := heading(points, normals, _TRUST_IN_TARGET))
            turns = self._turns_to_try(target.vertices @ square)
            if len(turns) == 1 and not other_frames:
                return square @ QUARTER_TURNS[turns[0]]
            figure = Figure.of(*_in_frame(samples, square))
            for quarters in turns:
                misfit = self._figures[quarters].misfit(figure)
                if angle == 0 and quarters == 0:
                    misfit -= _OWN_FRONT_BONUS
                if number == 0:
                    misfit -= _FIRST_UP_BONUS
                choices.append((misfit, square @ QUARTER_TURNS[quarters]))
        return min(choices, key=lambda choice: choice[0])[1]

    def _turns_to_try(self, points: Array) -> Sequence[int]:
        """A plain placeholder has no front, so its long side decides, or else its own axes."""
        if len(points) > _MOST_PLACEHOLDER_VERTICES:
            return range(4)
        points = points - (points.min(axis=0) + points.max(axis=0)) / 2
        if squared_distances(points, points @ QUARTER_TURNS[2]).min(axis=1).max() > 1e-4:
            return range(4)
        own, wanted = (
            (x - y) / (x + y + 1e-30)
            for x, y, _ in (self._high - self._low, np.ptp(points, axis=0))
        )
        is_across = own * wanted < 0 and min(abs(own), abs(wanted)) > _OBLONG
        return [self._front_quarters + 1 if is_across else self._front_quarters]


def front_turn(asset: Mesh, is_textured: bool) -> float:
    """The angle that brings its front to -Y, as in its thumbnail. A flat side may be a painting."""
    return np.pi if not is_textured and faces_away(asset, np.eye(3)) else 0.0


def adjustment(fit: Fit) -> Array:
    """(4, 4) its turns and its flip."""
    matrix = np.diag([-1.0 if fit.flip else 1, 1, 1, 1])
    matrix[:3] = QUARTER_TURNS[fit.turns % 4] @ matrix[:3]
    return matrix


def foot_of(low: Array, high: Array) -> Array:
    """The middle of a box's underside."""
    return np.array([*(low[:2] + high[:2]) / 2, low[2]])


def _unit_sized(mesh: Mesh) -> Mesh:
    if not len(mesh.triangles):
        raise NoSurfaceError("no surface: it holds no faces")
    low, high = mesh.bounds()
    if not np.isfinite(high - low).all():
        raise NotFiniteError
    vertices = (mesh.vertices - (low + high) / 2) / ((high - low).max() or 1)
    unit = Mesh(vertices.astype(np.float32), mesh.triangles)
    if np.abs(unit.area_vectors()).max() < 1e-15:
        raise NoSurfaceError("no surface: all of its faces have zero area")
    return unit


def _samples(mesh: Mesh) -> tuple[Array, Array]:
    """Points and their unit normals, spread evenly and the same every time."""
    vectors = mesh.area_vectors()
    areas = np.linalg.norm(vectors, axis=1)
    faces = draw_evenly(areas, _SAMPLES)
    u, v = _spots()
    a, b, c = mesh.vertices[mesh.triangles[faces].T]
    return a + u * (b - a) + v * (c - a), vectors[faces] / areas[faces, None]


@cache
def _spots() -> Array:
    """(2, n, 1) barycentric coordinates from the low-discrepancy R2 sequence."""
    u, v = (np.arange(_SAMPLES) * np.c_[[0.7548776662, 0.5698402910]]) % 1
    return np.where(u + v > 1, [1 - u, 1 - v], [u, v]).astype(np.float32)[..., None]


def _in_frame(samples: tuple[Array, Array], frame: Array) -> tuple[Array, Array]:
    points, normals = samples
    return points @ frame.astype(np.float32), normals @ frame.astype(np.float32)


def _is_boxy(normals: Array) -> bool:
    """Whether most walls are flat and square. Wheels, faces and round tops show any stretch."""
    walls = np.abs(normals[np.abs(normals[:, 2]) < 0.97, :2])
    return bool(len(walls) and (walls.max(axis=1) > 0.97).mean() > 0.8)


def _scales(own: Array, wanted: Array, size: str, slack: float) -> Array:
    """(3,) from the sides of the asset's box and of the target's."""
    if size == "real":
        return np.ones(3)
    shares = np.minimum(own / own.max(), wanted / wanted.max())
    is_flat = shares < 1e-4
    ratios = np.where(is_flat, 1, wanted) / np.where(is_flat, 1, own)
    weights = np.where(is_flat, 0, np.minimum(shares / _THIN, 1))
    matched_axes = {"footprint": [1, 1, 0], "height": [0, 0, 1]}.get(size, [1, 1, 1])
    counted = weights * matched_axes
    weights = counted if counted.any() else weights
    common = np.exp(np.average(np.log(ratios), weights=weights))
    most_stretch = {"stretch": np.inf, "fit": slack}.get(size, 1)
    return np.where(is_flat, common, ratios.clip(common / most_stretch, common * most_stretch))
