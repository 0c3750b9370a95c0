"""What to search with: objects as they look now, or an asset in a file. Changes nothing."""

import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import NoSurfaceError
from ..core.search.queries import Entry, FileQuery, MeshQuery, Origin, Query, StoredQuery

# Custom properties that say where an object that the add-on placed came from.
SOURCE_PATH, SOURCE_NAME = "lookalike_path", "lookalike_name"
PLACE_IN_ASSET = "lookalike_place"


@dataclass(frozen=True)
class Question:
    """A query, what the panel calls it, and where it may be indexed, so as not to find itself."""

    query: Query
    label: str
    origins: list[Origin]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


def chosen_objects(context: Any, scope: str) -> list[Any]:
    """The active object, alone or leading the selection. This works in a timer too."""
    objects = context.view_layer.objects
    active, selected = objects.active, list(objects.selected)
    if scope == "ACTIVE":
        return [active] if active else selected[:1]
    return sorted(selected, key=lambda one: one != active) or ([active] if active else [])


def object_query(context: Any, roots: list[Any]) -> Question:
    from mathutils import Matrix

    from ..bpy_render.extract import SceneGeometry, with_descendants
    from ..core.limits import Limits

    objects = with_descendants(roots)
    geometry = SceneGeometry(context.evaluated_depsgraph_get(), objects)
    # Its scale is part of an object's shape; its place and turn are not.
    location, rotation, _ = roots[0].matrix_world.decompose()
    mesh = geometry.mesh(objects, Limits(), Matrix.LocRotScale(location, rotation, None).inverted())
    label = roots[0].name if len(roots) == 1 else f"{len(roots)} objects"
    if not len(mesh.triangles):
        raise NoSurfaceError(f"{label} shows no surface. Select a mesh, or its parent.")
    sources = sorted({source for root in roots for source in _sources(root)})
    origins = [Origin(Path(path), name) for path, name in sources]
    return Question(MeshQuery(mesh.vertices.astype("float32"), mesh.triangles), label, origins)


def file_query(path: str, name: str, kind: str) -> Question:
    return Question(FileQuery(Path(path), name, kind), name, [Origin(Path(path), name)])


def stored_query(entry: Entry) -> Question:
    return Question(StoredQuery(entry), entry.name, [Origin(entry.path, entry.name)])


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
