"""Clustered faiss indexes whose vectors are padded with zeros, which change no distance.

faiss compares 8-bit vectors with SIMD only if their width is a multiple of its registers', and is
then eight times as fast.
"""

import math
from typing import Any

import faiss
import numpy as np

from ..geometry.mesh import Array

_SIMD_WIDTH = 16


def is_clustered(index: Any) -> bool:
    return hasattr(index, "nlist")


def padded(index: Any) -> Any:
    return index_of_width(index, _SIMD_WIDTH * math.ceil(index.d / _SIMD_WIDTH))


def index_of_width(index: Any, width: int) -> Any:
    """A clustered index with its vectors padded or cut to `width`. Any other stays as it is."""
    if index.d == width or not is_clustered(index):
        return index
    centroids = faiss.IndexFlatL2(width)
    centroids.add(rows_of_width(index.quantizer.reconstruct_n(0, index.nlist), width))
    resized = faiss.IndexIVFScalarQuantizer(centroids, width, index.nlist, index.sq.qtype)
    # Each dimension's minimum, and then each one's range.
    ranges = faiss.vector_to_array(index.sq.trained).reshape(2, index.d)
    faiss.copy_array_to_vector(rows_of_width(ranges, width).ravel(), resized.sq.trained)
    for cluster in range(index.nlist):
        if count := index.invlists.list_size(cluster):
            codes = faiss.rev_swig_ptr(index.invlists.get_codes(cluster), count * index.d)
            codes = rows_of_width(codes.reshape(count, index.d), width)
            ids = index.invlists.get_ids(cluster)
            resized.invlists.add_entries(cluster, count, ids, faiss.swig_ptr(codes))
    resized.is_trained, resized.ntotal = True, index.ntotal
    return resized


def rows_of_width(rows: Array, width: int) -> Array:
    """(n, width) the rows, padded or cut."""
    if rows.shape[1] == width:
        return rows
    resized = np.zeros((len(rows), width), rows.dtype)
    resized[:, : rows.shape[1]] = rows[:, :width]
    return resized
