"""The panel that starts a search, and its filters. Drawing only reads the session."""

from typing import Any

import bpy

from .library_panels import draw_offers
from .session import session
from .state import Indexing
from .widgets import (
    InTab,
    WithLibraries,
    counted,
    draw_progress,
    has_libraries,
    paragraph,
    width_units,
    wrapped,
)


def _draw_progress(layout: Any, run: Indexing) -> None:
    text = f"{run.done:,} of {run.total:,} files" if run.total else "Looking for files..."
    if (seconds := run.seconds_left) is not None:
        text += f", {seconds / 60:.0f} min left" if seconds > 90 else f", {seconds:.0f} s left"
    if run.upgrade:
        layout.label(text="Upgrading the index" if run.is_upgrading else "Updating, then upgrading")
    draw_progress(layout, run.done / max(1, run.total), text, "lookalike.cancel_indexing")


def _draw_upgrade(box: Any, context: Any) -> None:
    units, blocked = width_units(context) - 0.5, session.upgrade_blocked
    if not blocked:
        wrapped(box, "A newer search model is available.", units, "INFO")
        box.operator("lookalike.upgrade")
        return
    count = counted(blocked.files, "file")
    wrapped(box, f"The upgrade is not finished: {count} cannot be read.", units, "ERROR")
    wrapped(box, f"'{blocked.example.name}': {blocked.reason}", units)
    column = box.column(align=True)
    column.operator("lookalike.upgrade", text="Try Again")
    column.operator("lookalike.upgrade_anyway", text="Upgrade Anyway...")


class SearchPanel(InTab, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_search"
    bl_label = "Lookalike"

    def draw(self, context: Any) -> None:
        session.wake()
        layout, options = self.layout, context.window_manager.lookalike
        if session.notice:
            paragraph(layout, context, session.notice, "ERROR")
        if not has_libraries():
            waiting = session.indexes is None
            text = (
                "Starting..." if waiting else "Choose a library to search. Its files are only read."
            )
            paragraph(layout, context, text)
            draw_offers(layout)
            return
        row = layout.row(align=True)
        row.scale_y = 1.4
        hint = "Add words" if session.results.query else "Search by words"
        row.prop(options, "words", text="", icon="VIEWZOOM", placeholder=hint)
        picture = row.row(align=True)
        picture.scale_x = 1.4
        picture.operator("lookalike.search_picture", text="", icon="IMAGE_DATA")
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("lookalike.find_similar", icon="OBJECT_DATA")
        follow = row.row(align=True)
        follow.scale_x = 1.4
        follow.active = session.is_following() or not options.follow
        follow.prop(options, "follow", text="", icon="RESTRICT_SELECT_OFF")
        column = layout.column()
        column.row().prop(options, "scope", expand=True)
        column.row().prop(options, "by", expand=True)
        if session.indexing:
            _draw_progress(layout, session.indexing)
        if session.offers_upgrade():
            _draw_upgrade(layout.box(), context)


class FiltersPanel(WithLibraries, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_filters"
    bl_label = "Filters"
    bl_parent_id = SearchPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: Any) -> None:
        if count := len(context.window_manager.lookalike.filter_names()):
            self.layout.operator("lookalike.clear_filters", text=f"{count} set", icon="X")

    def draw(self, context: Any) -> None:
        layout, options = self.layout.column(), context.window_manager.lookalike
        layout.prop(options, "name_filter", text="", icon="FILTER", placeholder="Name or tag")
        layout.prop(options, "library", text="")
        layout.prop(options, "catalog", text="")
        for title, name in (("Longest Side", "size"), ("Triangles", "triangles")):
            layout.label(text=title)
            row = layout.row(align=True)
            row.prop(options, f"min_{name}")
            row.prop(options, f"max_{name}")
            if name == "size":
                row = layout.row()
                row.active = bool(session.results.query and session.results.query.size)
                row.prop(options, "near_size")


CLASSES = (SearchPanel, FiltersPanel)
