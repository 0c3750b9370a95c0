"""What the operators that bring a result into the scene share, their redo panel included."""

from dataclasses import replace
from typing import Any

import bpy

from ..core.choosing.rules import Rules
from ..core.errors import LookalikeError
from ..core.formats.units import METRES, names_no_unit
from ..headless.panel.messages import Choice
from .operating import poll_object_mode, reports_errors
from .picks import picks
from .session import session

_UNIT_NAMES = {
    "m": "Metres",
    "cm": "Centimetres",
    "mm": "Millimetres",
    "in": "Inches",
    "ft": "Feet",
}
_STATED = "STATED"


def rules_of(asset: Choice) -> Rules:
    return Rules.joined(one.rules for one in session.libraries() if one.root == asset.library)


def active_collection(context: Any) -> Any:
    is_locked = context.collection.library or context.collection.override_library
    return context.scene.collection if is_locked else context.collection


def select_only(context: Any, families: list[list[Any]]) -> None:
    """Select each family's objects, so that it can be duplicated or deleted as a whole."""
    layer, space = context.view_layer, context.space_data
    layer.update()
    for member in list(layer.objects.selected):
        member.select_set(False)
    in_layer = set(layer.objects)
    for family in (family for family in families if family[0] in in_layer):
        for member in family:
            if getattr(space, "local_view", None):
                member.local_view_set(space, True)
            member.select_set(not member.hide_viewport)
        layer.objects.active = family[0]
    # This change of selection must not start a new search.
    session.notice_selection()


class Bringing:
    """`tile` indexes the results as they were at the first run; `token` names that list."""

    bl_options = {"REGISTER", "UNDO", "INTERNAL"}
    layout: Any
    report: Any

    tile: bpy.props.IntProperty(options={"HIDDEN", "SKIP_SAVE"}, min=0)
    token: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    previous: bpy.props.BoolProperty(
        name="Previous", description="Use the result before this one", options={"SKIP_SAVE"}
    )
    next: bpy.props.BoolProperty(
        name="Next", description="Use the result after this one", options={"SKIP_SAVE"}
    )
    unit: bpy.props.EnumProperty(
        name="File's Unit",
        description="OBJ, STL, PLY and OFF files do not say what their numbers mean",
        items=[
            (_STATED, "As Its Library Says", "Metres, unless the library states another unit"),
            *((unit, _UNIT_NAMES[unit], "") for unit in METRES),
        ],
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return poll_object_mode(cls, context)

    @reports_errors
    def execute(self, context: Any) -> set[str]:
        select_only(context, self.bring(context))
        return {"FINISHED"}

    def bring(self, context: Any) -> list[list[Any]]:
        """Returns the objects of each copy, root first."""
        raise NotImplementedError

    def chosen_asset(self) -> Choice:
        self.token = self.token or picks.keep([tile.asset for tile in session.results.tiles])
        if self.tile >= len(assets := picks.kept(self.token)):
            raise LookalikeError("That result is no longer shown. Search again.")
        # The redo panel has no buttons, so these two toggles stand in for them and are reset.
        self.tile = (self.tile + self.next - self.previous) % len(assets)
        self.next = self.previous = False
        return self.in_unit(assets[self.tile])

    def in_unit(self, asset: Choice) -> Choice:
        is_chosen = self.unit != _STATED and names_no_unit(asset.path)
        return replace(asset, unit=METRES[self.unit]) if is_chosen else asset

    def draw(self, context: Any) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.draw_options(picks.kept(self.token))

    def draw_options(self, assets: list[Choice]) -> None:
        self.draw_result(assets)
        self.draw_unit(assets[self.tile : self.tile + 1])

    def draw_result(self, assets: list[Choice]) -> None:
        if self.tile >= len(assets):
            return
        row = self.layout.row(align=True)
        row.use_property_split, row.scale_y = False, 1.3
        for name, icon in (("previous", "TRIA_LEFT"), ("next", "TRIA_RIGHT")):
            button = row.row(align=True)
            button.scale_x = 1.5
            button.prop(self, name, text="", icon=icon)
        row.separator()
        text = f"{self.tile + 1} of {len(assets)}: {assets[self.tile].name}"
        row.label(text=text, translate=False)

    def draw_unit(self, assets: list[Choice]) -> None:
        if any(names_no_unit(asset.path) for asset in assets):
            self.layout.prop(self, "unit")
