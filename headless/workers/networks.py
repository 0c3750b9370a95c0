"""The parts of describing an asset that need more than Blender's own numpy."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.geometry.mesh import Mesh
from ...core.geometry.upright import stance, up_scores
from ..process.wire import Message


class Networks:
    """`compute` takes and returns plain data, so that it can also be called through a pipe."""

    def __init__(self, models: dict[str, str], threads: int) -> None:
        self.models, self._threads = models, threads
        self._aside = ThreadPoolExecutor(1)

    def compute(self, products: list[str], asset: Message) -> Message:
        """Make `products` from the asset's "views", "vertices" and "triangles" and "picture"."""
        made = {}
        # Last, so that a spectrum that is under way is not waited for.
        for product in sorted(set(products) - {"traits"}, key="pose".__eq__):
            name, *details = product.split(":")
            made[product] = getattr(self, f"_make_{name}")(asset, *details)
        return made

    def begin(self, products: list[str], asset: Message) -> None:
        """The spectrum can use only one core, so it starts while the views are still to come."""
        if self._threads > 1 and "pose" in products:
            asset["pending pose"] = self._aside.submit(self._pose.describe, _surface(asset))

    def _make_shape(self, asset: Message) -> Any:
        return self._shape.describe(asset["views"])

    def _make_features(self, asset: Message) -> Any:
        return [part.astype("float16") for part in self._shape.features(asset["views"])]

    def _make_pose(self, asset: Message) -> Any:
        pending = asset.get("pending pose")
        return pending.result() if pending else self._pose.describe(_surface(asset))

    def _make_spectral(self, asset: Message, kind: str) -> Any:
        from ...core.spectral.features import pose_features

        return pose_features(_surface(asset), kind)

    def _make_stance(self, asset: Message) -> Any:
        return stance(_surface(asset))

    def _make_up(self, asset: Message) -> Any:
        return int(up_scores(_surface(asset)).argmax())

    def _make_thumbnail(self, asset: Message) -> Any:
        from ...core.pictures.pictures import encode_thumbnail

        return encode_thumbnail(asset["picture"])

    def _make_views(self, asset: Message) -> Any:
        return asset["views"]

    def _make_surface(self, asset: Message) -> Any:
        return [asset["vertices"], asset["triangles"]]

    @cached_property
    def _shape(self) -> Any:
        from ...core.descriptors.shape import ShapeModel

        return ShapeModel(Path(self.models["shape"]), self._threads)

    @cached_property
    def _pose(self) -> Any:
        from ...core.descriptors.pose import PoseModel

        return PoseModel(Path(self.models["pose"]))


def _surface(asset: Message) -> Mesh:
    return Mesh(asset["vertices"], asset["triangles"])
