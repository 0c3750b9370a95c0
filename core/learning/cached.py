"""An asset whose views, features or surface have been saved for later."""

from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Array


@dataclass(frozen=True)
class Cached:
    """The asset at `position` in the file at `path`, whose arrays lie in the .npz file `store`."""

    path: str
    kind: str
    name: str
    catalog_id: str
    store: str
    position: int

    def arrays(self, product: str) -> list[Array]:
        with np.load(self.store) as saved:
            prefix = f"{self.position}.{product}."
            return [saved[key] for key in saved.files if key.startswith(prefix)]
