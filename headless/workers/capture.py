"""Inside Blender: from a mesh to the arrays that its descriptors and thumbnail are made of."""

from dataclasses import replace

import numpy as np

from ...bpy_render.colours import CLAY
from ...bpy_render.reading import SourceAsset
from ...bpy_render.studio import Studio
from ...bpy_render.traits import asset_traits
from ...core.assets import Facts
from ...core.geometry.mesh import Y_TO_Z, normalise
from ...core.geometry.upright import stands_on_y
from .jobs import Captured, Drawn, Recipe
from .networks import Networks


def capture(
    source: SourceAsset, recipe: Recipe, studio: Studio, networks: Networks | None
) -> Captured:
    surface, size = normalise(source.mesh)
    bare = replace(surface, colours=None)
    traits = asset_traits(source, surface, size) if "traits" in recipe.products else {}
    if networks:
        networks.begin(recipe, bare)
    views = {name: studio.views(surface, settings) for name, settings in recipe.views.items()}
    y_up, picture = False, None
    if "thumbnail" in recipe.products:
        y_up = source.y_up_habit is not None and stands_on_y(surface, source.y_up_habit)
        if surface.colours is None:
            surface = replace(surface, colours=np.broadcast_to(CLAY, surface.triangles.shape))
        if y_up:
            surface, size = surface.turned(Y_TO_Z), size[[0, 2, 1]]
        picture = studio.thumbnail(surface) if source.preview is None else source.preview
    triangles = len(source.mesh.triangles)
    facts = Facts(
        source.kind,
        source.name,
        source.catalog_id,
        triangles,
        size.tolist(),
        source.unit,
        y_up,
        source.members,
    )
    drawn = Drawn(bare, views, picture, traits)
    return Captured(facts, networks.compute(recipe, drawn) if networks else drawn)
