"""Decoding a texture no larger than it is needed: with Pillow if there is one, else Blender."""

import io
import re
import struct
import tempfile
import warnings
from contextlib import suppress
from importlib import util
from pathlib import Path

import bpy
import numpy as np

from ..core.geometry.mesh import Array
from ..core.pictures.lighting import to_srgb

# A small file can declare a picture that would fill the memory.
_MAX_PIXELS = 8192 * 8192
# Shrinking a palette would mix its colours.
_NEVER_SHRUNK = 256
_PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "DDS", "PSD", "GIF", "TGA")


def decode(encoded: bytes, side: int) -> Array | None:
    """(h, w, 4) sRGB bytes from the bottom row up, about `side` across. None if it is unusable."""
    if util.find_spec("PIL"):
        from PIL import Image

        try:
            return _with_pillow(encoded, side)
        except Image.DecompressionBombError:
            return None
        except Exception:  # Its decoders raise all kinds, and Blender reads some more formats.
            pass
    if _declared_pixels(encoded) > _MAX_PIXELS:
        return None
    with suppress(RuntimeError):
        return _with_blender(encoded, side)
    return None


def _shrinkage(size: tuple[int, int], side: int) -> list[int]:
    return [max(1, length // side) if length > _NEVER_SHRUNK else 1 for length in size]


def _with_pillow(encoded: bytes, side: int) -> Array | None:
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = Image.open(io.BytesIO(encoded), formats=_PILLOW_FORMATS)
    if min(image.size) > _NEVER_SHRUNK:
        image.draft("RGB", (side, side))
    if image.width * image.height > _MAX_PIXELS:
        return None
    if image.mode[0] in "IF":
        raise ValueError("Pillow would clip grey values of more than 8 bits")
    across, down = _shrinkage(image.size, side)
    if image.mode == "RGB" and "transparency" not in image.info:
        return np.asarray(image.reduce((across, down)).convert("RGBA"))[::-1]
    # Band by band, or the colour would be lost wherever an alpha that is not used is 0.
    bands = [band.reduce((across, down)) for band in image.convert("RGBA").split()]
    return np.asarray(Image.merge("RGBA", bands))[::-1]


def _with_blender(encoded: bytes, side: int) -> Array | None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "texture").write_bytes(encoded)
        image = bpy.data.images.load(str(Path(folder, "texture")))
        try:
            image.alpha_mode = "CHANNEL_PACKED"
            width, height = image.size
            if not 0 < width * height <= _MAX_PIXELS or image.channels != 4:
                return None
            across, down = _shrinkage((width, height), side)
            image.scale(width // across, height // down)
            pixels = np.empty((height // down, width // across, 4), np.float32)
            image.pixels.foreach_get(pixels.ravel())
            if image.is_float:
                pixels[..., :3] = to_srgb(pixels[..., :3])
        finally:
            bpy.data.images.remove(image)
    return np.rint(np.nan_to_num(pixels).clip(0, 1) * 255).astype(np.uint8)


def _declared_pixels(encoded: bytes) -> int:
    """Of a PNG, JPEG or OpenEXR picture, or else 0. Blender tells a size only after decoding."""
    width = height = 0
    with suppress(struct.error):
        if encoded.startswith(b"\x89PNG"):
            width, height = struct.unpack_from(">II", encoded, 16)
        elif encoded.startswith(b"\xff\xd8"):
            at = 2
            while at < len(encoded) and not re.match(rb"\xff[\xc0-\xc3]", encoded[at : at + 2]):
                at += 2 + struct.unpack_from(">H", encoded, at + 2)[0]
            height, width = struct.unpack_from(">HH", encoded, at + 5)
        elif encoded.startswith(b"v/1\x01") and (box := re.search(b"dataWindow\0box2i\0", encoded)):
            left, top, right, bottom = struct.unpack_from("<4i", encoded, box.end() + 4)
            width, height = right - left + 1, bottom - top + 1
    return width * height
