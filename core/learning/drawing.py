"""Making line drawings of views, so that a model can learn how a drawing differs from a render."""

import numpy as np
from scipy import ndimage

from ..geometry.mesh import Array


def line_drawing(view: Array, random: np.random.Generator) -> Array:
    """Black strokes on white, as an unsteady hand would trace a (size, size) grey view."""
    size = len(view)
    sway = ndimage.gaussian_filter(random.normal(size=(2, size, size)), (0, size / 16, size / 16))
    places = np.indices(view.shape) + sway * random.uniform(0.003, 0.015) * size / sway.std()
    # A little smaller, so that the outline stays on the page.
    places = (places - size / 2) * 1.06 + size / 2
    shades = ndimage.map_coordinates(view.astype(float), places, order=1, cval=255)
    blurred = ndimage.gaussian_filter(shades, random.uniform(0.7, 1.6))
    slopes = np.array(np.gradient(blurred))
    steepness = np.hypot(*slopes)
    # Only the crest of an edge is traced, or a stroke would be as wide as the blur.
    steps, pixels = slopes / (steepness + 1e-6), np.indices(view.shape)
    beside = [ndimage.map_coordinates(steepness, pixels + way * steps, order=1) for way in (1, -1)]
    strokes = (steepness >= np.maximum(*beside)) & (steepness > random.uniform(5, 14))
    ink = ndimage.gaussian_filter(strokes.astype(float), random.uniform(0.4, 0.9))
    return (255 * (1 - (ink * random.uniform(1.2, 2.2)).clip(0, 1))).astype(np.uint8)
