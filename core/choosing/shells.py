"""The connected pieces of one mesh. A worker may have no scipy, so this is plain numpy."""

from dataclasses import replace

import numpy as np

from ..geometry.mesh import Array, Mesh
from .parts import Part
from .scenery import DWARFING

_MOST_SHELLS = 8
_ALWAYS_TRIED = 20_000


def shell_labels(mesh: Mesh) -> Array:
    """(n,) from 0 up, equal for vertices that edges connect."""
    roots = np.arange(len(mesh.vertices), dtype=np.int32)
    first, second = mesh.triangles[:, :2].ravel(), mesh.triangles[:, 1:].ravel()
    while len(first):
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while (roots != (further := roots[roots])).any():
            roots = further
        first, second = roots[first], roots[second]
        first, second = first[first != second], second[first != second]
    return np.unique(roots, return_inverse=True)[1]


def shell_boxes(points: Array, labels: Array) -> tuple[Array, Array]:
    """(shells, 3) twice: the lowest and highest corner of each."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)


def split_shells(part: Part) -> list[Part]:
    """Its largest shells and then the rest, if some could be scenery that was joined to it."""
    mesh, box = part.mesh, part.box
    if len(mesh.triangles) > _ALWAYS_TRIED:
        # Scenery has few of a large mesh's vertices, and reaches far beyond the others.
        sample = mesh.vertices[:: len(mesh.vertices) // 2000 + 1]
        if np.ptp(np.quantile(sample, [0.1, 0.9], axis=0), axis=0).max() * DWARFING > box.longest:
            return [part]
    # Exporters split vertices along sharp edges and seams.
    cells = np.rint((mesh.vertices - box.low) / (box.longest or 1) * 2**20).astype(np.int64)
    _, first, welded = np.unique(cells @ [2**42, 2**21, 1], return_index=True, return_inverse=True)
    labels = shell_labels(Mesh(mesh.vertices[first], welded[mesh.triangles]))
    lows, highs = shell_boxes(mesh.vertices[first], labels)
    sizes, of_faces = (highs - lows).max(axis=1), labels[welded[mesh.triangles[:, 0]]]
    if of_faces.min() == of_faces.max():
        return [part]
    largest = np.argsort(-sizes)[:_MOST_SHELLS]
    masks = [of_faces == shell for shell in largest]
    masks.append(~np.isin(of_faces, largest))
    return [
        replace(part, mesh=mesh.with_faces(mask), is_shell=True) for mask in masks if mask.any()
    ]
