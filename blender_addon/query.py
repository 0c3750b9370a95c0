"""What to search with: objects as they look now, or an asset in a file. Changes nothing."""

import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..core.choosing.rules import Rules
from ..core.errors import NoSurfaceError
from ..core.search.queries import (
    Entry,
    FileQuery,
    MeshQuery,
    Origin,
    Query,
    ShapeQuery,
    StoredQuery,
)
from ..headless.panel.messages import PixelsQuery

# Custom properties that say where an object that the add-on placed came from.
SOURCE_PATH, SOURCE_NAME = "lookalike_path", "lookalike_name"
PLACE_IN_ASSET = "lookalike_place"
# Enough for a few of Blender's spheres, at 960 triangles each.
_BLOCK_OUT_TRIANGLES = 5000


@dataclass(frozen=True)
class Question:
    """A query, what the panel calls it, and where it may be indexed, so as not to find itself.

    `name_words` are what a block-out's name says that it is meant to be.
    """

    query: Query | PixelsQuery
    label: str
    origins: list[Origin] = field(default_factory=list)
    name_words: str = ""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def is_shape(self) -> bool:
        return isinstance(self.query, ShapeQuery)


def chosen_objects(context: Any, scope: str) -> list[Any]:
    """The active object, alone or leading the selection. This works in a timer too."""
    objects = context.view_layer.objects
    active, selected = objects.active, list(objects.selected)
    if scope == "ACTIVE":
        return [active] if active else selected[:1]
    return sorted(selected, key=lambda one: one != active) or ([active] if active else [])


def object_query(
    context: Any, roots: list[Any], rules: Rules, members: list[Any] | None = None
) -> Question:
    """Of the `members`, by default the `roots` and their children, only the model counts."""
    from mathutils import Matrix

    from ..bpy_render.extract import SceneGeometry, place_pieces, with_descendants
    from ..bpy_render.unseen import Appearances
    from ..core.choosing.model import choose_parts
    from ..core.geometry.mesh import join
    from ..core.limits import Limits

    objects = members or with_descendants(roots)
    pieces = SceneGeometry(context.evaluated_depsgraph_get(), objects).pieces(objects)
    # Its scale is part of an object's shape; its place and turn are not.
    location, rotation, _ = roots[0].matrix_world.decompose()
    meshes = place_pieces(pieces, Limits(), Matrix.LocRotScale(location, rotation, None).inverted())
    if len(pieces) > 1 or any(len(piece.source.material_slots) > 1 for piece in pieces):
        appearances, selected = Appearances(is_imported=False), set(roots)
        parts = [
            part.wanted_by(rules)
            for piece, mesh in zip(pieces, meshes, strict=True)
            for part in appearances.parts(piece, mesh, is_wanted=piece.source in selected)
        ]
        # An imported model's root may be turned so that its own Y is up.
        reasons = choose_parts(parts, rules, ups=[2, 1])
        meshes = [part.mesh for part in parts if part not in reasons]
    mesh = join(meshes)
    label = roots[0].name if len(roots) == 1 else f"{len(roots)} objects"
    if not len(mesh.triangles):
        raise NoSurfaceError(f"{label} shows no surface. Select a mesh, or its parent.")
    sources = sorted({source for root in roots for source in _sources(root)})
    origins = [Origin(Path(path), name) for path, name in sources]
    up = list(rotation.to_matrix()[2])
    query = MeshQuery(
        mesh.vertices.astype("float32"), mesh.triangles, is_whole=len(roots) > 1, up=up
    )
    is_block_out = len(mesh.triangles) <= _BLOCK_OUT_TRIANGLES and not any(map(_is_asset, objects))
    return Question(query, label, origins, _name_words(roots) if is_block_out else "")


def file_query(path: str, name: str, kind: str) -> Question:
    return Question(FileQuery(Path(path), name, kind), name, [Origin(Path(path), name)])


def stored_query(entry: Entry) -> Question:
    return Question(StoredQuery(entry), entry.name, [Origin(entry.path, entry.name)])


def _is_asset(member: Any) -> bool:
    """Whether it is marked as an asset, or came from another file as one."""
    blocks = filter(
        None, [member, member.data, member.instance_collection, *member.users_collection]
    )
    return SOURCE_PATH in member or any(
        block.asset_data or block.library or block.library_weak_reference for block in blocks
    )


def _name_words(roots: list[Any]) -> str:
    from ..core.search.vocabulary import meaningful_words

    # Among "seat", "back" and "leg", no name is that of the whole.
    meanings = {meaningful_words(root.name) for root in roots} - {""}
    return meaningful_words(roots[0].name) if len(meanings) == 1 else ""


def _sources(root: Any) -> list[tuple[str, str]]:
    """The files and asset names that an object may be indexed under."""
    sources = [(root[SOURCE_PATH], root.get(SOURCE_NAME, ""))] if SOURCE_PATH in root else []
    blocks = [root, *root.users_collection, root.instance_collection, root.parent]
    for block in filter(None, blocks):
        if block.library:
            sources.append((bpy.path.abspath(block.library.filepath), block.name))
        elif bpy.data.filepath:
            sources.append((bpy.data.filepath, block.name))
    # Blender remembers this much of what it has appended.
    for block in filter(None, [*blocks, root.data]):
        if origin := block.library_weak_reference:
            path = bpy.path.abspath(origin.filepath)
            sources += [(path, origin.id_name[2:]), (path, re.sub(r"\.\d{3}$", "", root.name))]
    return [(str(path), str(name)) for path, name in sources]
