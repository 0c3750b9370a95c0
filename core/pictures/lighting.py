"""The studio light of thumbnails. Directions are in camera space, and colours are linear."""

import math

import numpy as np

from ..geometry.mesh import Array
from ..geometry.paint import unit

_KEY, _FILL, _UP = unit(
    np.array([(-0.5, 0.68, 0.54), (0.8, 0.05, 0.6), (0, 0.9, 0.42)], np.float32)
)
_HALFWAY = unit(np.array([_KEY, _FILL]) + np.array([0, 0, 1], np.float32))
# Hollows are looked for at these offsets, in steps of two pixels.
_REACH = 12
_OFFSETS = ((2, 0), (0, 2), (3, 3), (3, -3), (6, 2), (-2, 6), (5, 8), (8, -5), (12, 3), (-3, 12))
# A dark model is exposed for longer, as a photographer would, but not so long that black is grey.
_WELL_LIT, _MAX_EXPOSURE = 0.3, 2.4
_SHOULDER = 0.65
_RIM = 0.11


def lit(normals: Array, colour: Array, metal: Array, roughness: Array) -> Array:
    """(3, p) the light that surfaces with `normals` (3, p) send to the camera."""
    facing, upward = normals[2].clip(0, 1), _UP @ normals
    diffuse = (
        0.26 + 0.14 * upward + 0.85 * (_KEY @ normals).clip(0) + 0.16 * (_FILL @ normals).clip(0)
    )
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


def glowing(normals: Array, glow: Array) -> Array:
    """An unlit surface keeps its colour, with just enough shading to show its form."""
    return glow / np.maximum(glow.max(axis=0), 1) * (0.72 + 0.28 * (_KEY @ normals))


def openness(depths: Array) -> Array:
    """How much light reaches each pixel, from (size, size) depths in picture widths, NaN if empty.

    What lies behind the middle of two opposite neighbours is in a hollow.
    """
    coarse = depths[::2, ::2]
    size, padded = len(coarse), np.pad(coarse, _REACH, constant_values=np.nan)

    def shifted(down: int, right: int) -> Array:
        return padded[_REACH + down :, _REACH + right :][:size, :size]

    shade = np.zeros_like(coarse)
    for down, right in _OFFSETS:
        middle = (shifted(down, right) + shifted(-down, -right)) / 2
        slope = np.fmax(coarse - middle, 0) * (size / math.hypot(down, right))
        # What is far in front casts no shade.
        shade += slope / (1 + np.square(slope / 2))
    for _ in range(2):
        shade[1:-1] = (shade[:-2] + shade[1:-1] + shade[2:]) / 3
        shade = shade.T
    return (1 - 0.6 / len(_OFFSETS) * shade).repeat(2, axis=0).repeat(2, axis=1)


def exposed(light: Array) -> Array:
    """`light` (3, p), brighter if nearly all of it is dark, and eased into white."""
    bright = float(np.percentile(light[:, ::7].max(axis=0), 90))
    light = light * min(max(_WELL_LIT / (bright + 1e-6), 1) ** 0.7, _MAX_EXPOSURE)
    # Scaling all three channels alike keeps the hue.
    peak = light.max(axis=0).clip(_SHOULDER)
    excess = (peak - _SHOULDER) / (1 - _SHOULDER)
    return light * ((_SHOULDER + (1 - _SHOULDER) * excess / (1 + excess)) / peak)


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
