"""SigLIP 2's vocabulary table, shrunk from 786 MB and read a few rows at a time.

A third of the rows are only faint noise, as training on lower-cased text leaves those of the tokens
that it never meets. They are left out and read as zeros. The others are rounded to a few bits, with
a scale for each row and each column.
"""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..errors import ModelError
from ..geometry.mesh import Array

PUBLISHED_TABLE = "text_model.embeddings.token_embedding.weight"
WIDTH = 768
_CODES, _SCALES = "table-codes.npy", "table-scales.npz"
# Untrained rows are about 1 long, and well-trained ones about 16.
_UNTRAINED_LENGTH = 1.2
# Padding and the end mark fill most of every text, so their rounding errors would add up.
_EXACT_ROWS = 2
_ROWS_AT_ONCE = 2000


def shrink_table(weights: Path, folder: Path, bits: int) -> None:
    from safetensors import safe_open

    codes, scales = [], []
    with safe_open(weights, "numpy") as tensors:
        table = tensors.get_slice(PUBLISHED_TABLE)
        exact, columns = table[:_EXACT_ROWS], table[: 2 * _ROWS_AT_ONCE].std(axis=0)
        for start in range(0, table.get_shape()[0], _ROWS_AT_ONCE):
            rows = table[start : start + _ROWS_AT_ONCE]
            is_trained = np.linalg.norm(rows, axis=1) > _UNTRAINED_LENGTH
            rows = rows / columns
            scale = np.where(is_trained, np.abs(rows).max(axis=1) / _middle(bits), 0)
            levels = np.rint(rows[is_trained] / scale[is_trained, None] + _middle(bits))
            codes.append(_pack(levels.astype(np.uint8), bits))
            scales.append(scale.astype(np.float32))
    np.save(folder / _CODES, np.concatenate(codes))
    np.savez(folder / _SCALES, rows=np.concatenate(scales), columns=columns, exact=exact)


class Table:
    def __init__(self, folder: Path) -> None:
        try:
            self._codes = np.load(folder / _CODES, mmap_mode="r")
            with np.load(folder / _SCALES) as stored:
                self._scales, self._columns = stored["rows"], stored["columns"]
                self._exact = stored["exact"]
        except (OSError, ValueError, EOFError, BadZipFile) as error:
            raise ModelError(f"the vocabulary in {folder} cannot be loaded: {error}") from error
        # A row that was left out gets another's codes, and a scale of zero.
        self._places = np.cumsum(self._scales > 0) - 1

    def rows(self, tokens: Array) -> Array:
        """(n,) tokens to (n, 768) float32 rows."""
        planes = np.unpackbits(self._codes[self._places[tokens]], axis=2)
        bits = planes.shape[1]
        levels = (planes << np.arange(bits, dtype=np.uint8)[:, None]).sum(axis=1)
        rows = (levels - _middle(bits)) * self._scales[tokens, None] * self._columns
        is_exact = tokens < len(self._exact)
        rows[is_exact] = self._exact[tokens[is_exact]]
        return rows.astype(np.float32)


def _middle(bits: int) -> float:
    return (2**bits - 1) / 2


def _pack(levels: Array, bits: int) -> Array:
    """(n, 768) levels to (n, bits, 96) bit planes, the lowest first."""
    return np.stack([np.packbits(levels & (1 << bit), axis=1) for bit in range(bits)], axis=1)
