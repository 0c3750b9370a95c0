"""Triangle meshes as plain arrays."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import LookalikeError, NoSurfaceError, NotFiniteError
from .paint import Array, Paint

Y_TO_Z = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
# Vertices are welded on a grid this fine across the longest side; three indices fit in an int64.
_WELD_STEPS = 2**20
_REWELD_STEPS, _MAX_REWELDED = 2**16, 100_000
_BATCH = 16_384
_HASH_FACTOR = 0x1E37_79B9_7F4A_7C15
# A cell of this grid is about a pixel of a view.
_DRAWN_STEPS, _MAX_DRAWN = 200, 250_000


@dataclass(frozen=True)
class Mesh:
    """`vertices` (n, 3) float, `triangles` (m, 3) int, and optionally the faces' `paint`."""

    vertices: Array
    triangles: Array
    paint: Paint | None = field(default=None, kw_only=True)

    def area_vectors(self) -> Array:
        """(m, 3) face normals, each as long as its face's area."""
        # In batches that fit the processor's cache, which is several times faster on a scan.
        vectors = np.empty(self.triangles.shape, np.result_type(self.vertices, np.float32))
        for start in range(0, len(vectors), _BATCH):
            a, b, c = self.vertices.take(self.triangles[start : start + _BATCH].T, axis=0)
            vectors[start : start + _BATCH] = np.cross(b - a, c - a) / 2
        return vectors

    def face_areas(self) -> Array:
        """(m,) in the precision of the vertices."""
        return np.linalg.norm(self.area_vectors(), axis=1)

    def face_areas64(self) -> Array:
        """(m,) float64, for the spectral code.

        It rounds unlike `face_areas`, even on float64 vertices. Stored descriptors depend on both.
        """
        vectors = self.area_vectors()
        return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))

    def bounds(self) -> tuple[Array, Array]:
        """The lowest and highest corner of the box around the vertices."""
        # Reducing along contiguous rows is many times faster than across three columns.
        columns = np.ascontiguousarray(self.vertices.T)
        return columns.min(axis=1), columns.max(axis=1)

    def turned(self, rotation: Array) -> "Mesh":
        """The mesh in the frame whose axes are the rows of `rotation` (3, 3)."""
        return replace(self, vertices=self.vertices @ rotation.T.astype(self.vertices.dtype))

    def without_loose_vertices(self) -> "Mesh":
        return self.with_faces(np.ones(len(self.triangles), bool))

    def with_faces(self, keep: Array) -> "Mesh":
        """Only the faces that the mask `keep` selects, and the vertices that they use."""
        triangles = self.triangles if keep.all() else self.triangles[keep]
        used = np.zeros(len(self.vertices), bool)
        used[triangles] = True
        if used.all() and triangles is self.triangles:
            return self
        renumber = np.cumsum(used, dtype=np.int32) - 1
        paint = self.paint.with_faces(keep) if self.paint else None
        return Mesh(self.vertices[used], renumber[triangles], paint=paint)


def checked_mesh(vertices: Any, triangles: Any) -> Mesh:
    """A mesh from arrays or lists that a user gives."""
    try:
        points, faces = np.asarray(vertices), np.asarray(triangles)
    except ValueError as error:
        raise LookalikeError(f"a mesh's rows must be of one length: {error}") from error
    if points.shape[1:] != (3,) or points.dtype.kind not in "fiu":
        raise LookalikeError("a mesh's vertices must be rows of three numbers")
    if faces.shape[1:] != (3,) or faces.dtype.kind not in "iu":
        raise LookalikeError("a mesh's triangles must be rows of three whole numbers")
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(points):
        raise LookalikeError("a triangle uses a vertex that the mesh does not have")
    points = points.astype(np.result_type(points, np.float32), copy=False)
    return Mesh(points, faces.astype(np.int32, copy=False))


def join(meshes: list[Mesh]) -> Mesh:
    """All of `meshes` as one. If some have paint, the others are clay."""
    if not meshes:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes]).tolist()
    paint = None
    if any(mesh.paint for mesh in meshes):
        paint = Paint.joined([mesh.paint or Paint.clay(len(mesh.triangles)) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.triangles + starts[i] for i, mesh in enumerate(meshes)]),
        paint=paint,
    )


def normalise(mesh: Mesh) -> tuple[Mesh, Array]:
    """The bare surface that descriptors see, and its (3,) size before scaling.

    The surface is float32, centred, 1 long on its longest side and welded, with no loose vertices
    and no doubled or zero-area faces. Raises `UnusableFileError` if nothing is left.
    """
    if len(mesh.triangles) == 0:
        raise NoSurfaceError("no surface: it holds no faces")
    mesh = replace(mesh, paint=None).without_loose_vertices()
    if not np.isfinite(mesh.vertices).all():
        raise NotFiniteError
    mesh, size = _fit_unit_box(mesh)
    mesh = _weld(mesh, _WELD_STEPS)
    if len(mesh.vertices) <= _MAX_REWELDED:
        mesh = _reweld(mesh)
    keep = mesh.area_vectors().any(axis=1) & _first_copies(mesh.triangles)
    if not keep.any():
        raise NoSurfaceError("no surface: all of its faces have zero area")
    mesh, remaining_size = _fit_unit_box(mesh.with_faces(keep))
    return mesh, remaining_size * size.max()


def for_drawing(surface: Mesh) -> Mesh:
    """A normalised surface without the detail that is finer than a pixel, if it has much."""
    if len(surface.triangles) <= _MAX_DRAWN:
        return surface
    _, clusters, sizes = np.unique(
        _cells(surface, _DRAWN_STEPS), return_inverse=True, return_counts=True
    )
    means = np.stack([np.bincount(clusters, column) / sizes for column in surface.vertices.T], 1)
    merged = Mesh(means.astype(np.float32), clusters.astype(np.int32)[surface.triangles])
    merged = merged.with_faces(has_three_corners(merged.triangles))
    # Fur and grass are all such detail, and would vanish.
    return merged if _area(merged) > _area(surface) / 2 else surface


def has_three_corners(triangles: Array) -> Array:
    """(m,) false for faces that have collapsed to an edge or a point."""
    a, b, c = triangles.T
    return (a != b) & (b != c) & (c != a)


def _area(mesh: Mesh) -> float:
    """Roughly, from a sample of the faces."""
    step = len(mesh.triangles) // 50_000 * 2 + 1
    return step * float(Mesh(mesh.vertices, mesh.triangles[::step]).face_areas().sum())


def _fit_unit_box(mesh: Mesh) -> tuple[Mesh, Array]:
    low, high = (corner.astype(np.float64) for corner in mesh.bounds())
    size = high - low
    vertices = (mesh.vertices - (low + high) / 2) / (size.max() or 1.0)
    return replace(mesh, vertices=vertices.astype(np.float32)), size


def _cells(mesh: Mesh, steps: int, shift: float = 0) -> Array:
    """(n,) equal for vertices in the same cell of a grid over the unit box."""
    cells = np.rint((mesh.vertices + 0.5) * steps + shift).astype(np.int64)
    return cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]


def _weld(mesh: Mesh, steps: int, shift: float = 0) -> Mesh:
    _, first, renumber = np.unique(
        _cells(mesh, steps, shift), return_index=True, return_inverse=True
    )
    return Mesh(mesh.vertices[first], renumber.astype(np.int32)[mesh.triangles])


def _reweld(mesh: Mesh) -> Mesh:
    """Rounding in a file can part two copies of a vertex across a line of any one grid."""
    coarse = mesh
    # Each axis can spoil one grid, so it takes four.
    for shift in (0, 1 / 3, 2 / 3, 1 / 6):
        coarse = _weld(coarse, _REWELD_STEPS, shift)
    if len(coarse.vertices) == len(mesh.vertices):
        return mesh
    # A shape that is thinner than the grid would vanish.
    return coarse if _area(coarse) > 0.99 * _area(mesh) else mesh


def _first_copies(triangles: Array) -> Array:
    """(m,) true for the first of the faces that share all three vertices."""
    a, b, c = np.ascontiguousarray(triangles.T, np.int64)
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    edge = low << 32 | (a + b + c - low - high)
    first = np.ones(len(triangles), bool)
    # Most meshes have no doubled face, which a sorted hash shows faster.
    if np.diff(np.sort(edge * _HASH_FACTOR + high)).all():
        return first
    order = np.lexsort((high, edge))
    repeats = (np.diff(edge[order]) == 0) & (np.diff(high[order]) == 0)
    first[order[1:][repeats]] = False
    return first
