"""Operators on a result that leave the scene alone."""

from pathlib import Path
from typing import Any

import bpy

from ..core.errors import LookalikeError
from ..core.traits import listing
from ..headless.panel.messages import Choice
from .operating import reports_errors
from .picks import picks
from .query import stored_query
from .session import session
from .state import Tile


class OnTile:
    tile: bpy.props.IntProperty(options={"HIDDEN", "SKIP_SAVE"}, min=0)

    @reports_errors
    def execute(self, context: Any) -> set[str]:
        if self.tile >= len(session.results.tiles):
            raise LookalikeError("That result is no longer shown. Search again.")
        self.act(context, session.results.tiles[self.tile])
        return {"FINISHED"}

    def act(self, context: Any, tile: Tile) -> None:
        raise NotImplementedError


def describe(tile: Tile) -> str:
    asset = tile.asset
    if not asset.key:
        return f"{asset.name}\nFound by its name, and not read yet\nSource: {asset.path}"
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


def tooltip(place: int, action: str) -> str:
    tiles = session.results.tiles
    return f"{describe(tiles[place])}\n\n{action}" if place < len(tiles) else action


class Tick(OnTile, bpy.types.Operator):
    """Put this asset in a random mix, or take it out. The mix outlasts this search"""

    bl_idname = "lookalike.tick"
    bl_label = "Tick for a Mix"
    bl_options = {"INTERNAL"}

    def act(self, context: Any, tile: Tile) -> None:
        if not tile.asset.key:
            raise LookalikeError("This file has not been read yet. Search again in a while.")
        picks.toggle(tile.asset)


class ClearTicks(bpy.types.Operator):
    """Take every asset out of the mix"""

    bl_idname = "lookalike.clear_ticks"
    bl_label = "Clear Mix"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        picks.ticked.clear()
        return {"FINISHED"}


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
        show_file(tile.asset.path)


def show_file(path: Path) -> None:
    if not path.parent.is_dir():
        raise LookalikeError(f"{path.parent} is missing. Is its drive connected?")
    bpy.ops.wm.path_open(filepath=str(path.parent))


class ChooseFormat(OnTile, bpy.types.Operator):
    bl_idname = "lookalike.choose_format"
    bl_label = "Choose Format"
    bl_description = "Use this file of the model"
    bl_options = {"INTERNAL"}

    format: bpy.props.IntProperty(options={"HIDDEN"}, min=0)

    def act(self, context: Any, tile: Tile) -> None:
        tile.chosen = min(self.format, len(tile.choices) - 1)


def is_linkable(asset: Choice) -> bool:
    return asset.path.suffix.lower() == ".blend"


CLASSES = (Tick, ClearTicks, SearchFrom, ShowFile, ChooseFormat)
