"""The parts of describing an asset that need more than Blender's own numpy."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.descriptors.table import DESCRIPTORS, Describe, Descriptor
from ...core.geometry.mesh import Array, Mesh
from ...core.geometry.upright import stances, up_scores
from ...core.models.model_folder import read_manifest
from .jobs import Drawn, Recipe

# Enough for two indexes with different models. Those of a replaced index are let go in time.
_MODELS_KEPT = 2 * len(DESCRIPTORS)
SPECTRAL = "spectral:"
# What a model says besides its descriptor: which way is up, or which class it sees.
VOTES = "votes"


class Networks:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._aside = ThreadPoolExecutor(1)
        self._loading: list[Future[Any]] = []
        self._begun: dict[str, Future[Array]] = {}
        self._model = lru_cache(_MODELS_KEPT)(self._load)
        self._trunk = lru_cache(1)(self._load_trunk)

    def prepare(self, recipe: Recipe) -> None:
        """Load the view networks on a spare core, while the file is read."""
        if self._threads > 1:
            seeing = (name for name in recipe.descriptors if name in recipe.views | recipe.upright)
            self._loading = [self._aside.submit(self._model, recipe.models[one]) for one in seeing]

    def begin(self, recipe: Recipe, surface: Mesh) -> None:
        """Start on the descriptors that can use only one core, while the views are drawn."""
        # One that failed to load does so again below, where it is reported.
        wait(self._loading)
        self._begun = {}
        for name in recipe.descriptors:
            descriptor, describe = self._model(recipe.models[name])
            if descriptor.uses_one_core and self._threads > 1:
                self._begun[name] = self._aside.submit(describe, surface, None)

    def compute(self, recipe: Recipe, drawn: Drawn) -> dict[str, Any]:
        begun = {name: self._begun.pop(name) for name in recipe.products if name in self._begun}
        made: dict[str, Any] = {}
        for name in recipe.products:
            if name not in {VOTES, *begun}:
                made[name] = self._make(name, recipe, drawn)
                if isinstance(made[name], tuple):
                    made[name], made[VOTES] = made[name]
        made |= {name: pending.result() for name, pending in begun.items()}
        return {name: made[name] for name in recipe.products}

    def _make(self, name: str, recipe: Recipe, drawn: Drawn) -> Any:
        if name in recipe.models:
            return self._model(recipe.models[name])[1](drawn.surface, drawn.views.get(name))
        if name.startswith(SPECTRAL):
            from ...core.spectral.features import pose_features

            return pose_features(drawn.surface, name.removeprefix(SPECTRAL))
        if name == "features":
            ((model, views),) = drawn.views.items()
            features = self._trunk(recipe.models[model]).features(views)
            return [part.astype("float16") for part in features]
        return _PLAIN_PRODUCTS[name](drawn)

    def _load(self, folder: Path) -> tuple[Descriptor, Describe]:
        descriptor = DESCRIPTORS[read_manifest(folder)["descriptor"]]
        return descriptor, descriptor.load(folder, self._threads)

    def _load_trunk(self, folder: Path) -> Any:
        from ...core.descriptors.shape import ShapeModel

        return ShapeModel(folder, self._threads)


def _thumbnail(drawn: Drawn) -> bytes:
    from ...core.pictures.pictures import encode_thumbnail

    assert drawn.picture is not None
    return encode_thumbnail(drawn.picture)


_PLAIN_PRODUCTS: dict[str, Callable[[Drawn], Any]] = {
    "thumbnail": _thumbnail,
    "traits": lambda drawn: drawn.traits,
    "views": lambda drawn: next(iter(drawn.views.values())),
    "surface": lambda drawn: [drawn.surface.vertices, drawn.surface.triangles],
    "stance": lambda drawn: stances(drawn.surface).likeliest,
    "up": lambda drawn: int(up_scores(drawn.surface).argmax()),
}
