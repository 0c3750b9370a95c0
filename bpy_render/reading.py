"""From a file to its assets. Reading replaces the Blender session, so only workers do it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.assets import Needs
from ..core.choosing.model import Model, choose_parts, model_of
from ..core.choosing.parts import Part
from ..core.choosing.rules import LeftOut, Rules, matches
from ..core.errors import NoSurfaceError
from ..core.formats import formats
from ..core.formats.up_axis import WITHOUT_UP, up_hints
from ..core.geometry.mesh import Array, Mesh
from ..core.geometry.standing import Hint
from ..core.limits import Limits
from . import blend_file
from .colours import face_colours
from .extract import SceneGeometry, metres_a_unit, place_pieces
from .links import BrokenLinks
from .opening import open_file
from .unmarked import unmarked_assets
from .unseen import DEFAULT_CUBE, Appearances

_PRINTED = {"STL", "3MF", "OBJ"}


@dataclass(frozen=True)
class SourceAsset:
    """`kind` is "object" or "collection" for a part of a file, and "file" for all of it."""

    mesh: Mesh
    kind: str = "file"
    name: str = ""
    catalog_id: str = ""
    tags: list[str] = field(default_factory=list)
    description: str = ""
    preview: Array | None = None
    unit: float = 1.0
    # The evidence for the up axis, and whether the format defines one.
    hints: list[Hint] = field(default_factory=list)
    states_up: bool = False
    members: list[str] = field(default_factory=list)
    # Its file, and its objects while that is open. A mesh that Blender never held has neither.
    path: Path | None = None
    objects: list[Any] = field(default_factory=list)
    # As in `Model`.
    left_out: list[LeftOut] = field(default_factory=list)
    single: Mesh | None = None

    @classmethod
    def of(cls, model: Model, **more: Any) -> "SourceAsset":
        return cls(model.mesh, left_out=model.left_out, single=model.single, **more)


@dataclass(frozen=True)
class FoundAsset:
    """An asset of the open file. `read` gives it in metres, or raises its own fault."""

    kind: str
    name: str
    read: Callable[[], SourceAsset]


def find_assets(
    path: Path,
    needs: Needs,
    coloured: bool,
    limits: Limits,
    split: bool,
    apart: bool = False,
    rules: Rules | None = None,
) -> list[FoundAsset]:
    """Open the file and list its assets. The other files that they use are added to `needs`.

    Assets are evaluated all at once, which is faster, unless they are to be kept `apart`.
    """
    kind = formats.format_of(path)
    states_up = kind not in WITHOUT_UP
    # A format that has no up axis may stand on either of the usual two.
    ups, rules = [2] if states_up else [2, 1], rules or Rules()
    if plain := open_file(path, needs, limits):
        return [FoundAsset("file", "", partial(_bare_asset, plain, ups, path, rules))]
    appearances = Appearances(is_imported=kind != "Blender")
    assets = blend_file.marked_assets() or unmarked_assets(split, appearances, rules)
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
        pieces = (together() or geometry_of(members)).pieces(members)
        meshes = place_pieces(pieces, limits, np.diag([metres, metres, metres, 1]))
        parts = {
            part.wanted_by(rules): piece.source
            for piece, mesh in zip(pieces, meshes, strict=True)
            for part in appearances.parts(piece, mesh, piece.source == block, block)
        }
        if parts and all(part.unseen == DEFAULT_CUBE for part in parts) and not block:
            raise NoSurfaceError("no model: its assets are materials, worlds or the like")
        reasons = choose_parts(list(parts), rules, ups)
        is_whole = all(matches(rules.keep, part.names) for part in parts if part not in reasons)
        model = model_of(list(parts), reasons, ups, kind in _PRINTED, is_whole)
        dropped = set(parts.values()) - {parts[part] for part in parts if part not in reasons}
        names = [member.name for member in members if not member.library]
        is_marked = bool(block and block.asset_data)
        return SourceAsset.of(
            model,
            kind=_kind_of(block),
            name=block.name if block else "",
            catalog_id=block.asset_data.catalog_id if is_marked else "",
            tags=[tag.name for tag in block.asset_data.tags] if is_marked else [],
            description=block.asset_data.description if is_marked else "",
            preview=_preview(block) if is_marked else None,
            unit=metres,
            hints=up_hints(model.mesh, path),
            states_up=states_up,
            members=names if kind == "Blender" or block else [],
            path=path,
            objects=[member for member in members if member not in dropped],
        )

    return [
        FoundAsset(_kind_of(block), block.name if block else "", partial(read, block, members))
        for block, members in assets
    ]


def mesh_asset(mesh: Mesh, is_whole: bool) -> SourceAsset:
    """A mesh that is given, not read. One that `is_whole` loses no speck."""
    return SourceAsset.of(model_of([Part([""], mesh)], {}, [], is_whole=is_whole))


def _bare_asset(mesh: Mesh, ups: list[int], path: Path, rules: Rules) -> SourceAsset:
    model = model_of([Part([""], mesh)], {}, ups, is_whole=matches(rules.keep, [""]))
    return SourceAsset.of(model, hints=up_hints(model.mesh, path))


def _kind_of(block: Any) -> str:
    if block is None:
        return "file"
    return "object" if isinstance(block, bpy.types.Object) else "collection"


def _preview(block: Any) -> Array | None:
    if not block.preview or min(block.preview.image_size) == 0:
        return None
    width, height = block.preview.image_size
    packed = np.empty(width * height, np.int32)
    block.preview.image_pixels.foreach_get(packed)
    return packed.view(np.uint8).reshape(height, width, 4)[::-1] if packed.any() else None
