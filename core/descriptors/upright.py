"""The upright descriptor: SigLIP 2 on views of a shape that has been stood up.

`geometry.standing` decides which views are drawn, and pools what is made of them here.
"""

from pathlib import Path

import numpy as np

from ..geometry.mesh import Array
from ..models.model_folder import TRUNK
from ..models.runtime import open_network
from .table import Describe

_SHARE = 0.7
# Between these cosines of the loop views, they take over. They need no up, so they can vouch for a
# copy that was stood up another way.
_VOUCHING = (0.85, 0.96)


def load(folder: Path, threads: int) -> Describe:
    trunk, head = open_network(folder, threads, TRUNK), open_network(folder)

    def glance(surface: object, views: Array) -> tuple[Array, Array]:
        """(v, d) embeddings, and (v,) the log odds that each view is upright."""
        (vectors,) = trunk.run(["vectors"], {"views": views})
        embeddings, uprightness = head.run(None, {"vectors": vectors})
        return embeddings, uprightness

    return glance


def join(loops: Array, upright: Array) -> Array:
    mixed = np.where(np.isnan(upright), loops, loops + _SHARE * (upright - loops))
    vouched = np.interp(loops, _VOUCHING, (0, 1)).astype(mixed.dtype)
    return mixed + vouched * (loops - mixed).clip(0)
