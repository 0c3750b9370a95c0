"""Select Lookalikes and Instance Duplicates."""

from typing import TYPE_CHECKING, Any

import bpy

from ..operating import reports_errors
from ..session import session
from ..widgets import byte_size, counted, wrapped
from .stepping import Stepped, Steps, finished, stop, watch

if TYPE_CHECKING:
    from .instancing import Plan

_GROUPS_SHOWN = 8
_DIALOG_UNITS = 19


class SelectLookalikes(Stepped, bpy.types.Operator):
    """Select the objects in the scene that look like the active one"""

    bl_idname = "lookalike.select_lookalikes"
    bl_label = "Select Lookalikes"
    bl_options = {"REGISTER", "UNDO"}

    threshold: bpy.props.FloatProperty(
        name="Likeness",
        description="How alike they must be: 0.9 for copies, about 0.5 for things of the same kind",
        default=0.7,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    extend: bpy.props.BoolProperty(name="Extend", description="Keep what is selected already")
    # Set only on a redo, which first restores the scene that was scored.
    is_scored: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})
    scores: dict[int, float] = {}

    @classmethod
    def poll(cls, context: Any) -> bool:
        if not context.active_object:
            cls.poll_message_set("Select an object first")
            return False
        return super().poll(context)

    def work(self, context: Any) -> Steps[dict[int, float]]:
        from .lookalikes import score_objects

        return score_objects(context)

    @reports_errors
    def execute(self, context: Any) -> set[str]:
        if self.is_scored and not self.options.is_repeat_last:
            return self.conclude(context, SelectLookalikes.scores)
        return self.conclude(context, finished(self.work(context)))

    def conclude(self, context: Any, result: dict[int, float]) -> set[str]:
        watch.stop()
        SelectLookalikes.scores, self.is_scored = result, True
        for member in context.selectable_objects:
            is_alike = result.get(member.session_uid, -1) >= self.threshold
            if is_alike != member.select_get() and (is_alike or not self.extend):
                member.select_set(is_alike)
        # This change of selection must not start a new search.
        session.notice_selection()
        return {"FINISHED"}

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.prop(self, "threshold")
        layout.prop(self, "extend")
        found = sum(score >= self.threshold for score in SelectLookalikes.scores.values()) - 1
        note = layout.row()
        note.alignment = "RIGHT"
        note.label(text=counted(found, "lookalike"), translate=False)


def _meshes(count: int) -> str:
    return "1 mesh" if count == 1 else f"{count:,} meshes"


def _left_alone(plan: "Plan") -> list[str]:
    return [f"{count:,} left alone: {cause}" for cause, count in plan.left.most_common()]


class Instancing:
    report: Any

    def work(self, context: Any) -> Steps["Plan"]:
        from .instancing import find_copies

        return find_copies(context.scene)

    def carry_out(self, plan: "Plan") -> set[str]:
        from .instancing import share_meshes

        watch.stop()
        if not plan.groups:
            self.report({"INFO"}, ". ".join(["No meshes can be shared", *_left_alone(plan)]))
            return {"CANCELLED"}
        share_meshes(plan)
        self.report({"INFO"}, f"Removed {_meshes(plan.copies)}, about {byte_size(plan.bytes)}")
        return {"FINISHED"}


class InstanceDuplicates(Instancing, Stepped, bpy.types.Operator):
    """Make copies of a mesh share its data, wherever they lie. First shows what that would save"""

    bl_idname = "lookalike.instance_duplicates"
    bl_label = "Instance Duplicates"
    bl_options = {"UNDO"}
    starts_again_on_change = True

    def execute(self, context: Any) -> set[str]:
        """For scripts: no dialog."""
        return self.carry_out(finished(self.work(context)))

    def conclude(self, context: Any, result: "Plan") -> set[str]:
        if not result.groups:
            return self.carry_out(result)
        ConfirmInstancing.plan = result
        bpy.ops.lookalike.confirm_instancing("INVOKE_DEFAULT", True)
        # The dialog's operator makes the undo step.
        return {"CANCELLED"}


class ConfirmInstancing(Instancing, bpy.types.Operator):
    """Make the copies share their meshes"""

    bl_idname = "lookalike.confirm_instancing"
    bl_label = "Instance Duplicates"
    bl_options = {"UNDO", "INTERNAL"}
    plan: Any = None

    def invoke(self, context: Any, event: Any) -> set[str]:
        manager, width = context.window_manager, 20 * _DIALOG_UNITS
        return set(manager.invoke_props_dialog(self, width=width, confirm_text="Instance"))

    def draw(self, context: Any) -> None:
        if watch.has_changed:
            wrapped(self.layout, "The scene has changed, and is searched again.", _DIALOG_UNITS)
        else:
            draw_plan(self.layout, ConfirmInstancing.plan)

    def execute(self, context: Any) -> set[str]:
        plan, ConfirmInstancing.plan = ConfirmInstancing.plan, None
        if watch.has_changed or not plan:
            plan = finished(self.work(context))
        return self.carry_out(plan)

    def cancel(self, context: Any) -> None:
        ConfirmInstancing.plan = None
        watch.stop()


def draw_plan(layout: Any, plan: "Plan") -> None:
    counts = f"{_meshes(plan.meshes)} would become {plan.meshes - plan.copies:,}"
    layout.label(text=f"{counts}, saving about {byte_size(plan.bytes)}.", translate=False)
    table = layout.box().column(align=True)
    for group in plan.groups[:_GROUPS_SHOWN]:
        name = min(member.name for member in group.original.families)
        row = table.split(factor=0.55)
        row.label(text=name, icon="MESH_DATA", translate=False)
        figures = row.split()
        figures.alignment = "RIGHT"
        figures.label(text=f"× {len(group.copies) + 1:,}", translate=False)
        figures.label(text=byte_size(group.bytes * len(group.copies)), translate=False)
    if (more := len(plan.groups) - _GROUPS_SHOWN) > 0:
        table.label(text=f"And {more:,} more", icon="BLANK1", translate=False)
    for line in _left_alone(plan):
        wrapped(layout, line, _DIALOG_UNITS - 1, "INFO")
    text = "The render stays the same. Origins may move, and editing one copy will edit them all."
    wrapped(layout, text, _DIALOG_UNITS - 1)


class CancelSceneWork(bpy.types.Operator):
    """Stop, and leave the scene as it is"""

    bl_idname = "lookalike.cancel_scene_work"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        stop()
        return {"FINISHED"}


CLASSES = (SelectLookalikes, InstanceDuplicates, ConfirmInstancing, CancelSceneWork)
