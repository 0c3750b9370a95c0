"""What to search with: objects as they look now, or an asset in a file. Changes nothing."""

import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ..core.choosing.rules import Rules, bare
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
from .marks import SOURCE_NAME, SOURCE_PATH, is_placed

# Enough for a few of Blender's spheres, at 960 triangles each.
_BLOCK_OUT_TRIANGLES = 5000
# Things that together span this many times the largest are not the parts of one.
_SCATTERED = 2.5


def new_token() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Question:
    """A query, what the panel calls it, and where it may be indexed, so as not to find itself.

    `name_words` are what a block-out's name says that it is meant to be. `size` is the longest
    side in metres, or 0 if that is not known.
    """

    query: Query | PixelsQuery
    label: str
    origins: list[Origin] = field(default_factory=list)
    name_words: str = ""
    size: float = 0.0
    token: str = field(default_factory=new_token)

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
    """Of the `members`, only the model counts.

    By default they are the selected faces in Edit Mode, or else the thing that `roots` stand for.
    """
    from ..bpy_render.extract import with_descendants
    from .seen import Seen
    from .selected_faces import selected_faces
    from .things import Things, within_reach

    if not members and (faces := selected_faces(roots, _own_frame(roots[0]))):
        mesh, count = faces
        label = f"{'a face' if count == 1 else f'{count:,} faces'} of {roots[0].name}"
        return _mesh_question(context, mesh, roots[0], label, is_whole=True)
    objects = members or within_reach(roots)
    seen, wanted, suffix = Seen(context, objects, rules), set(roots), ""
    things = Things(seen.geometry)
    if not members and (found := things.of(roots)):
        thing, count = _thing_to_ask_with(found, roots[0], things)
        objects = with_descendants(thing)
        # A placed asset goes by its root, whichever of its parts are selected.
        roots = [one for one in roots if one in thing and not is_placed(one)] or thing[:1]
        suffix = f", one of {count:,}" if count > 1 else ""
    label = (roots[0].name if len(roots) == 1 else f"{len(roots)} objects") + suffix
    mesh = seen.model(objects, wanted, _own_frame(roots[0]))
    if not len(mesh.triangles):
        raise NoSurfaceError(f"{label} shows no surface. Select a mesh, or its parent.")
    sources = sorted({source for root in roots for source in _sources(root)})
    is_block_out = len(mesh.triangles) <= _BLOCK_OUT_TRIANGLES and not any(map(_is_asset, objects))
    return replace(
        _mesh_question(context, mesh, roots[0], label, is_whole=len(roots) > 1),
        origins=[Origin(Path(path), name) for path, name in sources],
        name_words=_name_words(roots) if is_block_out else "",
    )


def _thing_to_ask_with(found: list[Any], active: Any, things: Any) -> tuple[list[Any], int]:
    """The active one of several things, and their number. A few near ones are taken as one."""
    from .things import span

    are_alike = len(set(map(things.vertex_count, found))) == 1
    everything = [part for thing in found for part in thing]
    if not are_alike and span(everything) < _SCATTERED * max(map(span, found)):
        return everything, 1
    return next((thing for thing in found if active in thing), found[0]), len(found)


def _own_frame(member: Any) -> Any:
    """World to local space, without the scale, which counts as a part of the shape."""
    location, rotation, _ = member.matrix_world.decompose()
    return Matrix.LocRotScale(location, rotation, None).inverted()


def _mesh_question(context: Any, mesh: Any, lead: Any, label: str, is_whole: bool) -> Question:
    from ..bpy_render.extract import metres_a_unit

    up, (low, high) = list(_own_frame(lead).col[2].xyz), mesh.bounds()
    query = MeshQuery(mesh.vertices.astype("float32"), mesh.triangles, is_whole=is_whole, up=up)
    return Question(query, label, size=float((high - low).max()) * metres_a_unit(context.scene))


def file_query(path: str, name: str, kind: str) -> Question:
    return Question(FileQuery(Path(path), name, kind), name, [Origin(Path(path), name)])


def stored_query(entry: Entry) -> Question:
    origins = [Origin(entry.path, entry.name)]
    return Question(StoredQuery(entry), entry.name, origins, size=max(entry.size))


def _is_asset(member: Any) -> bool:
    """Whether it is marked as an asset, or came from another file as one."""
    blocks = filter(
        None, [member, member.data, member.instance_collection, *member.users_collection]
    )
    return is_placed(member) or any(
        block.asset_data or block.library or block.library_weak_reference for block in blocks
    )


def _name_words(roots: list[Any]) -> str:
    from ..core.search.vocabulary import meaningful_words

    # Differing names, such as "seat", "back" and "leg", name parts and not the whole.
    meanings = {meaningful_words(root.name) for root in roots} - {""}
    return meaningful_words(roots[0].name) if len(meanings) == 1 else ""


def _sources(root: Any) -> list[tuple[str, str]]:
    """The files and asset names that an object may be indexed under."""
    sources = [(root[SOURCE_PATH], root.get(SOURCE_NAME, ""))] if is_placed(root) else []
    blocks = [root, *root.users_collection, root.instance_collection, root.parent]
    for block in filter(None, blocks):
        if block.library:
            sources.append((bpy.path.abspath(block.library.filepath), block.name))
        elif bpy.data.filepath:
            sources.append((bpy.data.filepath, block.name))
    # Appended data keeps a weak reference to its source. `id_name` has a two-letter type prefix.
    for block in filter(None, [*blocks, root.data]):
        if origin := block.library_weak_reference:
            path = bpy.path.abspath(origin.filepath)
            sources += [(path, origin.id_name[2:]), (path, bare(root.name))]
    return [(str(path), str(name)) for path, name in sources]
