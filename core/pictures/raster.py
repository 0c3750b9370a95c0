"""Which faces lie under each pixel of a thumbnail.

A renderer gives only the nearest one, but leaves and glass need every layer, in order.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Array

# How many faces, rows or pixels are worked on at once.
_BATCH = 1 << 16
_MAX_LAYERS = 24
_MAX_WAITING = 2_000_000
# A fragment is one integer that sorts by pixel, then by depth, then by face.
_FACE_BITS, _DEPTH_BITS = 26, 19
_PIXEL_SHIFT = _FACE_BITS + _DEPTH_BITS
_NOTHING = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Fragments:
    """The `faces` that are seen at `pixels`, in the order of the pixels and then front to back."""

    pixels: Array
    faces: Array


def rasterise(
    points: Array, triangles: Array, sheer: Array, setback: Array, size: int
) -> Fragments:
    """The nearest solid face at each pixel, and the `sheer` (m,) ones before it.

    `points` (3, n) are column, row and depth. Depth plus a face's `setback` (m,) is from 0 to 1.
    `size` is at most 512.
    """
    nearest = np.full(size * size, _NOTHING)
    for keys in _fragments(points, triangles, np.flatnonzero(~sheer), setback, size):
        np.minimum.at(nearest, keys >> _PIXEL_SHIFT, keys)
    layers = [nearest[nearest != _NOTHING]]
    for keys in _fragments(points, triangles, np.flatnonzero(sheer), setback, size):
        # A decal that lies exactly on a solid face is shown.
        keys -= np.minimum(keys >> _FACE_BITS & (1 << _DEPTH_BITS) - 1, 4) << _FACE_BITS
        layers.append(keys[keys < nearest[keys >> _PIXEL_SHIFT]])
        if sum(map(len, layers[1:])) > _MAX_WAITING:
            layers = [_front_layers(layers)]
    keys = _front_layers(layers) if len(layers) > 1 or sheer.any() else layers[0]
    return Fragments(keys >> _PIXEL_SHIFT, keys & (1 << _FACE_BITS) - 1)


def layer_numbers(pixels: Array) -> Array:
    """For sorted `pixels`, how many equal ones come before each."""
    places = np.arange(len(pixels))
    return places - np.maximum.accumulate(np.where(np.diff(pixels, prepend=-1), places, 0))


def corner_weights(corners: Array, columns: Array, rows: Array) -> Array:
    """(3, p) barycentric weights of pixels in triangles with `corners` (2, 3, p)."""
    (xa, xb, xc), (ya, yb, yc) = corners[0] - columns, corners[1] - rows
    areas = np.abs([xb * yc - xc * yb, xc * ya - xa * yc, xa * yb - xb * ya]) + np.float32(1e-12)
    return areas / areas.sum(axis=0)


def _front_layers(layers: list[Array]) -> Array:
    """The nearest few at each pixel, and the last, so that a solid face still closes it."""
    keys = np.sort(np.concatenate(layers))
    pixels = keys >> _PIXEL_SHIFT
    return keys[(layer_numbers(pixels) < _MAX_LAYERS) | (np.diff(pixels, append=-1) != 0)]


def _fragments(
    points: Array, triangles: Array, chosen: Array, setback: Array, size: int
) -> Iterator[Array]:
    for start in range(0, len(chosen), _BATCH):
        faces = chosen[start : start + _BATCH]
        corners = points.take(triangles.take(faces, axis=0).T, axis=1)
        low, high = np.ceil(corners[:2].min(axis=1)), np.ceil(corners[:2].max(axis=1))
        # Most of a dense mesh's faces fall between the pixels.
        wide = np.flatnonzero((high > low).all(axis=0))
        faces, corners = faces[wide], corners.take(wide, axis=2)
        corners[2] += setback[faces]
        corners = np.take_along_axis(corners, corners[1].argsort(axis=0)[None], axis=1)
        for owners, rows in _ranges(low[1, wide], high[1, wide]):
            left, right = _row_ends(corners.take(owners, axis=2), rows)
            slope = (right[1] - left[1]) / np.maximum(right[0] - left[0], 1e-6)
            bases = (rows.astype(np.int64) * size << _PIXEL_SHIFT) + faces[owners]
            for spans, columns in _ranges(np.ceil(left[0]), np.ceil(right[0])):
                depths = left[1][spans] + (columns - left[0][spans]) * slope[spans]
                steps = (depths.clip(0, 1) * ((1 << _DEPTH_BITS) - 1)).astype(np.int64)
                yield bases[spans] + (
                    columns.astype(np.int64) << _PIXEL_SHIFT | steps << _FACE_BITS
                )


def _row_ends(corners: Array, rows: Array) -> tuple[Array, Array]:
    """Column and depth where each row enters and leaves its triangle, whose corners go downwards.

    Every edge is followed from its top, so that the faces that share it leave no crack.
    """

    def crossing(top: Array, bottom: Array) -> Array:
        return top[::2] + (bottom[::2] - top[::2]) * ((rows - top[1]) / (bottom[1] - top[1]))

    top, middle, bottom = corners.swapaxes(0, 1)
    upper = rows < middle[1]
    long = crossing(top, bottom)
    short = crossing(np.where(upper, top, middle), np.where(upper, middle, bottom))
    is_left = long[0] < short[0]
    return np.where(is_left, long, short), np.where(is_left, short, long)


def _ranges(starts: Array, stops: Array) -> Iterator[tuple[Array, Array]]:
    """In batches, every whole number in each range, after which range it is in."""
    counts = (stops - starts).astype(np.int64)
    ends = np.cumsum(counts)
    cuts = np.flatnonzero(np.diff(ends // _BATCH)) + 1
    for batch in np.split(np.arange(len(counts)), cuts) if len(counts) else []:
        owners = np.repeat(batch, counts[batch])
        firsts = starts[batch] - (np.cumsum(counts[batch]) - counts[batch])
        numbers = np.repeat(firsts, counts[batch]) + np.arange(len(owners))
        yield owners, numbers.astype(np.float32)
