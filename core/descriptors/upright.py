"""The upright descriptor: SigLIP 2 on views of a shape that has been stood up.

`geometry.standing` decides which views are drawn, and a worker's `Sitting` pools the results.
"""

from pathlib import Path

import numpy as np

from ..geometry.mesh import Array
from ..models.model_folder import TRUNK, upright_views
from ..models.runtime import open_network
from .look import unit
from .table import Describe

_SHARE = 0.7
# Between these cosines of the loop views, they take over. They need no up, so they can vouch for a
# copy that was stood up another way.
_VOUCHING = (0.85, 0.96)


def load(folder: Path, threads: int) -> Describe:
    from ..pictures.photos import framed

    trunk, head = open_network(folder, threads, TRUNK), open_network(folder)
    size = upright_views(folder).size

    def glance(surface: object, views: Array) -> tuple[list[Array], Array]:
        """(v, e) embeddings with the network's own (v, d) unit vectors, and (v,) uprightness.

        That is the log odds that each view is upright. Views are grey, RGB, or RGBA of any size.
        """
        if views.ndim == 3:
            views = views[..., None].repeat(3, axis=3)
        elif views.shape[3] == 4:
            views = np.array([framed(view, size) for view in views])
        (vectors,) = trunk.run(["vectors"], {"views": views})
        embeddings, uprightness = head.run(None, {"vectors": vectors})
        return [embeddings, unit(vectors)], uprightness

    return glance


def join(loops: Array, upright: Array) -> Array:
    mixed = np.where(np.isnan(upright), loops, loops + _SHARE * (upright - loops))
    low, high = _VOUCHING
    vouched = ((loops - low) / (high - low)).clip(0, 1)
    return mixed + vouched * (loops - mixed).clip(0)
