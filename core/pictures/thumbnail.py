"""A mesh's picture in its own colours. Materials are worked out only where they are seen."""

from collections.abc import Iterator

import numpy as np

from ..geometry.mesh import Array, Mesh
from ..geometry.paint import Paint, Spots, face_frames, unit
from .lighting import exposed, glowing, lit, openness, rim_light, to_srgb
from .raster import corner_weights, layer_numbers, rasterise

_FILL = 0.9
_LEVELS = 4095
_TO_BYTES = np.rint(to_srgb(np.arange(_LEVELS + 1) / _LEVELS) * 255).astype(np.uint8)
# A picture with less cover than this share of its faces' is drawn again without transparency.
_FAINTEST = 0.01


def draw_thumbnail(mesh: Mesh, rotation: Array, size: int) -> Array:
    """(size, size, 4) sRGB bytes. `rotation` (3, 3) takes the mesh's axes to the camera's."""
    paint = mesh.paint or Paint.clay(len(mesh.triangles))
    seen = _framed(mesh.vertices, rotation)
    reach = 2.1 * max(float(np.abs(seen[2]).max()), 1e-3)
    points = np.stack([(0.5 + seen[0]) * size - 0.5, (0.5 - seen[1]) * size - 0.5, seen[2]])
    points[2] = (0.5 - seen[2] / reach) / 2
    finishes = [finish for skin in paint.skins for finish in skin.finishes]
    firsts = np.cumsum([0] + [len(skin.finishes) for skin in paint.skins]).tolist()
    slots = [skin.slots + firsts[number] for number, skin in enumerate(paint.skins)]
    coats = np.concatenate(slots)[paint.faces]
    sheer = np.array([finish.is_sheer for finish in finishes])[coats]
    one_sided = np.array([finish.one_sided for finish in finishes])[coats]
    setback = _setback(seen, mesh.triangles, paint.mirrored, one_sided)
    found = rasterise(points, mesh.triangles, sheer, setback, size)
    picture = np.zeros((size * size, 4), np.uint8)
    if len(found.pixels) == 0:
        return picture.reshape(size, size, 4)

    corners = points.take(mesh.triangles.take(found.faces, axis=0).T, axis=1)
    rows, columns = (part.astype(np.float32) for part in np.divmod(found.pixels, size))
    weights = corner_weights(corners[:2], columns, rows)
    normals = _normals(seen, mesh.triangles, paint, found.faces, weights)
    with np.errstate(all="ignore"):
        materials = _materials(paint, paint.faces[found.faces], coats[found.faces], weights)
    colour, glow, (alpha, metal, roughness) = np.split(materials, 3)
    alpha = alpha.clip(0, 1)
    if alpha.mean() < _FAINTEST:
        alpha = np.ones_like(alpha)

    depths = np.full(size * size, np.nan, np.float32)
    solid = np.flatnonzero(alpha > 0.5)[::-1]
    depths[found.pixels[solid]] = (corners[2] * weights).sum(axis=0)[solid] * 2 * reach
    shade = openness(depths.reshape(size, size)).ravel()[found.pixels]
    light = exposed(
        lit(normals, colour.clip(0, 1), metal, roughness) * shade + glowing(normals, glow)
    )
    rim = rim_light(depths.reshape(size, size)).ravel()[found.pixels]
    light += (rim - light.max(axis=0)).clip(0)
    pixels, light, alpha = _blended(found.pixels, light, alpha)
    for channel, values in enumerate(light):
        picture[pixels, channel] = _TO_BYTES.take((values.clip(0, 1) * _LEVELS + 0.5).astype(int))
    picture[pixels, 3] = np.rint(alpha * 255)
    return picture.reshape(size, size, 4)


def _framed(vertices: Array, rotation: Array) -> Array:
    """(3, n) in camera space, centred, and in widths of the picture."""
    seen = rotation.astype(np.float64) @ vertices.T
    low, high = seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True)
    seen -= (low + high) / 2
    seen *= _FILL / ((high - low)[:2].max() or 1)
    return seen.astype(np.float32)


def _setback(seen: Array, triangles: Array, mirrored: Array, one_sided: Array) -> Array:
    """A face's back loses a tie with a front. If it is one-sided, it shows only on the background.

    That leaves an outline shell as an outline, and does not lose a sign that faces away.
    """
    (xa, xb, xc), (ya, yb, yc) = seen[:2].take(triangles.T, axis=1)
    is_back = ((xb - xa) * (yc - ya) < (xc - xa) * (yb - ya)) != mirrored
    return np.where(one_sided, np.float32(0.5), np.float32(4e-6)) * is_back


def _normals(seen: Array, triangles: Array, paint: Paint, faces: Array, weights: Array) -> Array:
    """(3, p) unit normals in camera space, on the side of each face that the camera sees."""
    is_shown = np.zeros(len(triangles), bool)
    is_shown[faces] = True
    shown = np.flatnonzero(is_shown)
    own = paint.faces[shown]
    local = np.tile(np.array([0, 0, 1], np.float32), (len(shown), 3, 1))
    for number, members in _groups(np.searchsorted(paint.starts, own, "right") - 1):
        if (normals := paint.skins[number].normals) is not None:
            local[members] = normals[own[members] - paint.starts[number]]
    # A mirror turns a frame's third axis against the surface's true outside.
    local[paint.mirrored[shown], :, :2] *= -1
    frames = face_frames(np.ascontiguousarray(seen.T), triangles[shown])
    corners = local @ frames * np.where(frames[:, 2:, 2:] < 0, np.float32(-1), np.float32(1))
    places = (np.cumsum(is_shown, dtype=np.int32) - 1)[faces]
    blend = (np.ascontiguousarray(corners.T).take(places, axis=2) * weights).sum(axis=1)
    return unit(blend.T).T


def _materials(paint: Paint, faces: Array, coats: Array, weights: Array) -> Array:
    """(9, p) colour, glow, alpha, metal and roughness, at points on the skins' `faces`."""
    wearers = [(n, finish) for n, skin in enumerate(paint.skins) for finish in skin.finishes]
    materials = np.empty((9, len(faces)), np.float32)
    for coat, members in _groups(coats):
        number, finish = wearers[coat]
        own = faces[members] - paint.starts[number]
        spots = Spots(paint.skins[number].layers, own, weights.take(members, axis=1))
        colours = [
            np.broadcast_to(one.T, (3, len(one)))
            for one in map(spots.value, (finish.colour, finish.glow))
        ]
        numbers = [spots.value(one)[:, 0] for one in (finish.alpha, finish.metal, finish.roughness)]
        for row, values in zip(materials, [*colours[0], *colours[1], *numbers], strict=True):
            row[members] = np.nan_to_num(values).clip(0, 1000)
    return materials


def _groups(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label, with the places that have it in rising order."""
    order = np.argsort(labels, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        yield int(labels[members[0]]), members


def _blended(pixels: Array, light: Array, alpha: Array) -> tuple[Array, Array, Array]:
    """Each pixel's layers as one colour and one alpha."""
    starts = np.flatnonzero(np.diff(pixels, prepend=-1))
    if len(starts) == len(pixels):
        return pixels, light, alpha
    layers, passing = layer_numbers(pixels), np.ones_like(alpha)
    for layer in range(1, layers.max() + 1):
        here = np.flatnonzero(layers == layer)
        passing[here] = passing[here - 1] * (1 - alpha[here - 1])
    shares = passing * alpha
    cover = np.add.reduceat(shares, starts)
    total = np.add.reduceat(light * shares, starts, axis=1)
    return pixels[starts], total / np.maximum(cover, 1e-6), cover.clip(0, 1)
