"""The pose descriptor of a surface: spectral features through a trained network."""

from pathlib import Path

from ..errors import ModelError
from ..geometry.mesh import Array, Mesh
from ..models.model_folder import read_manifest
from ..models.runtime import open_network
from ..spectral.features import FEATURES, pose_features
from .table import Describe


def load(folder: Path, threads: int) -> Describe:
    model = PoseModel(folder)
    return lambda surface, views: model.describe(surface)


class PoseModel:
    """A model folder whose "descriptor" is "pose", ready to describe surfaces."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        manifest = read_manifest(folder)
        if manifest.get("descriptor") != "pose":
            raise ModelError(f"{folder} does not hold a pose model")
        self.features = str(manifest.get("features"))
        if self.features not in FEATURES:
            raise ModelError(f"{folder} needs features that are unknown here: {self.features}")
        self._folder = folder
        self._network = open_network(folder, threads)

    def describe(self, surface: Mesh) -> Array:
        """A (d,) float32 unit vector for `surface`, an output of `normalise`."""
        return self.embed(pose_features(surface, self.features)[None])[0]

    def embed(self, features: Array) -> Array:
        """(n, d) descriptors of (n, f) float32 rows of `pose_features(surface, self.features)`."""
        expected = self._network.get_inputs()[0].shape[1]
        if features.shape[1] != expected:
            raise ModelError(
                f"{self._folder} was trained on {expected} values a shape, but "
                f"{self.features} features have {features.shape[1]}"
            )
        return self._network.run(None, {"features": features})[0]
