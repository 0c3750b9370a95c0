"""Pictures to search with: a file, or the image of a reference empty, which is only read."""

import math
from pathlib import Path
from typing import Any

from ..core.errors import UnusableFileError
from ..core.search.queries import PICTURE_SUFFIXES, PictureQuery
from ..headless.panel.messages import PixelsQuery
from .query import Question

# Several times what the network sees.
_LONGEST_SIDE = 1024
# Blender hands over 16 bytes a pixel, and only all at once.
_MOST_PIXELS = 8192 * 8192


def is_reference_image(member: Any) -> bool:
    return bool(member.type == "EMPTY" and member.empty_display_type == "IMAGE" and member.data)


def picture_query(path: Path) -> Question:
    return Question(PictureQuery(path), path.name)


def image_query(image: Any) -> Question:
    """By its file if that is what Blender shows, and else by its pixels."""
    from ..bpy_render.paths import location

    if image.source == "FILE" and not (image.packed_file or image.is_dirty):
        path = location(image)
        if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file():
            return picture_query(path)
    return Question(PixelsQuery(_pixels(image)), image.name)


def _pixels(image: Any) -> Any:
    import numpy as np

    from ..core.pictures.lighting import to_srgb

    width, height = image.size
    if not width * height:
        raise UnusableFileError(f"{image.name} has no pixels. Is its file missing?")
    if width * height > _MOST_PIXELS:
        raise UnusableFileError(f"{image.name} is too large: {width:,} × {height:,} pixels.")
    values = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(values)
    pixels = np.nan_to_num(_shrunk(values.reshape(height, width, -1))[::-1])
    colours = np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3))
    has_alpha = pixels.shape[2] == 4 and image.alpha_mode != "NONE"
    alpha = pixels[..., 3:] if has_alpha else np.ones_like(pixels[..., :1])
    # Blender holds a float image as linear and premultiplied, and a byte image as in its file.
    if image.is_float and not image.colorspace_settings.is_data:
        colours = to_srgb(colours / np.maximum(alpha, 1e-4))
    return np.round(255 * np.clip(np.dstack([colours, alpha]), 0, 1)).astype(np.uint8)


def _shrunk(pixels: Any) -> Any:
    """By averaging, which keeps a drawing's thin lines."""
    height, width, channels = pixels.shape
    step = min(math.ceil(max(height, width) / _LONGEST_SIDE), height, width)
    rows, columns = height // step, width // step
    bands = pixels[: rows * step].reshape(rows, step, width, channels).mean(axis=1)
    return bands[:, : columns * step].reshape(rows, columns, step, channels).mean(axis=2)
