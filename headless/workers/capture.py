"""Inside Blender: from a mesh to its products."""

from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from ...bpy_render.reading import SourceAsset
from ...bpy_render.studio import Studio
from ...bpy_render.traits import asset_traits
from ...core.assets import Facts
from ...core.descriptors.table import of_single
from ...core.geometry.mesh import Y_TO_Z, Array, Mesh, for_drawing, normalise
from ...core.geometry.standing import Y, Z, first_belief, look_around
from ...core.geometry.upright import stances
from .jobs import Captured, Drawn, Recipe
from .networks import VOTES

_WITHIN_45_DEGREES = 0.7
_NO_SURFACE = Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))


class Computer(Protocol):
    """`Networks`, in this process or in its supervisor's."""

    def begin(self, recipe: Recipe, surface: Mesh) -> None: ...

    def compute(self, recipe: Recipe, drawn: Drawn) -> dict[str, Any]: ...


def capture(source: SourceAsset, recipe: Recipe, studio: Studio, networks: Computer) -> Captured:
    surface, size = normalise(source.mesh)
    traits = asset_traits(source, surface, size) if "traits" in recipe.products else {}
    networks.begin(recipe, surface)
    made: dict[str, Any] = {}
    drawn, y_up = Drawn(surface, {}, traits=traits), False
    if recipe.views or recipe.upright or "thumbnail" in recipe.products:
        drawn, made, y_up = _draw(source, drawn, recipe, studio, networks)
    rest = replace(recipe, products=[name for name in recipe.products if name not in made])
    made = {name: made[name] for name in made.keys() & recipe.products}
    made |= networks.compute(rest, drawn)
    if source.single and recipe.descriptors:
        alone = SourceAsset(source.single, hints=source.hints)
        single = capture(alone, recipe.descriptors_only, studio, networks).products
        made |= {of_single(name): vector for name, vector in single.items()}
    facts = Facts(
        source.kind,
        source.name,
        source.catalog_id,
        len(source.mesh.triangles),
        (size[[0, 2, 1]] if y_up else size).tolist(),
        source.unit,
        y_up,
        source.members,
        source.left_out,
        source.tags,
        source.description,
    )
    return Captured(facts, made)


def _draw(
    source: SourceAsset, drawn: Drawn, recipe: Recipe, studio: Studio, networks: Computer
) -> tuple[Drawn, dict[str, Any], bool]:
    """The pictures, the products that were made to stand them up, and `Facts.y_up`."""
    ways, simple = stances(drawn.surface), for_drawing(drawn.surface)
    views = {name: studio.views(simple, one, ways.likeliest) for name, one in recipe.views.items()}
    made = {}
    if recipe.witness:
        asked = replace(recipe, products=[recipe.witness, VOTES])
        made = networks.compute(asked, Drawn(_NO_SURFACE, views))
    belief = prior = first_belief(ways, made.get(VOTES), source.hints)

    def glance(name: str, frame: Array, pose: int) -> tuple[Array, float]:
        one = replace(recipe.upright[name], poses=[recipe.upright[name].poses[pose]])
        view = Drawn(_NO_SURFACE, {name: studio.upright_views(simple, one, frame)})
        seen = networks.compute(replace(recipe, products=[name, VOTES]), view)
        return seen[name][0], float(seen[VOTES][0])

    for name, settings in recipe.upright.items():
        if name in recipe.products:
            belief, made[name] = look_around(prior, len(settings.poses), partial(glance, name))
        else:
            views[name] = studio.upright_views(simple, settings, prior.upright)
    if "thumbnail" not in recipe.products:
        return replace(drawn, views=views), made, False
    picture = source.preview
    if picture is None:
        picture = studio.thumbnail(source.mesh, _as_filed(belief.upright))
    y_up = not source.states_up and belief.logit_of(Y) > belief.logit_of(Z)
    return replace(drawn, views=views, picture=picture), made, y_up


def _as_filed(upright: Array) -> Array:
    """A file that stands along Z or Y knows its front, and its exact up, better than we do."""
    if upright[2, 2] > _WITHIN_45_DEGREES:
        return np.eye(3)
    return Y_TO_Z if upright[2, 1] > _WITHIN_45_DEGREES else upright
