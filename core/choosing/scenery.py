"""Ground planes, backdrops and sky domes: simple shells that dwarf what stands in them."""

from enum import IntEnum

import numpy as np

from ..geometry.mesh import Array, Mesh
from . import names
from .parts import Box, Part

# How many times the model's longest side scenery measures across. What could well be a tile, a
# base or a crate with something small on it or in it has to be far larger than a bare sheet.
DWARFING, _DWARFING_BY_FAR = 2.5, 8.0
_MOST_PIECES = 40
# Of the shell's size: how thick or tilted it may be, and how far it may bulge inwards.
_FLAT, _BULGE = 0.065, 0.025
_FACES_TRIED, _POINTS_TRIED = 128, 512
_LEAST_TRIANGLES = 24


class Verdict(IntEnum):
    NO, PERHAPS, SURELY = range(3)


def scenery_among(parts: list[Part], ups: list[int], least: Verdict = Verdict.SURELY) -> list[Part]:
    """The largest parts, if they are all scenery to the rest. `ups` are the axes that may be up."""
    ordered = sorted((p for p in parts if not p.is_panel_light), key=lambda part: -part.box.longest)
    lows = np.array([part.box.low for part in ordered])
    highs = np.array([part.box.high for part in ordered])
    sizes = np.array([part.box.longest for part in ordered])
    for count in range(min(len(ordered) - 1, _MOST_PIECES), 0, -1):
        # Specks lie anywhere, and would make the model look as large as its ground.
        end = count + np.count_nonzero(sizes[count:] >= 0.01 * sizes[count])
        model = Box(lows[count:end].min(axis=0), highs[count:end].max(axis=0))
        if sizes[count - 1] < model.longest:
            continue
        if all(_verdict(part, model, ups) >= least for part in reversed(ordered[:count])):
            triangles = sum(len(part.mesh.triangles) for part in ordered[count:])
            # With no name to go by, a mere block on a sheet is too little to call the model.
            if triangles >= _LEAST_TRIANGLES or not any(p.is_shell for p in ordered[:count]):
                return ordered[:count]
    return []


def _verdict(part: Part, model: Box, ups: list[int]) -> Verdict:
    times = np.sort(part.box.sides)[1] / (model.longest + 1e-30)
    is_named = names.are_surroundings(part.title)
    if times < 1 or (not is_named and names.is_flat_thing([*part.names, *part.materials])):
        return Verdict.NO
    perhaps, surely = _thresholds(part, model, ups, is_named)
    if not (is_named or part.is_shell or names.is_generic(part.title)):
        # What the artist has named as something else is that, unless it is a huge bare sheet.
        perhaps = surely = _DWARFING_BY_FAR if surely <= DWARFING else np.inf
    elif part.is_curated and not is_named:
        surely = max(surely, _DWARFING_BY_FAR)
    if times >= surely and not part.is_wanted:
        return Verdict.SURELY
    return Verdict.PERHAPS if times >= perhaps else Verdict.NO


def _thresholds(part: Part, model: Box, ups: list[int], is_named: bool) -> tuple[float, float]:
    """From how many times the model's size a part of this form is perhaps, and surely, scenery."""
    box, never = part.box, (np.inf, np.inf)
    # In the model's own mesh, anything but a sheet may well be its base.
    solid = DWARFING, np.inf if part.is_shell else _DWARFING_BY_FAR
    is_flat = box.sides <= _FLAT * box.longest
    if is_flat.sum() > 1:
        return never
    normals, shares, facing = _faces_seen_from(part.mesh, model.centre, _BULGE * box.longest)
    inwards = float(shares @ facing)
    is_sheet = abs(inwards) > 0.9 or box.sides.min() < 1e-5 * box.longest
    for up in ups:
        if is_flat[up] and (is_named or len(normals)):
            sunk = (box.centre[up] - box.sides[up] / 2 - model.low[up]) / (model.sides[up] + 1e-30)
            if sunk > 0.7 or (part.is_shell and not _is_square_or_round(part, up)):
                continue
            # A flat model on a flat thing may be a drain in a floor, or a marking on a road.
            is_plain = is_named or (sunk < 0.2 and model.sides[up] > 0.1 * model.longest)
            return (1.0, DWARFING if is_plain else _DWARFING_BY_FAR) if is_sheet else solid
    if not len(normals):
        return never
    if is_flat.any():
        # A backdrop stands clear of the model, and a wall has things on it.
        is_clear = box.gap(model) > 0.1 * model.longest
        is_plain = not part.is_shell or _is_square_or_round(part, int(is_flat.argmax()))
        return (DWARFING, DWARFING) if is_clear and is_plain and (is_named or is_sheet) else never
    if box.gap(model) > 0:
        return never
    # A real thing faces outwards, whatever is inside it.
    if is_named or inwards > 0.9:
        return DWARFING, _DWARFING_BY_FAR if part.is_shell else DWARFING
    is_open = np.linalg.norm(shares @ normals) > 0.02
    has_floor = any(shares[normals[:, up] > 0.99].sum() > 0.15 for up in ups)
    is_central = np.sort(np.abs(model.centre - box.centre))[1] < 0.1 * box.longest
    is_enclosed = (model.high < box.high - model.longest).all() and inwards < -0.99
    is_dome = is_central and is_enclosed and len(normals) > 50
    return solid if is_dome or (is_open and has_floor) else never


def _is_square_or_round(part: Part, up: int) -> bool:
    """Whether it fills a nearly square outline, like a ground plane and unlike a door."""
    narrow, wide = np.sort(np.delete(part.box.sides, up))
    seen = part.mesh.area_vectors()[:, up]
    return bool(
        narrow > 0.6 * wide
        and max(seen.clip(0).sum(), -seen.clip(None, 0).sum()) > 0.7 * narrow * wide
    )


def _faces_seen_from(shell: Mesh, centre: Array, slack: float) -> tuple[Array, Array, Array]:
    """A sample of the faces if the shell is roughly convex around `centre`; else none.

    Gives their normals turned to the centre, their shares of the area, and +1 for those that
    already faced it or else -1.
    """
    order = np.random.default_rng(0).permutation(len(shell.triangles))
    faces = shell.triangles[order[:_FACES_TRIED]]
    vectors = Mesh(shell.vertices, faces).area_vectors()
    areas = np.linalg.norm(vectors, axis=1) + 1e-300
    anchors = shell.vertices[faces[:, 0]]
    facing = np.where(((centre - anchors) * vectors).sum(axis=1) >= 0, 1.0, -1.0)
    normals, shares = vectors * (facing / areas)[:, None], areas / areas.sum()
    points = shell.vertices[shell.triangles[order[:_POINTS_TRIED]].ravel()]
    depths = (points @ normals.T).min(axis=0) - (anchors * normals).sum(axis=1)
    # A slab's far side and rim face the centre too, as far as it is thin.
    is_slab = np.ptp(points, axis=0).min() <= _FLAT * np.ptp(points, axis=0).max()
    if shares[depths >= -slack * (_FLAT / _BULGE if is_slab else 1)].sum() < 0.85:
        return normals[:0], shares[:0], facing[:0]
    return normals, shares, facing
