"""The colours that an Image Texture node gives. Its picture is read only once it is seen."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.mesh import Array
from ..core.geometry.paint import CLAY
from ..core.pictures.lighting import to_linear
from ..core.stamps import stamp_of
from .texels import decode
from .textures import texture_file

_SIDES = 64, 2048
# A picture this small is a palette or pixel art, though most formats cannot say so.
_CRISP_SIDE = 32
_FIRST_TILE = 1001


class Sampler:
    """`files` are those that it depends on. It has no `tiles` if its picture is missing."""

    def __init__(self, node: Any) -> None:
        image = node.image.original
        self._extension, self._is_crisp = node.extension, node.interpolation == "Closest"
        self._is_data, self._is_tiled = image.colorspace_settings.is_data, image.source == "TILED"
        self._has_alpha = image.alpha_mode != "NONE"
        self.files: list[Path] = []
        self.tiles: dict[int, Callable[[int], Array | None]] = {}
        packed = {one.tile_number: one.packed_file for one in image.packed_files}
        if image.packed_file and not self._is_tiled:
            packed = {_FIRST_TILE: image.packed_file}
        for tile in [one.number for one in image.tiles] if self._is_tiled else [_FIRST_TILE]:
            if tile in packed:
                self.tiles[tile] = partial(_packed_texels, image.session_uid, packed[tile])
            elif image.filepath and image.source != "MOVIE":
                path, followed = texture_file(image, tile)
                self.files += followed
                if path:
                    self.tiles[tile] = partial(_texels_of, path)

    def __call__(self, vectors: Array) -> Array:
        """(p, 4) linear colour and alpha at the coordinates of consecutive pixels."""
        uv = np.nan_to_num(np.broadcast_to(vectors, (len(vectors), 3))[:, :2]).clip(-1e5, 1e5)
        colours = np.tile(np.array([*CLAY, 1], np.float32), (len(uv), 1))
        side = _side_for(uv)
        for tile, read in self.tiles.items():
            inside: Any = slice(None)
            if self._is_tiled:
                row, column = divmod(tile - _FIRST_TILE, 10)
                inside = (np.floor(uv) == (column, row)).all(axis=1)
            if len(uv[inside]) and (texels := read(side)) is not None:
                colours[inside] = self._look_up(texels, uv[inside])
        return colours

    def _look_up(self, texels: Array, uv: Array) -> Array:
        height, width = texels.shape[:2]
        flat = texels.reshape(-1, 4)

        def fetch(columns: Array, rows: Array) -> Array:
            places = self._wrapped(rows, height) * width + self._wrapped(columns, width)
            return flat.take(places, axis=0).astype(np.float32)

        sides = np.array([[width], [height]], np.float32)
        spots = uv.T * sides
        if self._is_crisp or max(width, height) <= _CRISP_SIDE:
            colours = fetch(*np.floor(spots).astype(int))
        else:
            # Blending across the border would draw a line along the far edge of a leaf's card.
            tiles = np.floor(uv.T) * sides
            spots = spots.clip(tiles + 0.5, tiles + sides - 0.5)
            corner = np.floor(spots - 0.5)
            (x, y), (right, up) = corner.astype(int), (spots - 0.5 - corner)[..., None]
            low = fetch(x, y) * (1 - right) + fetch(x + 1, y) * right
            high = fetch(x, y + 1) * (1 - right) + fetch(x + 1, y + 1) * right
            colours = low + (high - low) * up
        colours /= 255
        alpha = colours[:, 3].copy() if self._has_alpha else 1
        colours = colours if self._is_data else to_linear(colours)
        colours[:, 3] = alpha
        if self._extension == "CLIP" and not self._is_tiled:
            colours[((uv < 0) | (uv > 1)).any(axis=1)] = 0
        return colours

    def _wrapped(self, places: Array, length: int) -> Array:
        if self._extension == "REPEAT" or self._is_tiled:
            return places % length
        if self._extension == "MIRROR":
            places = places % (2 * length)
            return np.minimum(places, 2 * length - 1 - places)
        return places.clip(0, length - 1)


def _side_for(uv: Array) -> int:
    """The power of two at which a texel is about as large as a pixel."""
    step = np.median(np.abs(np.diff(uv, axis=0)).sum(axis=1)) if len(uv) > 1 else 0
    return int(np.clip(2 ** np.round(-np.log2(step + 1e-6)), *_SIDES))


def _texels_of(path: Path, side: int) -> Array | None:
    try:
        return _file_texels(path, stamp_of(path), side)
    except OSError:
        return None


# The assets of a pack often share their textures.
@lru_cache(8)
def _file_texels(path: Path, stamp: str, side: int) -> Array | None:
    return _compact(decode(path.read_bytes(), side))


@lru_cache(8)
def _packed_texels(session_uid: int, packed: Any, side: int) -> Array | None:
    return _compact(decode(packed.data, side))


def _compact(texels: Array | None) -> Array | None:
    return None if texels is None else np.ascontiguousarray(texels)
