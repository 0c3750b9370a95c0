"""What the add-on remembers between Blender sessions. Libraries are remembered by their index."""

from pathlib import Path
from typing import Any

import bpy

ADDON = (__package__ or "").rpartition(".")[0]


def _resurvey(self: Any, context: Any) -> None:
    from .session import session

    session.survey()


class SharedIndex(bpy.types.PropertyGroup):
    """Its `name` is its folder."""


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    own_index: bpy.props.StringProperty(
        name="Index Folder",
        description="Where your index is kept. If empty, the one that the command line uses",
        subtype="DIR_PATH",
        update=_resurvey,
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


def asset_libraries() -> list[list[str]]:
    """The name and folder of each of Blender's own asset libraries."""
    libraries = bpy.context.preferences.filepaths.asset_libraries
    return [[one.name, bpy.path.abspath(one.path)] for one in libraries if one.path]


def index_folders() -> list[str]:
    """The artist's own index, and then the shared ones."""
    from ..headless.places import index_folder

    own = preferences().own_index
    shared = [entry.name for entry in preferences().shared]
    return list(dict.fromkeys([str(index_folder(own and folder_path(own))), *shared]))


CLASSES = (SharedIndex, Preferences)
