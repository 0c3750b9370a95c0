"""Operators that start or change a search. None of them touches the scene."""

from typing import Any

import bpy

from .properties import FILTERS
from .query import chosen_objects, file_query
from .session import PAGE, session
from .sidebar import reveal_tab


class FindSimilar(bpy.types.Operator):
    """Find assets in your libraries that look like the selected object"""

    bl_idname = "lookalike.find_similar"
    bl_label = "Find Similar"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select an object first")
        return bool(chosen_objects(context, context.window_manager.lookalike.scope))

    def execute(self, context: Any) -> set[str]:
        session.search_objects(
            context, chosen_objects(context, context.window_manager.lookalike.scope)
        )
        session.notice_selection()
        reveal_tab(context)
        return {"FINISHED"}


class FindSimilarToAsset(bpy.types.Operator):
    """Find assets that look like this one, and show them in the 3D viewport's sidebar"""

    bl_idname = "lookalike.find_similar_to_asset"
    bl_label = "Find Similar"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select an object or collection asset")
        asset = getattr(context, "asset", None)
        return bool(asset and asset.id_type in {"OBJECT", "COLLECTION"})

    def execute(self, context: Any) -> set[str]:
        asset = context.asset
        roots = list(getattr(asset.local_id, "all_objects", filter(None, [asset.local_id])))
        path = asset.full_library_path or bpy.data.filepath
        # Blender evaluates only what is shown. Anything else is read as it was last saved.
        if any(root.visible_get() for root in roots):
            session.search_objects(context, roots)
        elif path:
            session.search(file_query(path, asset.name, asset.id_type.lower()))
        else:
            self.report({"ERROR"}, "Show this asset in the scene, or save the file, first")
            return {"CANCELLED"}
        reveal_tab(context)
        return {"FINISHED"}


class More(bpy.types.Operator):
    """Show more results"""

    bl_idname = "lookalike.more"
    bl_label = "Show More"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        session.results.count += PAGE
        session.search_again()
        return {"FINISHED"}


class ClearFilters(bpy.types.Operator):
    """Search all assets again"""

    bl_idname = "lookalike.clear_filters"
    bl_label = "Clear Filters"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        for name in FILTERS:
            context.window_manager.lookalike.property_unset(name)
        session.search_again()
        return {"FINISHED"}


CLASSES = (FindSimilar, FindSimilarToAsset, More, ClearFilters)
