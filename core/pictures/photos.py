"""A user's photo, painting, screenshot or drawing, as the square that a view network takes."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from unittest.mock import patch

import numpy as np
from PIL import (
    ExifTags,
    Image,
    ImageFile,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    WebPImagePlugin,
)

from ..errors import UnusableFileError
from ..geometry.mesh import Array

# The largest camera sensors have just over 200.
MAX_MEGAPIXELS = 250
_READERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89PNG\r\n\x1a\n": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"WEBP": WebPImagePlugin.WebPImageFile,
}
_OTHER_FORMATS = {
    b"GIF8": "GIF",
    b"BM": "BMP",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
    b"8BPS": "Photoshop",
    b"v/1\x01": "OpenEXR",
    b"%PDF": "PDF",
    b"%!PS": "PostScript",
    b"<svg": "SVG",
    b"ftypheic": "HEIC",
    b"ftypavif": "AVIF",
}
_DECODING_ERRORS = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)
# The content is looked for at this many times the final size or more, so that a crop stays sharp.
_OVERSAMPLING = 6
# Levels, of 255, by which a plain border may vary. JPEG's noise stays below it.
_PLAIN = 12
# The share of a plain border that may be specks, or content that touches the edge.
_STRAY = 0.01
_BLANK = 3
_NEARLY_WHITE = 230
# The page for a picture of which up to this share is nearly white.
_PAGES = ((0.05, "white"), (0.9, "#c8c8c8"), (1.0, "grey"))
# An edge rises by this many levels a pixel, in a picture of this size.
_EDGE, _EDGE_PIXELS = 6, 256
_MARGIN = 0.04


def load_picture(path: Path, size: int) -> Array:
    """(size, size, 3) uint8 from a PNG, JPEG or WebP file, whatever its suffix."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise UnusableFileError(f"the picture cannot be read: {error.strerror}") from error
    with (
        file,
        # Pillow warns of damaged metadata, and its own limit refuses some cameras' pictures.
        warnings.catch_warnings(action="ignore"),
        patch.object(Image, "MAX_IMAGE_PIXELS", None),
    ):
        try:
            image = _decode(file, _OVERSAMPLING * size)
        except _DECODING_ERRORS as error:
            raise UnusableFileError(f"the picture is damaged or cut short ({error})") from error
        except MemoryError as error:
            raise UnusableFileError("the picture needs more memory than there is") from error
    page = _flatten(np.asarray(image))
    if np.ptp(np.asarray(page), axis=(0, 1)).max() <= _BLANK:
        raise UnusableFileError("the picture is blank")
    return np.array(_square(page, size))


def framed(rgba: Array, size: int) -> Array:
    """(size, size, 3) of an (h, w, 4) picture: on a page, and without an empty surround."""
    return np.array(_square(_flatten(rgba), size))


def _decode(file: BinaryIO, side: int) -> Image.Image:
    """Upright and RGBA. A large picture is shrunk, but its longer side stays `side` or more."""
    # Image.open would hide what is wrong with a damaged header.
    image: Image.Image = _reader(file)(file)
    if image.width * image.height > MAX_MEGAPIXELS * 1e6:
        raise UnusableFileError(
            f"the picture has {image.width:,} × {image.height:,} pixels, which is over the limit "
            f"of {MAX_MEGAPIXELS} megapixels; scale it down"
        )
    factor = _shrinking(image, side)
    image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
    image.load()
    exif = _exif(image)
    image = _eight_bits(image).convert("RGBA")
    image = image.reduce(_shrinking(image, side))
    image.info = {"exif": exif.tobytes()}
    return ImageOps.exif_transpose(image) or image


def _shrinking(image: Image.Image, side: int) -> int:
    return max(1, max(image.size) // side)


def _exif(image: Image.Image) -> Image.Exif:
    """The orientation alone. A picture with damaged metadata is taken as it lies."""
    exif, tag = Image.Exif(), ExifTags.Base.Orientation
    with suppress(*_DECODING_ERRORS):
        if (orientation := image.getexif().get(tag, 1)) in range(1, 9):
            exif[tag] = int(orientation)
    return exif


def _reader(file: BinaryIO) -> type[ImageFile.ImageFile]:
    start = file.read(16)
    file.seek(0)
    if not start:
        raise UnusableFileError("the file is empty")
    # Containers name their format after their length.
    if start.startswith(b"RIFF"):
        start = start[8:]
    elif start[4:8] == b"ftyp":
        start = start[4:]
    for signature, reader in _READERS.items():
        if start.startswith(signature):
            return reader
    for signature, name in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise UnusableFileError(f"the file's format is {name}; save it as PNG, JPEG or WebP")
    raise UnusableFileError("the file is not a PNG, JPEG or WebP picture")


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow scales 16-bit colour as it reads, but would clip 16-bit grey."""
    if not image.mode.startswith("I"):
        return image
    levels = np.asarray(image)
    grey = Image.fromarray((levels >> 8).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey


def _channels(image: Image.Image) -> Array:
    """(c, h, w). numpy is many times slower along the short last axis of (h, w, c)."""
    return np.array(image.split())


def _flatten(rgba: Array) -> Image.Image:
    """On white, or on grey if white would hide some of it."""
    image, alpha = Image.fromarray(rgba), rgba[..., 3]
    white = alpha[_channels(image)[:3].min(axis=0) >= _NEARLY_WHITE].sum() / max(alpha.sum(), 1)
    page = Image.new("RGB", image.size, next(grey for most, grey in _PAGES if white <= most))
    page.paste(image, mask=image)
    return page


def _edges(image: Image.Image) -> tuple[int, ...] | None:
    """The box around all that has edges, unless they reach the border. A backdrop has none."""
    small = image.convert("L")
    small.thumbnail((_EDGE_PIXELS, _EDGE_PIXELS), Image.Resampling.BOX)
    if min(small.size) < _EDGE_PIXELS / 8:
        return None
    steepness = np.hypot(*np.gradient(np.asarray(small, np.float32)))
    box = Image.fromarray(steepness > _EDGE).getbbox()
    if not box or min(*box[:2], small.width - box[2], small.height - box[3]) == 0:
        return None
    return tuple(round(side * image.width / small.width) for side in box)


def _square(image: Image.Image, size: int) -> Image.Image:
    pixels = np.asarray(image)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = np.median(border, axis=0).astype(np.int16)
    is_content = (np.abs(_channels(image) - colour[:, None, None]) > _PLAIN).any(axis=0)
    inner = size
    if is_content.any() and (np.abs(border - colour).max(axis=1) > _PLAIN).mean() <= _STRAY:
        image = image.crop(Image.fromarray(is_content).getbbox())
        inner = size - 2 * round(_MARGIN * size)
    elif box := _edges(image):
        left, top, right, bottom = box
        half = max(right - left, bottom - top) * (0.5 + 2 * _MARGIN)
        middle = np.array([left + right, top + bottom]) / 2
        around = np.array([middle - half, middle + half]).clip(0, image.size)
        image = image.crop(tuple(around.ravel().tolist()))
        colour = np.array(image.getpixel((0, 0)))
    width, height = (max(1, round(side * inner / max(image.size))) for side in image.size)
    page = Image.new("RGB", (size, size), tuple(colour.tolist()))
    shrunk = image.resize((width, height), Image.Resampling.BICUBIC)
    page.paste(shrunk, ((size - width) // 2, (size - height) // 2))
    return page
