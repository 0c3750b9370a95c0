"""The files other than libraries that give shape to the objects of an open .blend file."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy

from .node_trees import imported_files, is_import, modifier_inputs
from .paths import location


def essential_files() -> dict[Any, list[Path]]:
    """For each object or cache, the files without which its shape is wrong."""
    files = {cache: [location(cache)] for cache in bpy.data.cache_files if cache.users}
    has_imports = any(is_import(node) for tree in bpy.data.node_groups for node in tree.nodes)
    for member, modifier in _rendered_modifiers():
        stored = []
        if modifier.type == "MESH_CACHE" and modifier.filepath:
            stored = [(modifier.filepath, member)]
        elif has_imports and modifier.type == "NODES" and modifier.node_group:
            stored = list(imported_files(modifier.node_group, modifier_inputs(modifier)))
        for name, owner in stored:
            files.setdefault(member, []).append(_place(name, owner))
    return files


def refining_files() -> Iterator[Path]:
    """Those without which Blender still shows much the same, or works it out again."""
    for block in (*bpy.data.fonts, *bpy.data.volumes, *_shaping_images()):
        if block.users and not block.packed_file and block.filepath not in {"", "<builtin>"}:
            yield location(block)
    for member, modifier in _rendered_modifiers():
        if modifier.type == "MULTIRES" and modifier.is_external:
            yield _place(modifier.filepath, member)
        for bake in modifier.bakes if modifier.type == "NODES" else []:
            if bake.use_custom_path and bake.directory:
                yield from _baked_files(_place(bake.directory, member))
            elif modifier.bake_directory:
                folder = _place(modifier.bake_directory, member)
                yield from _baked_files(folder / str(bake.bake_id))


def _rendered_modifiers() -> Iterator[tuple[Any, Any]]:
    for member in bpy.data.objects:
        yield from ((member, one) for one in member.modifiers if one.show_render)


def _place(stored: str, owner: Any) -> Path:
    return location(SimpleNamespace(filepath=stored, library=owner.library))


def _shaping_images() -> list[Any]:
    """Those that a modifier or geometry nodes read, and not only a material."""

    def shapes(user: Any) -> bool:
        if isinstance(user, bpy.types.Object):
            return bool(user.modifiers)
        return isinstance(user, bpy.types.Texture | bpy.types.GeometryNodeTree) and user.users > 0

    uses = bpy.data.user_map(subset=list(bpy.data.images)) if bpy.data.images else {}
    return [image for image, users in uses.items() if any(map(shapes, users))]


def _baked_files(folder: Path) -> Iterator[Path]:
    """The current frame's, and the first, which is a still's. A whole bake is too much to hash."""
    frame = f"{bpy.context.scene.frame_current:05}_00000"
    for part, suffix in (("meta", ".json"), ("blobs", ".blob")):
        yield folder / part / f"{frame}{suffix}"
        yield from sorted((folder / part).glob(f"*{suffix}"))[:1]
