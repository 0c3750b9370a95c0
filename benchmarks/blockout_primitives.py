"""Blender's primitives, with its default numbers of segments, and ways to place and repeat them."""

import numpy as np

from lookalike.core.geometry.mesh import Mesh, has_three_corners

_SEGMENTS = 32


def _revolved(profile, segments=_SEGMENTS):
    """(radius, z) points, spun about Z. Faces point outwards where the profile rises."""
    radii, heights = np.array(profile, float).T
    angles = (np.arange(segments) + 0.5) * 2 * np.pi / segments
    x, y = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))
    points = np.stack([x.ravel(), y.ravel(), heights.repeat(segments)], 1)
    vertices, numbers = np.unique(points.round(9) + 0.0, axis=0, return_inverse=True)
    here = numbers.reshape(-1, segments)
    ahead = np.roll(here, -1, axis=1)
    corners = [here[:-1], ahead[:-1], ahead[1:], here[:-1], ahead[1:], here[1:]]
    triangles = np.stack(corners, 2).reshape(-1, 3)
    return Mesh(vertices, triangles[has_three_corners(triangles)])


def _placed(mesh, scale, centre):
    return Mesh(mesh.vertices * scale + centre, mesh.triangles)


def _rotation(axis, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = [[1, 0, 0], [0, cos, -sin], [0, sin, cos]]
    return np.roll(about_x, "xyz".index(axis), axis=(0, 1))


def turned(mesh, degrees):
    """About the world's Z axis."""
    return mesh.turned(_rotation("z", degrees))


def tilted(mesh, axis, degrees):
    """About the mesh's own centre."""
    centre = np.mean(mesh.bounds(), axis=0)
    return _placed(_placed(mesh, 1, -centre).turned(_rotation(axis, degrees)), 1, centre)


def box(size, centre):
    radius = np.sqrt(0.5)
    cube = _revolved([(0, -0.5), (radius, -0.5), (radius, 0.5), (0, 0.5)], 4)
    return _placed(cube, size, centre)


def wedge(size, centre, ridge=0.0):
    """A box with its top merged into an edge along X, at `ridge` from -1 (front) to 1 (back)."""
    cube = box((1, 1, 1), (0, 0, 0))
    cube.vertices[cube.vertices[:, 2] > 0, 1] = ridge / 2
    return _placed(cube.with_faces(cube.area_vectors().any(axis=1)), size, centre)


def rod(radius, start, end, end_radius=None):
    """A cylinder, or with `end_radius` a cone."""
    along = np.subtract(end, start)
    length = np.linalg.norm(along)
    top = radius if end_radius is None else end_radius
    upright = _revolved([(0, 0), (radius, 0), (top, length), (0, length)])
    pitch, heading = np.degrees([np.arccos(along[2] / length), np.arctan2(along[1], along[0])])
    return _placed(turned(upright.turned(_rotation("y", pitch)), heading), 1, start)


def post(radius, bottom, top, top_radius=None, at=(0, 0)):
    """An upright `rod`."""
    return rod(radius, (*at, bottom), (*at, top), top_radius)


def ball(radii, centre):
    """A UV sphere of one radius, or stretched to three."""
    angles = np.linspace(0, np.pi, _SEGMENTS // 2 + 1)
    return _placed(_revolved(np.stack([np.sin(angles), -np.cos(angles)], 1)), radii, centre)


def ring(radius, thickness, centre):
    """A level torus."""
    angles = np.linspace(0, 2 * np.pi, 13)
    profile = np.stack([np.cos(angles), np.sin(angles)], 1) * thickness / 2 + (radius, 0)
    return _placed(_revolved(profile, 48), 1, centre)


def mirrored(mesh, axes="x"):
    """The mesh and its mirror images: two for "x", four for "xy"."""
    meshes = [mesh]
    for axis in axes:
        flip = [-1 if other == axis else 1 for other in "xyz"]
        meshes += [Mesh(one.vertices * flip, one.triangles[:, ::-1]) for one in meshes]
    return meshes


def around(mesh, count):
    """Copies spread evenly about the world's Z axis."""
    return [turned(mesh, 360 * number / count) for number in range(count)]
