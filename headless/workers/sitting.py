"""Inside Blender: an asset's views and thumbnail, and the descriptors that decide how it stands."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ...bpy_render.reading import SourceAsset
from ...bpy_render.studio import Studio, front_first
from ...core.descriptors.look import look_model, unit
from ...core.descriptors.table import of_look
from ...core.geometry.mesh import Y_TO_Z, Array, Mesh, for_drawing
from ...core.geometry.standing import Belief, Y, Z, first_belief, look_around
from ...core.geometry.upright import stances
from .jobs import Drawn, Recipe
from .networks import VOTES

_WITHIN_45_DEGREES = 0.7
# A second picture of a scan would take seconds.
_MOST_FACES_FOR_A_BACK = 500_000
_NO_SURFACE = Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))


class Computer(Protocol):
    """`Networks`, in this process or in its supervisor's."""

    def prepare(self, recipe: Recipe) -> None: ...

    def begin(self, recipe: Recipe, surface: Mesh) -> None: ...

    def compute(self, recipe: Recipe, drawn: Drawn) -> dict[str, Any]: ...


class Sitting:
    """One asset before the cameras. `made` collects the products that come of it on the way."""

    def __init__(
        self, source: SourceAsset, recipe: Recipe, studio: Studio, networks: Computer
    ) -> None:
        self._source, self._recipe, self._studio, self._networks = source, recipe, studio, networks
        self.views: dict[str, Array] = {}
        self.made: dict[str, Any] = {}
        self.thumbnail: Array | None = None
        self.y_up = False
        # By model: the sum of its network's vectors for the upright views.
        self._seen: dict[str, Array] = {}

    def draw(self, surface: Mesh) -> None:
        recipe, ways, simple = self._recipe, stances(surface), for_drawing(surface)
        for name, loops in recipe.views.items():
            self.views[name] = self._studio.views(simple, loops, ways.likeliest)
        votes = None
        if recipe.witness:
            self.made[recipe.witness], votes = self._ask(recipe.witness, self.views[recipe.witness])
        belief = prior = first_belief(ways, votes, self._source.hints)
        for name, settings in recipe.upright.items():
            if name in recipe.products:
                belief = self._stand_up(name, simple, prior)
            else:
                self.views[name] = self._studio.upright_views(simple, settings, prior.upright)
        if "thumbnail" in recipe.products:
            self.y_up = not self._source.states_up and belief.logit_of(Y) > belief.logit_of(Z)
            self._draw_in_colour(_as_filed(belief.upright))

    def _stand_up(self, name: str, surface: Mesh, prior: Belief) -> Belief:
        settings, seen = self._recipe.upright[name], []

        def glance(frame: Array, pose: int) -> float:
            one = replace(settings, poses=[settings.poses[pose]])
            rows, uprightness = self._ask(name, self._studio.upright_views(surface, one, frame))
            seen.append(rows)
            return float(uprightness[0])

        belief, weights = look_around(prior, len(settings.poses), glance)
        embeddings, vectors = map(np.concatenate, zip(*seen, strict=True))
        self.made[name], self._seen[name] = unit(weights @ embeddings), weights @ vectors
        return belief

    def _draw_in_colour(self, upright: Array) -> None:
        """The thumbnail, and the looks. An asset without colours has shown its look already."""
        source, recipe = self._source, self._recipe
        looking = [name for name in self._seen if of_look(name) in recipe.products]
        is_coloured = bool(looking and source.mesh.paint)
        pictures = []
        if source.preview is None or is_coloured:
            mesh = source.mesh.without_loose_vertices()
            upright = front_first(mesh, upright)
            pictures.append(self._studio.thumbnail(mesh, upright))
            if is_coloured and len(mesh.triangles) <= _MOST_FACES_FOR_A_BACK:
                pictures.append(self._studio.back(mesh, upright))
        self.thumbnail = pictures[0] if source.preview is None else source.preview
        for name in looking:
            seen = self._seen[name]
            if is_coloured:
                glances = (self._ask(name, picture[None]) for picture in pictures)
                seen = np.sum([vectors[0] for (_, vectors), _ in glances], axis=0)
            self.made[of_look(name)] = look_model(recipe.models[name]).look(seen, is_coloured)

    def _ask(self, name: str, views: Array) -> tuple[Any, Array]:
        """What a model makes of some views, and what it says of which way is up."""
        asked = replace(self._recipe, products=[name, VOTES])
        made = self._networks.compute(asked, Drawn(_NO_SURFACE, {name: views}))
        return made[name], made[VOTES]


def _as_filed(upright: Array) -> Array:
    """A file that stands along Z or Y knows its front, and its exact up, better than we do."""
    if upright[2, 2] > _WITHIN_45_DEGREES:
        return np.eye(3)
    return Y_TO_Z if upright[2, 1] > _WITHIN_45_DEGREES else upright
