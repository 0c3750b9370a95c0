"""The 3D viewport's sidebar, where the tab lives."""

from collections.abc import Iterator
from typing import Any

import bpy

TAB = "Lookalike"
_SIDEBAR_OPENING_SECONDS = 0.3


def _regions() -> Iterator[Any]:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                yield from (region for region in area.regions if region.type == "UI")


def redraw() -> None:
    for region in _regions():
        region.tag_redraw()


def reveal_tab(context: Any) -> None:
    """A search that starts from a menu would otherwise have nowhere to show."""
    if bpy.app.background or not context.area or (context.region and context.region.type == "UI"):
        return
    for area in [context.area, *context.screen.areas]:
        if area.type == "VIEW_3D":
            # Even setting it to what it is would draw the whole scene again.
            if not area.spaces.active.show_region_ui:
                area.spaces.active.show_region_ui = True
            # A sidebar has tabs to choose from only once it has been drawn.
            stop()
            bpy.app.timers.register(_choose_tab, first_interval=_SIDEBAR_OPENING_SECONDS)
            return


def stop() -> None:
    if bpy.app.timers.is_registered(_choose_tab):
        bpy.app.timers.unregister(_choose_tab)


def _choose_tab() -> None:
    for region in _regions():
        if region.width > 1 and not region.is_property_readonly("active_panel_category"):
            region.active_panel_category = TAB
            region.tag_redraw()
