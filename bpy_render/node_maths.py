"""What Blender's colour and maths nodes compute, on arrays with a row a point."""

from collections.abc import Callable

import numpy as np
from mathutils import Euler

from ..core.geometry.mesh import Array

_LUMINANCE = np.array([[0.2126], [0.7152], [0.0722]], np.float32)

BLENDS: dict[str, Callable[[Array, Array], Array]] = {
    "MIX": lambda a, b: b,
    "MULTIPLY": np.multiply,
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "DIFFERENCE": lambda a, b: np.abs(a - b),
    "SCREEN": lambda a, b: 1 - (1 - a) * (1 - b),
    "OVERLAY": lambda a, b: np.where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)),
    "SOFT_LIGHT": lambda a, b: (1 - a) * a * b + a * (1 - (1 - a) * (1 - b)),
    "COLOR": lambda a, b: b * grey(a) / np.maximum(grey(b), 1e-4),
}
# Each takes the node's enabled inputs.
MATHS: dict[str, Callable[..., Array]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "SCALE": np.multiply,
    "DIVIDE": lambda a, b: a / np.where(b == 0, np.inf, b),
    "MULTIPLY_ADD": lambda a, b, c: a * b + c,
    "POWER": lambda a, b: np.maximum(a, 1e-9) ** b,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "LESS_THAN": lambda a, b: (a < b).astype(np.float32),
    "GREATER_THAN": lambda a, b: (a > b).astype(np.float32),
    "ABSOLUTE": np.abs,
    "ROUND": lambda a: np.floor(a + 0.5),
    "FLOOR": np.floor,
    "FRACT": lambda a: a % 1,
    "FRACTION": lambda a: a % 1,
    "WRAP": lambda a, high, low: low + (a - low) % np.where(high == low, 1, high - low),
    "PINGPONG": lambda a, b: b - np.abs(a % np.maximum(2 * b, 1e-9) - b),
}


def mix(factor: Array, a: Array, b: Array) -> Array:
    return a + (b - a) * factor.clip(0, 1)


def grey(values: Array) -> Array:
    return values if values.shape[1] == 1 else values @ _LUMINANCE


def three(values: Array) -> Array:
    return np.broadcast_to(values, (len(values), 3))


def combine(*columns: Array) -> Array:
    return np.hstack(np.broadcast_arrays(*columns))


def mapping(kind: str, vector: Array, location: Array, angles: Array, scale: Array) -> Array:
    rotation = np.array(Euler(three(angles)[0].tolist()).to_matrix(), np.float32)
    if kind == "TEXTURE":
        return MATHS["DIVIDE"](three(vector - location) @ rotation, scale)
    turned = three(vector * scale) @ rotation.T
    return turned + location if kind == "POINT" else turned


def hue_saturation(hue: Array, saturation: Array, value: Array, factor: Array, rgb: Array) -> Array:
    rgb = three(rgb)
    high, low = rgb.max(axis=1, keepdims=True), rgb.min(axis=1, keepdims=True)
    red, green, blue = np.hsplit(rgb, 3)
    sector = np.select([high == red, high == green], [0, 2], 4)
    offset = np.select([high == red, high == green], [green - blue, blue - red], red - green)
    sixths = sector + offset / np.maximum(high - low, 1e-9) + 6 * (hue - 0.5)
    purity = ((high - low) / np.maximum(high, 1e-9) * saturation).clip(0, 1)
    around = (sixths + np.array([5, 3, 1])) % 6
    return mix(factor, rgb, high * value * (1 - purity * np.minimum(around, 4 - around).clip(0, 1)))


def looked_up(table: Array, places: Array) -> Array:
    """The nearest entries of a `table` that spans 0 to 1."""
    return table[np.rint(np.nan_to_num(places).clip(0, 1) * (len(table) - 1)).astype(int)]
