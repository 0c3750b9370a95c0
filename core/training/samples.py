"""Batches of cached views or features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..geometry.mesh import Array
from ..learning.cached import Cached

_MEMORY_BYTES = 4e9


class Samples:
    """Keeps in memory as much as fits, and reads the rest from the cache each time."""

    def __init__(self, assets: Sequence[Cached], product: str) -> None:
        self._assets, self._product = assets, product
        self._kept: dict[int, list[Array]] = {}
        self._bytes = 0

    def batch(self, rows: Sequence[int]) -> list[Tensor]:
        parts = zip(*map(self._arrays, rows), strict=True)
        return [torch.from_numpy(np.stack(arrays)) for arrays in parts]

    def _arrays(self, row: int) -> list[Array]:
        arrays = self._kept.get(row) or self._assets[row].arrays(self._product)
        if row not in self._kept and self._bytes < _MEMORY_BYTES:
            self._kept[row] = arrays
            self._bytes += sum(array.nbytes for array in arrays)
        return arrays
