"""Operators that add, update and remove libraries."""

import os
from pathlib import Path
from typing import Any

import bpy

from ..headless.panel.messages import Forget, Locate, Offer
from .preferences import folder_path, index_folders, preferences
from .session import session
from .widgets import counted, wrapped


def offered_libraries() -> list[Offer]:
    """Those of Blender's own asset libraries that no index covers yet."""
    covered = [library.root for library in session.libraries()]
    covered += map(Path, session.indexing.folders if session.indexing else [])
    return [one for one in session.offers if not any(map(Path(one.folder).is_relative_to, covered))]


class PicksFolder:
    directory: bpy.props.StringProperty(subtype="DIR_PATH", options={"SKIP_SAVE"})
    filter_folder: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    execute: Any

    def invoke(self, context: Any, event: Any) -> set[str]:
        if self.directory:
            return set(self.execute(context))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class AsksFirst:
    def invoke(self, context: Any, event: Any) -> set[str]:
        return set(context.window_manager.invoke_confirm(self, event))


class AddLibrary(PicksFolder, bpy.types.Operator):
    """Index a folder of assets in the background, or open an index that someone has shared"""

    bl_idname = "lookalike.add_library"
    bl_label = "Add Library"

    def execute(self, context: Any) -> set[str]:
        from ..core.index.store import is_index

        folder = folder_path(self.directory)
        if not (self.directory and os.path.isdir(folder)):
            self.report({"ERROR"}, "Choose a folder that exists")
            return {"CANCELLED"}
        if not is_index(Path(folder)):
            session.index([folder])
        elif folder not in index_folders():
            preferences().shared.add().name = folder
            context.preferences.is_dirty = True
            session.survey()
            session.search_again()
        return {"FINISHED"}


class UpdateLibraries(bpy.types.Operator):
    """Index new and changed files, and try failed ones again"""

    bl_idname = "lookalike.update_libraries"
    bl_label = "Update Libraries"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Add a folder first")
        return bool(session.own_folders())

    def execute(self, context: Any) -> set[str]:
        session.index(session.own_folders(), retry=True)
        return {"FINISHED"}


class Upgrade(bpy.types.Operator):
    """Index your libraries again with the newer model. You can go on searching meanwhile"""

    bl_idname = "lookalike.upgrade"
    bl_label = "Upgrade"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        session.index(session.own_folders(), upgrade=True)
        return {"FINISHED"}


class UpgradeAnyway(bpy.types.Operator):
    """Finish the upgrade without the files that cannot be read"""

    bl_idname = "lookalike.upgrade_anyway"
    bl_label = "Upgrade Anyway"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(session.upgrade_blocked)

    def invoke(self, context: Any, event: Any) -> set[str]:
        manager = context.window_manager
        return set(manager.invoke_props_dialog(self, width=380, confirm_text=self.bl_label))

    def draw(self, context: Any) -> None:
        if blocked := session.upgrade_blocked:
            loss = (
                f"Searches will no longer find the assets in {counted(blocked.files, 'file')}, "
                f"such as {blocked.example.name}, or in any other that cannot be read by then. "
                "No file is touched. Once they can be read, Update Libraries brings them back."
            )
            wrapped(self.layout, loss, 17, "ERROR")

    def execute(self, context: Any) -> set[str]:
        session.index(session.own_folders(), upgrade=True, anyway=True)
        return {"FINISHED"}


class ForgetMissing(AsksFirst, bpy.types.Operator):
    """These assets cannot be reached. If they are gone, and not just offline, stop showing them"""

    bl_idname = "lookalike.forget_missing"
    bl_label = "Forget Missing Assets"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        session.index(session.own_folders(), allow_removals=True)
        return {"FINISHED"}


class CancelIndexing(bpy.types.Operator):
    """Stop. What is done is kept, and Update Libraries or Upgrade goes on from there"""

    bl_idname = "lookalike.cancel_indexing"
    bl_label = "Cancel Indexing"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        session.cancel_indexing()
        return {"FINISHED"}


class RemoveLibrary(AsksFirst, bpy.types.Operator):
    """Stop searching this library. Its files are not touched"""

    bl_idname = "lookalike.remove_library"
    bl_label = "Remove from Lookalike"
    bl_options = {"INTERNAL"}

    index: bpy.props.StringProperty(options={"HIDDEN"})
    folder: bpy.props.StringProperty(options={"HIDDEN"})

    def execute(self, context: Any) -> set[str]:
        context.window_manager.lookalike.property_unset("library")
        if (place := preferences().shared.find(self.index)) >= 0:
            preferences().shared.remove(place)
            context.preferences.is_dirty = True
            session.survey()
            session.search_again()
        else:
            session.cancel_indexing()
            session.manage(Forget(self.index, self.folder))
        return {"FINISHED"}


class LocateLibrary(PicksFolder, bpy.types.Operator):
    """This library's folder cannot be reached. Connect its drive, or click to say where it is"""

    bl_idname = "lookalike.locate_library"
    bl_label = "Locate Library"
    bl_options = {"INTERNAL"}

    index: bpy.props.StringProperty(options={"HIDDEN"})
    folder: bpy.props.StringProperty(options={"HIDDEN"})

    def execute(self, context: Any) -> set[str]:
        session.cancel_indexing()
        session.manage(Locate(self.index, self.folder, folder_path(self.directory)))
        return {"FINISHED"}


class CopyFailures(bpy.types.Operator):
    """Copy every file that was not indexed, with its cause, to the clipboard"""

    bl_idname = "lookalike.copy_failures"
    bl_label = "Copy Full List"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        context.window_manager.clipboard = "\n".join(map(": ".join, session.failures().items()))
        return {"FINISHED"}


CLASSES = (
    AddLibrary,
    UpdateLibraries,
    Upgrade,
    UpgradeAnyway,
    ForgetMissing,
    CancelIndexing,
    RemoveLibrary,
    LocateLibrary,
    CopyFailures,
)
