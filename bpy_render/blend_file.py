"""Opening a .blend file, and finding the objects that make up each of its assets."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy

from ..core.assets import Needs
from ..core.errors import UnusableFileError
from ..core.formats.formats import read_part
from ..core.formats.tidy import shortened
from .extract import children_by_parent
from .importers import last_line
from .links import linked_files

STUDIO = {"CAMERA", "LIGHT"}
# A file that was saved this recently may have been saved just now, by another machine's clock.
_CLOCK_SKEW_SECONDS = 600
# Subdivision has all but converged by this level, and each further one costs four times as much.
_ENOUGH_LEVELS = 2


def open_blend(path: Path, needs: Needs) -> None:
    """Replace the session with the file, without running anything in it."""
    with shortened(path) as short:
        _open(short)
        needs.add(*linked_files())
        # Libraries are known only once they have been read, and may have been saved in between.
        if any(map(_is_recent, linked_files())):
            _open(short)
            needs.add(*linked_files())


def _is_recent(path: Path) -> bool:
    with suppress(OSError):
        status = path.stat()
        return max(status.st_mtime, status.st_ctime) > time.time() - _CLOCK_SKEW_SECONDS
    return False


def _open(path: Path) -> None:
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        # Blender reports some harmless faults as errors, after it has loaded the whole file.
        if Path(bpy.data.filepath) != path:
            cause = last_line(error).rpartition(f"{path}'")[2].lstrip(",: ")
            saved_by = re.match(rb"BLENDER(?:[-_][vV]|\d\d-\d\dv)(\d+)", read_part(path))
            if "newer" in cause or (
                saved_by and divmod(int(saved_by[1]), 100) > bpy.app.version[:2]
            ):
                raise _too_new() from error
            raise UnusableFileError(f"damaged, cut off or not a .blend file: {cause}") from error
    # Blender opens many files from its successors, without the nodes that it does not know.
    if bpy.data.version[:2] > bpy.app.version[:2]:
        trees = [tree for tree in bpy.data.node_groups if tree.type == "GEOMETRY" and tree.users]
        if any(node.bl_idname == "NodeUndefined" for tree in trees for node in tree.nodes):
            raise _too_new()


def _too_new() -> UnusableFileError:
    return UnusableFileError(
        f"it was saved by a newer Blender than this one ({bpy.app.version_string}); "
        "index it with that version or a later one"
    )


def marked_assets() -> list[tuple[Any, list[Any]]]:
    """The open file's own marked objects and collections, each with the objects it consists of."""
    children = children_by_parent()

    def descendants(parent: Any) -> Iterator[Any]:
        for child in children[parent]:
            # A marked child is an asset of its own.
            if child.asset_data:
                continue
            if not child.hide_render:
                yield child
            yield from descendants(child)

    def is_marked(block: Any) -> bool:
        return bool(block.asset_data and not block.library)

    assets = [(root, [root, *descendants(root)]) for root in bpy.data.objects if is_marked(root)]
    for collection in filter(is_marked, bpy.data.collections):
        assets.append((collection, rendered_objects(collection)))
    # A marked light or camera does not stand for a file's model.
    is_lit_only = all(one.type in STUDIO for _, members in assets for one in members)
    return [] if is_lit_only else assets


def rendered_collections(holder: Any = None) -> list[Any]:
    """`holder` and the collections in it that would render; by default, those of the scene."""

    def in_layer(layer: Any) -> Iterator[Any]:
        if layer.collection.hide_render:
            return
        if not layer.exclude:
            yield layer.collection
        for child in layer.children:
            yield from in_layer(child)

    if holder is None:
        return list(in_layer(bpy.context.view_layer.layer_collection))
    children = (child for child in holder.children if not child.hide_render)
    return [holder, *(inner for child in children for inner in rendered_collections(child))]


def rendered_objects(holder: Any = None) -> list[Any]:
    """The objects of the collection `holder`, or of the scene, that would render; each once."""
    members = (member for one in rendered_collections(holder) for member in one.objects)
    return list(dict.fromkeys(member for member in members if not member.hide_render))


def families(objects: list[Any]) -> list[tuple[Any, list[Any]]]:
    """`objects` grouped under their topmost parents, looking inside a lone wrapper."""

    def ancestry(member: Any) -> list[Any]:
        return [*ancestry(member.parent), member] if member.parent else [member]

    lines = {member: ancestry(member) for member in objects}
    # Exporters often put a whole scene under one empty.
    while len(roots := {line[0] for line in lines.values()}) == 1:
        root = roots.pop()
        if root.type != "EMPTY" or root.is_instancer or not root.children:
            break
        lines = {member: line[1:] for member, line in lines.items() if member != root}
    groups: dict[Any, list[Any]] = {}
    for member, line in lines.items():
        groups.setdefault(line[0], []).append(member)
    return list(groups.items())


@contextmanager
def evaluated_for_render(objects: list[Any]) -> Iterator[Any]:
    """A dependency graph of `objects` as they would render. Changes the session, never the file.

    Python can only have a viewport's graph, so each viewport switch is set to its render value.
    """
    wanted = set(objects)
    for collection in bpy.data.collections:
        _assign(collection, "hide_viewport", collection.hide_render)
    for member in bpy.data.objects:
        _assign(member, "hide_viewport", member.hide_render and member not in wanted)
        _assign(member, "show_instancer_for_viewport", member.show_instancer_for_render)
        for modifier in member.modifiers:
            _assign(modifier, "show_viewport", modifier.show_render)
            if hasattr(modifier, "render_levels"):
                enough = max(modifier.levels, _ENOUGH_LEVELS)
                _assign(modifier, "levels", min(modifier.render_levels, enough))
    # A scene of its own shows objects that are hidden, excluded or in no scene at all.
    stage = bpy.data.scenes.new("Lookalike")
    stage.frame_current = bpy.context.scene.frame_current
    stage.render.fps = bpy.context.scene.render.fps
    for member in dict.fromkeys(objects):
        stage.collection.objects.link(member)
    layer = stage.view_layers[0]
    try:
        layer.update()
        yield layer.depsgraph
    finally:
        bpy.data.scenes.remove(stage)


def _assign(owner: Any, name: str, value: object) -> None:
    # Every assignment, even of the same value, makes Blender rebuild its graph.
    if getattr(owner, name) != value:
        setattr(owner, name, value)
