"""Running an MLVCNN model with ONNX Runtime."""

from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import ModelError
from ..geometry.mesh import Array
from ..models.model_folder import TRUNK, open_network, read_manifest
from ..pictures.loops import ViewSettings


def view_settings(folder: Path) -> ViewSettings:
    try:
        return ViewSettings(**read_manifest(folder)["views"])
    except (KeyError, TypeError) as error:
        raise ModelError(f"{folder} holds no valid view settings: {error}") from error


class ShapeModel:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._folder, self._threads = folder, threads
        self._trunk = open_network(folder, threads, TRUNK)

    def features(self, views: Array) -> list[Array]:
        """The view network's vectors and feature maps for one shape's (v, size, size) views.

        Shapes are never batched together: int8 scales depend on all that is in the batch.
        """
        return list(self._trunk.run(None, {"views": views}))

    def describe(self, views: Array) -> Array:
        """The shape's unit-length descriptor."""
        vectors, maps = self.features(views)
        given = {"vectors": vectors[None], "maps": maps[None]}
        return self._head.run(
            None, {slot.name: given[slot.name] for slot in self._head.get_inputs()}
        )[0][0]

    @cached_property
    def _head(self) -> Any:
        return open_network(self._folder, 1)
