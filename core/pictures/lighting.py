"""The studio light of thumbnails. Directions are in camera space, and colours are linear."""

import numpy as np

from ..geometry.mesh import Array
from ..geometry.paint import unit

_KEY, _FILL, _UP = unit(np.array([(-0.5, 0.68, 0.54), (0.8, 0.05, 0.6), (0, 0.9, 0.42)], np.float32))
_HALFWAY = unit(np.array([_KEY, _FILL]) + np.array([0, 0, 1], np.float32))
# Blur radii, as shares of the picture's width, at which hollows are looked for.
_HOLLOWS = (0.012, 0.045)
# A dark model is exposed for longer, as a photographer would, but not so long that black is grey.
_WELL_LIT, _MAX_EXPOSURE = 0.3, 2.4
_RIM = 0.11


def lit(normals: Array, colour: Array, metal: Array, roughness: Array) -> Array:
    """(3, p) the light that surfaces with `normals` (3, p) send to the camera."""
    facing, upward = normals[2].clip(0, 1), _UP @ normals
    diffuse = 0.26 + 0.14 * upward + 0.85 * (_KEY @ normals).clip(0) + 0.16 * (_FILL @ normals).clip(0)
    gloss = 1 - roughness.clip(0.2, 1)
    key, fill = (_HALFWAY @ normals).clip(0.5) ** (4 + 110 * gloss**3)
    highlight = (key + 0.3 * fill) * gloss**2
    # The sheen at the outline is what shows the form of a black thing.
    grazing = np.square(np.square(1 - facing))
    sheen = 0.006 * diffuse + 0.34 * highlight + 0.14 * gloss * grazing
    light = colour * diffuse + sheen
    if not metal.any():
        return light
    # A metal mirrors a bright sky over a dark floor, the more sharply the smoother it is.
    height = 2 * facing * upward - _UP[2]
    sky = 0.5 + 0.36 * np.tanh((height + 0.25) * (1 + 4 * gloss))
    mix = diffuse + (1.1 * sky - diffuse) * gloss
    mirrored = colour * (mix + 1.6 * highlight) + 0.5 * sheen
    return light + (mirrored - light) * metal.clip(0, 1)


def openness(depths: Array) -> Array:
    """How much light reaches each pixel, from (size, size) depths in picture widths, NaN if empty.

    What lies behind the mean of its surroundings is in a hollow.
    """
    covered = np.isfinite(depths[::2, ::2])
    known = np.stack([np.where(covered, depths[::2, ::2], 0), covered]).astype(np.float32)
    places = np.arange(len(covered), dtype=np.float32) / len(covered)
    shade = np.zeros_like(known[0])
    for radius in _HOLLOWS:
        blur = (1 - np.abs(places[:, None] - places) / (2 * radius)).clip(0)
        total, weight = blur @ known @ blur
        behind = (known[0] - total / np.maximum(weight, 1e-6)) / radius
        shade += np.tanh((behind - 0.1).clip(0)) * covered
    return (1 - 0.22 * shade).repeat(2, axis=0).repeat(2, axis=1)


def exposed(light: Array) -> Array:
    """`light` (3, p), brighter if nearly all of it is dark."""
    bright = float(np.percentile(light[:, ::7].max(axis=0), 90))
    return light * min(max(_WELL_LIT / (bright + 1e-6), 1) ** 0.7, _MAX_EXPOSURE)


def rim_light(depths: Array) -> Array:
    """The least light at each pixel. A thin rim parts a dark model from a dark panel."""
    empty = np.pad(np.isnan(depths), 1, constant_values=True)
    beside = empty[:-2, 1:-1] | empty[2:, 1:-1] | empty[1:-1, :-2] | empty[1:-1, 2:]
    return (beside & ~empty[1:-1, 1:-1]) * np.float32(_RIM)


def to_linear(shown: Array) -> Array:
    return np.where(shown < 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)


def to_srgb(light: Array) -> Array:
    light = light.clip(0, 1)
    return np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
