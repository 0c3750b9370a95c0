"""Choosing how to read a Collada file. Blender's importer loses nested parts, and 5 has none."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils.geometry import tessellate_polygon

from ..core.errors import UnusableFileError
from ..core.formats.collada import Collada
from ..core.formats.collada_meshes import ColladaMeshes, load_pycollada
from ..core.formats.nodes import Node, Polygons, near_origin
from ..core.geometry.mesh import Array
from ..core.limits import Limits


def collada_nodes(
    path: Path, limits: Limits, keep_motion: bool, run_importer: Callable[[], None]
) -> list[Node]:
    """The nodes to add: none if the file went to Blender's importer, which keeps its motion."""
    file, has_library = Collada(path), bool(load_pycollada())
    moves = file.has("instance_controller", "animation//channel")
    if ((keep_motion and moves) or not has_library) and _blender_can_read(file, limits):
        before = set(bpy.data.objects)
        # It is stricter than pycollada.
        with suppress(UnusableFileError):
            run_importer()
            return []
        bpy.data.batch_remove(set(bpy.data.objects) - before)
    if not has_library:
        raise UnusableFileError(
            f"this Blender ({bpy.app.version_string}) needs the pycollada package to read this "
            "Collada file; install that in its Python, or index without --blender"
        )
    return file.nodes(ColladaMeshes(file, _tessellate).read, limits)


def _blender_can_read(file: Collada, limits: Limits) -> bool:
    def points(name: str, geometries: list[Any]) -> Polygons:
        return Polygons(name, np.concatenate([file.positions(one) for one, _ in geometries]), [])

    if "collada_import" not in dir(bpy.ops.wm) or file.has("instance_node", "ph"):
        return False
    roots = file.nodes(points, limits)
    return near_origin(roots)[0] is roots


def _tessellate(rings: list[Array]) -> list[tuple[int, int, int]]:
    points, outline = np.concatenate(rings), rings[0]
    normal = np.cross(outline, np.roll(outline, -1, axis=0)).sum(axis=0)
    return [
        (a, b, c)
        if np.cross(points[b] - points[a], points[c] - points[a]) @ normal > 0
        else (c, b, a)
        for a, b, c in tessellate_polygon([ring.tolist() for ring in rings])
    ]
