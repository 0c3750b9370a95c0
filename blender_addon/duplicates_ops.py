"""Operators that find and browse the libraries' duplicates. None of them touches a file."""

from pathlib import Path
from typing import Any

import bpy

from .duplicates import duplicates
from .operating import reports_errors
from .result_ops import show_file
from .session import session
from .widgets import byte_size


def _indexes() -> list[str]:
    return list(dict.fromkeys(library.index for library in session.libraries()))


class FindDuplicates(bpy.types.Operator):
    bl_idname = "lookalike.find_duplicates"
    bl_label = "Find Duplicates"

    near: bpy.props.BoolProperty(name="Near Copies Too", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.near:
            return "Also find mirror images, levels of detail and light edits. This takes longer"
        return "Find the assets in your libraries that have the same geometry. Files are only read"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Add a library first")
        return bool(_indexes())

    def execute(self, context: Any) -> set[str]:
        duplicates.find(_indexes(), self.near)
        return {"FINISHED"}


class CloseDuplicates(bpy.types.Operator):
    """Stop, or put the list away"""

    bl_idname = "lookalike.close_duplicates"
    bl_label = "Close"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        duplicates.close()
        return {"FINISHED"}


class TurnDuplicates(bpy.types.Operator):
    """Go to the previous or next group. Hold Shift to go ten pages"""

    bl_idname = "lookalike.turn_duplicates"
    bl_label = "Turn the Page"
    bl_options = {"INTERNAL"}

    by: bpy.props.IntProperty(default=1, options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[str]:
        if event.shift:
            self.by *= 10
        return self.execute(context)

    def execute(self, context: Any) -> set[str]:
        duplicates.turn_to(duplicates.place + self.by)
        return {"FINISHED"}


class ShowDuplicate(bpy.types.Operator):
    bl_idname = "lookalike.show_duplicate"
    bl_label = "Show File"
    bl_options = {"INTERNAL"}

    path: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        shown = duplicates.page.copies if duplicates.page else []
        lines = [properties.path]
        if copy := next((one for one in shown if str(one.path) == properties.path), None):
            lines.append(f"{byte_size(copy.bytes)}, saved {copy.modified[:16].replace('T', ' ')}")
        return "\n".join([*lines, "", "Click to open the folder that holds it"])

    @reports_errors
    def execute(self, context: Any) -> set[str]:
        show_file(Path(self.path))
        return {"FINISHED"}


CLASSES = (FindDuplicates, CloseDuplicates, TurnDuplicates, ShowDuplicate)
