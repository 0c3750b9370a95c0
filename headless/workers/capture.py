"""Inside Blender: from a mesh to the arrays that its descriptors and thumbnail are made of."""

from ...bpy_render.reading import SourceAsset
from ...bpy_render.studio import Studio
from ...bpy_render.traits import asset_traits
from ...core.assets import Facts
from ...core.formats.up_axis import resting_odds
from ...core.geometry.mesh import Array, Mesh, normalise
from ...core.geometry.upright import stands_on_y
from .jobs import Captured, Drawn, Recipe
from .networks import Networks


def capture(
    source: SourceAsset, recipe: Recipe, studio: Studio, networks: Networks | None
) -> Captured:
    surface, size = normalise(source.mesh)
    traits = asset_traits(source, surface, size) if "traits" in recipe.products else {}
    if networks:
        networks.begin(recipe, surface)
    views = {name: studio.views(surface, settings) for name, settings in recipe.views.items()}
    y_up, picture = False, None
    if "thumbnail" in recipe.products:
        y_up, picture = _picture(source, surface, studio)
        size = size[[0, 2, 1]] if y_up else size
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
        source.left_out,
    )
    drawn = Drawn(surface, views, picture, traits)
    products = networks.compute(recipe, drawn) if networks else drawn
    if not (source.single and recipe.descriptors):
        return Captured(facts, products)
    single = capture(SourceAsset(source.single), recipe.descriptors_only, studio, networks)
    return Captured(facts, products, single.products)


def _picture(source: SourceAsset, surface: Mesh, studio: Studio) -> tuple[bool, Array]:
    """Whether the asset stands on Y, and its thumbnail."""
    y_up = False
    if source.y_up_habit is not None:
        y_up = stands_on_y(surface, source.y_up_habit + resting_odds(source.mesh, source.path))
    return y_up, studio.thumbnail(source.mesh, y_up) if source.preview is None else source.preview
