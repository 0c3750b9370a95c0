"""What the add-on remembers between Blender sessions. Libraries are remembered by their index."""

from pathlib import Path
from typing import Any

import bpy

from ..headless.panel.messages import Offer
from . import sidebar

ADDON = (__package__ or "").rpartition(".")[0]


def _redraw(self: Any, context: Any) -> None:
    """Drawing the tab wakes the session, which then notices the change."""
    sidebar.redraw()


class SharedIndex(bpy.types.PropertyGroup):
    """Its `name` is its folder."""


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    own_index: bpy.props.StringProperty(
        name="Index Folder",
        description="Where your index is kept. If empty, the one that the command line uses",
        subtype="DIR_PATH",
        update=_redraw,
    )
    auto_update: bpy.props.BoolProperty(
        name="Keep Libraries Up to Date",
        description="Index new and changed files in the background when the tab is first shown",
        default=True,
    )
    shared: bpy.props.CollectionProperty(type=SharedIndex)

    def draw(self, context: Any) -> None:
        self.layout.label(text="In the 3D viewport, press N and open the Lookalike tab.")
        self.layout.prop(self, "own_index")
        self.layout.prop(self, "auto_update")


def preferences() -> Any:
    return bpy.context.preferences.addons[ADDON].preferences


def folder_path(text: str) -> str:
    return str(Path(bpy.path.abspath(text)).expanduser().resolve())


def asset_libraries() -> list[Offer]:
    libraries = bpy.context.preferences.filepaths.asset_libraries
    return [Offer(one.name, bpy.path.abspath(one.path)) for one in libraries if one.path]


def index_folders() -> list[str]:
    """The artist's own index, and then the shared ones."""
    from ..headless.places import index_folder

    own = preferences().own_index
    shared = [entry.name for entry in preferences().shared]
    return list(dict.fromkeys([str(index_folder(own and folder_path(own))), *shared]))


CLASSES = (SharedIndex, Preferences)
