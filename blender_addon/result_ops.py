"""Operators on a result."""

from typing import Any

import bpy

from ..core.errors import LookalikeError
from ..core.traits import listing
from .query import stored_query
from .session import session
from .state import Tile


class OnTile:
    tile: bpy.props.IntProperty(options={"HIDDEN", "SKIP_SAVE"}, min=0)
    report: Any

    def execute(self, context: Any) -> set[str]:
        try:
            if self.tile >= len(session.results.tiles):
                raise LookalikeError("That result is no longer shown. Search again.")
            self.act(context, session.results.tiles[self.tile])
        except LookalikeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def act(self, context: Any, tile: Tile) -> None:
        raise NotImplementedError


def _in_object_mode(operator: Any, context: Any) -> bool:
    operator.poll_message_set("Switch to Object Mode first")
    return bool(context.mode == "OBJECT")


def _select_only(context: Any, roots: list[Any]) -> None:
    context.view_layer.update()
    for member in list(context.view_layer.objects.selected):
        member.select_set(False)
    for root in (root for root in roots if root.name in context.view_layer.objects):
        root.select_set(True)
        context.view_layer.objects.active = root
    # Results that follow the selection should not run away from under the artist.
    session.notice_selection()


def describe(tile: Tile) -> str:
    asset = tile.asset
    size = " × ".join(f"{side:.3g}" for side in asset.size)
    copy = ", a duplicate of the query" if tile.is_duplicate else ""
    lines = [asset.name, f"Similarity: {asset.score:.0%}{copy}"]
    if tags := session.results.tags_of(tile):
        lines.append(f"Tags: {', '.join(one.tag for one in tags)}")
    lines += [f"Triangles: {asset.triangles:,}", f"Size: {size} m"]
    if asset.catalog:
        lines.append(f"Catalog: {asset.catalog}")
    if asset.left_out:
        lines.append(f"Left out: {listing(list(map(str, asset.left_out)))}")
    if len(tile.choices) > 1:
        lines.append(f"Versions and formats: {len(tile.choices)}")
    return "\n".join([*lines, f"Source: {asset.path}"])


class Add(OnTile, bpy.types.Operator):
    bl_idname = "lookalike.add"
    bl_label = "Add Asset"
    bl_options = {"UNDO", "INTERNAL"}

    link: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    poll = classmethod(_in_object_mode)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.link:
            return "Link at the 3D cursor, so that it follows changes to its .blend file"
        tiles = session.results.tiles[properties.tile : properties.tile + 1]
        return (
            "".join(f"{describe(tile)}\n\n" for tile in tiles)
            + "Click to add a copy at the 3D cursor"
        )

    def act(self, context: Any, tile: Tile) -> None:
        from .placing import bring_in

        if self.link and not is_linkable(tile):
            raise LookalikeError("Only assets in .blend files can be linked. Add a copy instead.")
        is_locked = context.collection.library or context.collection.override_library
        holder = context.scene.collection if is_locked else context.collection
        root = bring_in(tile.asset, holder, self.link)
        root.location = context.scene.cursor.location
        _select_only(context, [root])


class Replace(OnTile, bpy.types.Operator):
    """Put this asset in the place of each selected object"""

    bl_idname = "lookalike.replace"
    bl_label = "Replace with Asset"
    bl_options = {"UNDO", "INTERNAL"}

    fit: bpy.props.BoolProperty(name="Fit to Size", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        if not context.selected_objects:
            cls.poll_message_set("Select the objects to replace")
            return False
        return _in_object_mode(cls, context)

    def act(self, context: Any, tile: Tile) -> None:
        from .replacing import replace

        _select_only(context, replace(context, context.selected_objects, tile.asset, self.fit))


class SearchFrom(OnTile, bpy.types.Operator):
    """Find the assets that are similar to this one"""

    bl_idname = "lookalike.search_from"
    bl_label = "Find Similar to This"
    bl_options = {"INTERNAL"}

    def act(self, context: Any, tile: Tile) -> None:
        session.search(stored_query(tile.asset))


class ShowFile(OnTile, bpy.types.Operator):
    """Open the folder that holds this asset's file"""

    bl_idname = "lookalike.show_file"
    bl_label = "Show File"
    bl_options = {"INTERNAL"}

    def act(self, context: Any, tile: Tile) -> None:
        folder = tile.asset.path.parent
        if not folder.is_dir():
            raise LookalikeError(f"{folder} is missing. Is its drive connected?")
        bpy.ops.wm.path_open(filepath=str(folder))


class ChooseFormat(OnTile, bpy.types.Operator):
    bl_idname = "lookalike.choose_format"
    bl_label = "Choose Format"
    bl_description = "Use this file of the model"
    bl_options = {"INTERNAL"}

    format: bpy.props.IntProperty(options={"HIDDEN"}, min=0)

    def act(self, context: Any, tile: Tile) -> None:
        tile.chosen = min(self.format, len(tile.choices) - 1)


def is_linkable(tile: Tile) -> bool:
    return tile.asset.path.suffix.lower() == ".blend"


CLASSES = (Add, Replace, SearchFrom, ShowFile, ChooseFormat)
