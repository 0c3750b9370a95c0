"""The Object File Format, which no Blender version reads."""

import re
from pathlib import Path

import numpy as np

from ..errors import UnusableFileError
from ..geometry.mesh import Array, Mesh
from .coordinates import COMMENT, finite, refuse_words
from .formats import read_text

# ModelNet40 fuses the keyword with the counts, as in "OFF490 518 0".
_KEYWORD = re.compile(r"\s*(?:ST)?C?N?OFF", re.IGNORECASE)


def read_off(path: Path) -> Mesh:
    vertices, polygons = read_off_polygons(path)
    fans = [
        faces[:, [0, corner, corner + 1]]
        for faces in polygons
        for corner in range(1, faces.shape[1] - 1)
    ]
    return Mesh(vertices, np.concatenate([np.zeros((0, 3), np.int32), *fans]))


def read_off_polygons(path: Path) -> tuple[Array, list[Array]]:
    """The (n, 3) vertices, and an (m, k) array of faces for each corner count k of 3 or more."""
    text = COMMENT.sub("", read_text(path))
    keyword = _KEYWORD.match(text)
    lines = [line for line in text[keyword.end() if keyword else 0 :].split("\n") if line.strip()]
    counts = re.match(r"\s*([0-9]{1,18})\s+([0-9]{1,18})(\s|$)", lines[0]) if lines else None
    if not counts:
        raise UnusableFileError("not a text OFF file: it does not start with OFF and two counts")
    vertex_count, face_count = int(counts[1]), int(counts[2])
    if len(lines) - 1 < vertex_count + face_count:
        raise UnusableFileError(
            f"cut off: the header promises {vertex_count:,} vertices and {face_count:,} faces, "
            f"but only {len(lines) - 1:,} lines follow"
        )
    surplus = lines[1 + vertex_count + face_count :]
    # Some exporters list edges after the faces, and those have fewer numbers.
    if any(len(line.split()) > 3 for line in surplus[:10]):
        raise UnusableFileError(f"damaged: it has more than the {face_count:,} faces that it says")
    if vertex_count == 0:
        return np.zeros((0, 3)), []
    try:
        vertices = _vertices(lines[1 : 1 + vertex_count])
        polygons = polygons_in(lines[1 + vertex_count : 1 + vertex_count + face_count])
    except (ValueError, OverflowError) as error:
        raise UnusableFileError(f"damaged OFF data: {error}") from error
    if any(faces.min() < 0 or faces.max() >= vertex_count for faces in polygons):
        raise UnusableFileError("damaged OFF data: a face uses a vertex that does not exist")
    return vertices, polygons


def _vertices(lines: list[str]) -> Array:
    try:
        return finite(np.loadtxt(lines, usecols=range(3), ndmin=2))
    except ValueError as error:
        refuse_words([word for line in lines for word in line.split()[:3]], error)


def polygons_in(lines: list[str]) -> list[Array]:
    """The faces on lines that each hold a count and then that many corners."""
    if not lines:
        return []
    corner_counts = _whole(np.loadtxt(lines, usecols=0, ndmin=1))
    polygons = []
    for count in np.unique(corner_counts[corner_counts >= 3]).tolist():
        rows = [lines[row] for row in np.flatnonzero(corner_counts == count)]
        if count > len(rows[0]):
            raise ValueError(f"a face claims {count:,} corners")
        polygons.append(_whole(np.loadtxt(rows, usecols=range(1, count + 1), ndmin=2)))
    return polygons


def _whole(numbers: Array) -> Array:
    if not ((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**31)).all():
        raise ValueError("a face holds a number that is no vertex")
    return numbers.astype(np.int32)


def write_off(path: Path, mesh: Mesh) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="ascii") as file:
        file.write(f"OFF\n{len(mesh.vertices)} {len(mesh.triangles)} 0\n")
        np.savetxt(file, mesh.vertices, "%.15g")
        np.savetxt(file, mesh.triangles, "3 %d %d %d")
    return path
