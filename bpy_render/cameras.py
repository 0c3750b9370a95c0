"""The bpy cameras that every picture is taken with."""

from functools import cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.geometry.mesh import Array
from ..core.pictures.loops import DEPTH

Direction = tuple[float, ...]


def new_camera(
    direction: Direction = (0, 0, 1), up: Direction = (0, 1, 0), width: float = 2.0
) -> Any:
    """An orthographic camera object that looks at the origin from `direction`."""
    lens = bpy.data.cameras.new("Lookalike")
    lens.type, lens.ortho_scale = "ORTHO", width
    lens.clip_start, lens.clip_end = DEPTH, 3 * DEPTH
    camera = bpy.data.objects.new("Lookalike", lens)
    back = Vector(direction).normalized()
    right = Vector(up).cross(back).normalized()
    axes = Matrix([right, back.cross(right), back]).transposed()
    camera.matrix_basis = Matrix.LocRotScale(back * 2 * DEPTH, axes, None)
    return camera


@cache
def camera_rotation(direction: Direction, up: Direction) -> Array:
    """(3, 3) from world axes to those of the camera that looks from `direction`."""
    camera = new_camera(direction, up)
    rotation = np.array(camera.matrix_basis.inverted().to_3x3())
    bpy.data.batch_remove([camera, camera.data])
    return rotation


@cache
def camera_projection() -> Array:
    """(4, 4) from a framed shot to clip space."""
    camera = new_camera()
    projection = camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), x=1, y=1)
    matrix = np.array(projection @ camera.matrix_basis.inverted())
    bpy.data.batch_remove([camera, camera.data])
    return matrix
