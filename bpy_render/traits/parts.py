"""The objects and meshes of an asset, in the form in which its traits are measured."""

import math
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.geometry.mesh import Array, Mesh
from ..extract import triangle_corners, values_of


class Parts:
    def __init__(self, objects: list[Any]) -> None:
        self.objects = _with_instanced(objects)
        self.shapes = [one for one in self.objects if one.type == "MESH"]
        self.rigs = _rigs(self.objects)
        self._copies: dict[Any, Any] = {}

    def mesh_of(self, member: Any) -> Any:
        """In Edit Mode a mesh shows no UVs or other attributes, but a copy of it does."""
        if member.data.is_editmode and member.data not in self._copies:
            self._copies[member.data] = member.data.copy()
        return self._copies.get(member.data, member.data)

    @property
    def meshes(self) -> list[Any]:
        return list(dict.fromkeys(map(self.mesh_of, self.shapes)))

    def at_rest(self, member: Any) -> Mesh:
        """The object's mesh before any modifier, in world space."""
        mesh, matrix = triangulated(self.mesh_of(member)), np.array(member.matrix_world)
        return Mesh(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3], mesh.triangles)

    def reach(self, point: Any) -> float:
        """How far a point in world space is from the middle, in terms of the asset's `radius`."""
        return float(np.linalg.norm(np.array(point) - self._spread[0]) / self.radius)

    @property
    def radius(self) -> float:
        return self._spread[1]

    @cached_property
    def _spread(self) -> tuple[Array, float]:
        """The surface's mean and standard deviation, which do not depend on how it is cut."""
        area, first, second = 0.0, np.zeros(3), 0.0
        for mesh in map(self.at_rest, self.shapes):
            areas, points = mesh.face_areas(), midpoints(mesh.vertices[mesh.triangles])
            area += areas.sum()
            first += areas @ points.mean(axis=1)
            second += areas @ (points**2).sum(axis=2).mean(axis=1)
        middle = first / (area or 1)
        variance = float(second / (area or 1) - middle @ middle)
        return middle, math.sqrt(variance) if variance > 0 else 1.0

    def close(self) -> None:
        for copy in self._copies.values():
            bpy.data.meshes.remove(copy)


def triangulated(mesh: Any) -> Mesh:
    corners = values_of(mesh.loops, "vertex_index", 1, np.int32).ravel()[triangle_corners(mesh)]
    return Mesh(values_of(mesh.vertices, "co", 3), corners)


def midpoints(corners: Array) -> Array:
    """(m, 3, k) values at the middles of triangles' edges, which integrate a quadratic exactly."""
    return np.asarray((corners + np.roll(corners, 1, axis=1)) / 2)


def _with_instanced(objects: list[Any]) -> list[Any]:
    found = dict.fromkeys(objects)
    waiting = list(objects)
    for member in waiting:
        if member.instance_type == "COLLECTION" and member.instance_collection:
            waiting += [one for one in member.instance_collection.all_objects if one not in found]
            found |= dict.fromkeys(member.instance_collection.all_objects)
    return list(found)


def _rigs(objects: list[Any]) -> list[Any]:
    deformers = (one for member in objects for one in member.modifiers if one.type == "ARMATURE")
    near = [*objects, *(one.parent for one in objects), *(one.object for one in deformers)]
    return list(dict.fromkeys(one for one in near if one and one.type == "ARMATURE"))
