"""Operators that change tags: a result's in the index, and those of the open file's assets."""

import time
from typing import Any

import bpy

from ..core.errors import LookalikeError
from ..headless.panel.messages import EditTags
from .operating import is_other_edit_running, poll_object_mode
from .preferences import index_folders
from .result_ops import OnTile
from .session import session
from .state import Tile
from .tagger import tagger

_STEP_SECONDS = 0.05


def _edit(tile: Tile, add: list[str], remove: list[str]) -> None:
    # An asset's exports share its tags. A variant of another name may differ in colour.
    namesakes = [one for one in tile.choices if one.name == tile.asset.name]
    session.manage(EditTags(index_folders(), [*namesakes], add, remove))


class AddTags(OnTile, bpy.types.Operator):
    """Tag this asset in your index. Its file is not touched"""

    bl_idname = "lookalike.add_tags"
    bl_label = "Add Tags"
    bl_options = {"INTERNAL"}
    bl_property = "tags"

    tags: bpy.props.StringProperty(name="Tags", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[str]:
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Add"))

    def draw(self, context: Any) -> None:
        self.layout.label(text="One or more, with commas between them")
        self.layout.activate_init = True
        self.layout.prop(self, "tags", text="")

    def act(self, context: Any, tile: Tile) -> None:
        if tags := [tag for part in self.tags.split(",") if (tag := part.strip())]:
            _edit(tile, tags, [])


def _draw_removals(layout: Any, place: int) -> None:
    for one in session.results.tags_of(session.results.tiles[place]):
        remove = layout.operator("lookalike.remove_tag", text=one.tag, icon="X", translate=False)
        remove.tile, remove.tag = place, one.tag


class RemoveTag(OnTile, bpy.types.Operator):
    """Take a tag off this asset in your index. Its file is not touched"""

    bl_idname = "lookalike.remove_tag"
    bl_label = "Remove Tag"
    bl_options = {"INTERNAL"}

    tag: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[str]:
        if self.tag:
            return self.execute(context)
        place = self.tile
        context.window_manager.popup_menu(
            lambda menu, _: _draw_removals(menu.layout, place), title=self.bl_label
        )
        return {"FINISHED"}

    def act(self, context: Any, tile: Tile) -> None:
        _edit(tile, [], [self.tag])


class TagAssets(bpy.types.Operator):
    """Add suggested tags to the assets marked in this file, and a catalog where they have none"""

    bl_idname = "lookalike.tag_assets"
    bl_label = "Tag Marked Assets"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        if not poll_object_mode(cls, context):
            return False
        cls.poll_message_set("It is under way" if tagger.is_running else "Add a library first")
        return bool(session.libraries()) and not tagger.is_running

    def execute(self, context: Any) -> set[str]:
        """For scripts, which wait for it."""
        if not self._start():
            return {"CANCELLED"}
        while not tagger.step(context):
            time.sleep(_STEP_SECONDS)
        return self._write(context)

    def invoke(self, context: Any, event: Any) -> set[str]:
        if not self._start():
            return {"CANCELLED"}
        self._timer = context.window_manager.event_timer_add(_STEP_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if not tagger.is_running:
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type == "TIMER" and tagger.step(context) and self._can_be_undone_alone(context):
            context.window_manager.event_timer_remove(self._timer)
            return self._write(context)
        return {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)
        tagger.stop()

    def _start(self) -> bool:
        try:
            tagger.start()
        except LookalikeError as error:
            self.report({"ERROR"}, str(error))
        return tagger.is_running

    def _can_be_undone_alone(self, context: Any) -> bool:
        """Edit Mode's undo steps hold no tags, and a step must not split a drag in two."""
        return context.mode == "OBJECT" and not is_other_edit_running(self, context)

    def _write(self, context: Any) -> set[str]:
        has_changed = tagger.write()
        self.report({"INFO"}, tagger.summary)
        # Asset Browsers show tags and catalogs too.
        for area in context.screen.areas if context.screen else []:
            area.tag_redraw()
        return {"FINISHED"} if has_changed else {"CANCELLED"}


class CancelTagging(bpy.types.Operator):
    """Stop, and leave every asset as it was"""

    bl_idname = "lookalike.cancel_tagging"
    bl_label = "Cancel Tagging"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        tagger.stop()
        return {"FINISHED"}


CLASSES = (AddTags, RemoveTag, TagAssets, CancelTagging)
