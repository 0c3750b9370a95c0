"""From a file to its assets. Reading replaces the Blender session, so only workers do it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.assets import Needs
from ..core.errors import NoSurfaceError
from ..core.formats import formats
from ..core.geometry.mesh import Array, Mesh
from ..core.limits import Limits
from . import blend_file
from .colours import face_colours
from .extract import SceneGeometry, metres_a_unit
from .links import BrokenLinks
from .opening import open_file


@dataclass(frozen=True)
class SourceAsset:
    """`kind` is "object" or "collection" for a part of a file, and "file" for all of it."""

    mesh: Mesh
    kind: str = "file"
    name: str = ""
    catalog_id: str = ""
    preview: Array | None = None
    unit: float = 1.0
    y_up_habit: float | None = None
    members: list[str] = field(default_factory=list)
    # Its file, and its objects while that is open. A mesh that Blender never held has neither.
    path: Path | None = None
    objects: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class FoundAsset:
    """An asset of the open file. `read` gives it in metres, or raises its own fault."""

    kind: str
    name: str
    read: Callable[[], SourceAsset]


def find_assets(
    path: Path, needs: Needs, coloured: bool, limits: Limits, split: bool, apart: bool = False
) -> list[FoundAsset]:
    """Open the file and list its assets. The other files that they use are added to `needs`.

    Assets are evaluated all at once, which is faster, unless they are to be kept `apart`.
    """
    kind = formats.format_of(path)
    habit = formats.Y_UP_HABIT.get(kind)
    if plain := open_file(path, needs, limits):
        return [FoundAsset("file", "", partial(SourceAsset, plain, y_up_habit=habit))]
    assets = blend_file.marked_assets() or _unmarked_assets(split)
    links, metres = BrokenLinks(), metres_a_unit(bpy.context.scene)
    paint = partial(face_colours, needs=needs) if coloured else None

    def geometry_of(objects: list[Any]) -> SceneGeometry:
        with blend_file.evaluated_for_render(objects) as depsgraph:
            return SceneGeometry(depsgraph, objects, paint)

    @cache
    def together() -> SceneGeometry | None:
        if apart or len(assets) == 1:
            return None
        # Whatever fails here fails again for its own asset alone.
        with suppress(Exception):
            return geometry_of([member for _, members in assets for member in members])
        return None

    def read(block: Any, members: list[Any]) -> SourceAsset:
        is_object = _kind_of(block) == "object"
        links.check(members, [] if is_object else blend_file.rendered_collections(block))
        mesh = (together() or geometry_of(members)).mesh(members, limits)
        names = [member.name for member in members if not member.library]
        is_marked = bool(block and block.asset_data)
        return SourceAsset(
            replace(mesh, vertices=mesh.vertices * metres),
            kind=_kind_of(block),
            name=block.name if block else "",
            catalog_id=block.asset_data.catalog_id if is_marked else "",
            preview=_preview(block) if is_marked else None,
            unit=metres,
            y_up_habit=habit,
            members=names if kind == "Blender" or block else [],
            path=path,
            objects=members,
        )

    return [
        FoundAsset(_kind_of(block), block.name if block else "", partial(read, block, members))
        for block, members in assets
    ]


def _kind_of(block: Any) -> str:
    if block is None:
        return "file"
    return "object" if isinstance(block, bpy.types.Object) else "collection"


def _unmarked_assets(split: bool) -> list[tuple[Any, list[Any]]]:
    shown = blend_file.rendered_objects()
    hidden = set(bpy.context.scene.objects).difference(shown)
    if any(one.type == "MESH" for one in hidden) and all(
        one.type in blend_file.STUDIO for one in shown
    ):
        raise NoSurfaceError("no surface: all of its meshes are disabled in renders")
    return blend_file.families(shown) if split and shown else [(None, shown)]


def _preview(block: Any) -> Array | None:
    if not block.preview or min(block.preview.image_size) == 0:
        return None
    width, height = block.preview.image_size
    packed = np.empty(width * height, np.int32)
    block.preview.image_pixels.foreach_get(packed)
    return packed.view(np.uint8).reshape(height, width, 4)[::-1] if packed.any() else None
