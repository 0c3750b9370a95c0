"""Results with one entry for a model, however many formats it is kept in."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..geometry.mesh import Array
from ..index.vectors import load_vectors
from .columns import Filters
from .reader import Match, Reader, descriptor_kinds

# Those that keep the most of an asset come first.
_PREFERENCE = [".blend", ".glb", ".gltf", ".usdz", ".usdc", ".usda", ".usd", ".fbx", ".dae", ".obj"]
_SAME_MODEL = 0.85


def search_tiles(
    reader: Reader,
    descriptors: dict[str, Array],
    by: str,
    filters: Filters,
    count: int,
    sources: Collection[tuple[Path, str]],
) -> list[list[Match]]:
    """Up to `count` models, best first, each as its files. Those from `sources` are left out.

    A source is a file's path and the name of an asset in it; a whole-file asset needs no name.
    """
    kinds = descriptor_kinds(by, reader.store.setting("models"))
    k = 8 * count
    while True:
        with reader.store.consistent():
            matches = reader.search(
                {kind: descriptors[kind] for kind in kinds}, k, by, True, filters
            )
            tiles = [tile for tile in _group(reader, matches) if not _is_source(tile, sources)]
        if len(tiles) >= count or len(matches) < k:
            return [sorted(tile, key=_preference) for tile in tiles[:count]]
        k *= 4


def _group(reader: Reader, matches: list[Match]) -> list[list[Match]]:
    """The same name in the same library is the same model, if it also looks the same."""
    if not matches:
        return []
    ids = np.sort([match.id for match in matches])
    looks = dict(zip(ids.tolist(), load_vectors(reader.store, "shape", ids), strict=True))
    tiles: list[list[Match]] = []
    namesakes: dict[tuple[Path, str], list[list[Match]]] = {}
    for match in matches:
        candidates = namesakes.setdefault((match.library, match.name.casefold()), [])
        tile = next(
            (t for t in candidates if looks[t[0].id] @ looks[match.id] >= _SAME_MODEL), None
        )
        if tile is None:
            candidates.append(tile := [])
            tiles.append(tile)
        tile.append(match)
    return tiles


def _is_source(tile: list[Match], sources: Collection[tuple[Path, str]]) -> bool:
    return any(
        match.path == path and (match.kind == "file" or match.name == name)
        for match in tile
        for path, name in sources
    )


def _preference(match: Match) -> tuple[int, str]:
    suffix = match.path.suffix.lower()
    return _PREFERENCE.index(suffix) if suffix in _PREFERENCE else len(_PREFERENCE), str(match.path)
