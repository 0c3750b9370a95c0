"""Ground planes, backdrops and sky domes: simple shells that dwarf what stands in them."""

import numpy as np

from ..geometry.mesh import Array, Mesh
from . import names
from .parts import Box, Part, box_of

# How many times the model's longest side scenery measures across. What could well be a tile, a
# base or a crate with something small on it or in it has to be far larger than a bare sheet.
DWARFING, _DWARFING_BY_FAR = 2.5, 8.0
_MOST_PIECES = 12
# Of the shell's size: how thick it may be, and how far it may bulge inwards.
_THIN = 0.025
_FACES_TRIED, _POINTS_TRIED = 128, 512
_LEAST_TRIANGLES = 24


def scenery_among(parts: list[Part], ups: list[int]) -> list[Part]:
    """The largest parts, if they are all scenery to the rest. `ups` are the axes that may be up."""
    ordered = sorted(parts, key=lambda part: -part.box.longest)
    most = min(len(ordered) - 1, _MOST_PIECES)
    model = box_of(ordered[most:])
    for count in range(most, 0, -1):
        if all(_is_scenery(part, model, ups) for part in reversed(ordered[:count])):
            return ordered[:count]
        model = Box.around([model, ordered[count - 1].box])
    return []


def ground_faces(mesh: Mesh, ups: list[int], dwarfing: float = DWARFING) -> Array | None:
    """(m,) true for a bare sheet of ground that is in one mesh with the model, if there is one."""
    if len(mesh.triangles) < _LEAST_TRIANGLES:
        return None
    for up in ups:
        across = [axis for axis in range(3) if axis != up]
        # If there is ground, the outermost corners are its own.
        outermost = [
            pick(mesh.vertices[:, axis]) for axis in across for pick in (np.argmin, np.argmax)
        ]
        corners = mesh.vertices[outermost]
        breadth = float(np.ptp(corners, axis=0)[across].min())
        if np.ptp(corners[:, up]) > 1e-5 * breadth:
            continue
        is_level = np.abs(mesh.vertices[:, up] - corners[0, up]) <= 1e-5 * breadth
        is_held = np.zeros(len(is_level), bool)
        is_held[mesh.triangles[~is_level[mesh.triangles].all(axis=1)]] = True
        ground = ~is_held[mesh.triangles].any(axis=1)
        if not ground.any() or np.count_nonzero(~ground) < _LEAST_TRIANGLES:
            continue
        model = Box(*mesh.with_faces(~ground).bounds())
        is_tall = model.sides[up] > 0.1 * model.longest
        if (
            is_tall
            and breadth >= dwarfing * model.longest
            and _stands_at(model, corners[0, up], up)
        ):
            return ground
    return None


def _is_scenery(part: Part, model: Box, ups: list[int]) -> bool:
    times = np.sort(part.box.sides)[1] / (model.longest + 1e-30)
    is_named = names.are_surroundings(part.name)
    if times < DWARFING or part.is_wanted or (names.is_flat_thing(part.name) and not is_named):
        return False
    normals, shares, facing = _faces_seen_from(part.mesh, model.centre, _THIN * part.box.longest)
    if not len(normals):
        return False
    by_far = times >= _DWARFING_BY_FAR
    inwards = float(shares @ facing)
    is_sheet = abs(inwards) > 0.9 or part.box.sides.min() < 1e-5 * part.box.longest
    for up in ups:
        if part.box.sides[up] <= _THIN * part.box.longest:
            # A flat model on a flat thing may be a drain in a floor, or a marking on a road.
            is_tall = model.sides[up] > 0.1 * model.longest
            is_ground = is_named or (is_sheet and is_tall) or (by_far and (is_sheet or is_tall))
            if is_ground and _stands_at(model, part.box.high[up], up):
                return True
    if part.box.sides.min() <= _THIN * part.box.longest:
        # A backdrop stands clear of the model, and a wall has things on it.
        return (is_named or is_sheet) and part.box.gap(model) > 0.1 * model.longest
    is_closed = np.linalg.norm(shares @ normals) < 0.02
    has_floor = any(shares[normals[:, up] > 0.99].sum() > 0.15 for up in ups)
    # A real thing faces outwards, whatever is inside it.
    is_room = inwards > 0.9 or (has_floor and not is_closed and by_far)
    # What is far too round and large to be anything else, with the model in its middle.
    is_central = np.sort(np.abs(model.centre - part.box.centre))[1] < 0.1 * part.box.longest
    is_enclosed = (model.high < part.box.high - model.longest).all() and inwards < -0.99
    is_dome = is_central and is_enclosed and len(normals) > 50 and times >= 2 * _DWARFING_BY_FAR
    return bool(part.box.gap(model) == 0 and (is_named or is_room or is_dome))


def _stands_at(model: Box, level: float, up: int) -> bool:
    return bool(model.low[up] >= level - 0.2 * model.sides[up])


def _faces_seen_from(shell: Mesh, centre: Array, slack: float) -> tuple[Array, Array, Array]:
    """Some faces, if the shell curves only round `centre`; else none.

    Gives their normals turned to the centre, their shares of the area, and +1 for those that
    already faced it or else -1.
    """
    faces = shell.triangles[
        np.random.default_rng(0).permutation(len(shell.triangles))[:_FACES_TRIED]
    ]
    vectors = Mesh(shell.vertices, faces).area_vectors()
    areas = np.linalg.norm(vectors, axis=1) + 1e-300
    anchors = shell.vertices[faces[:, 0]]
    facing = np.where(((centre - anchors) * vectors).sum(axis=1) >= 0, 1.0, -1.0)
    normals, shares = vectors * (facing / areas)[:, None], areas / areas.sum()
    points = shell.vertices[:: len(shell.vertices) // _POINTS_TRIED + 1]
    depths = (points @ normals.T).min(axis=0) - (anchors * normals).sum(axis=1)
    if shares[depths >= -slack].sum() < 0.9:
        return normals[:0], shares[:0], facing[:0]
    return normals, shares, facing
