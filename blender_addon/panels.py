"""The Lookalike tab. Drawing only reads the session."""

import textwrap
from pathlib import Path
from typing import Any

import bpy

from ..headless.panel.messages import LibraryState
from .library_ops import offered_libraries
from .preferences import preferences
from .session import Indexing, Tile, session
from .sidebar import TAB

# In Blender's interface units, of 20 pixels at normal scale.
_TILE_UNITS = 5.2
_MARGIN_UNITS = 2.6
_FAILURES_SHOWN = 30
# Below this score, the nearest assets are rarely the same kind of thing.
_SIMILAR = 0.4


def _width_units(context: Any) -> float:
    return float(context.region.width / (20 * context.preferences.system.ui_scale) - _MARGIN_UNITS)


def _paragraph(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    column = layout.column(align=True)
    column.scale_y = 0.85
    units = _width_units(context) if icon == "NONE" else _width_units(context) - 1.6
    letters = max(12, int(units * 3.3))
    for number, line in enumerate(textwrap.wrap(text[:1].upper() + text[1:], letters)):
        column.label(
            text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False
        )


def _draw_progress(layout: Any, run: Indexing) -> None:
    text = f"{run.done:,} of {run.total:,} files" if run.total else "Looking for files..."
    if (seconds := run.seconds_left) is not None:
        text += f", {seconds / 60:.0f} min left" if seconds > 90 else f", {seconds:.0f} s left"
    if run.upgrade:
        layout.label(text="Upgrading the index" if run.is_upgrading else "Updating, then upgrading")
    row = layout.row(align=True)
    row.progress(factor=run.done / max(1, run.total), text=text, translate=False)
    row.operator("lookalike.cancel_indexing", text="", icon="X")


def _draw_offers(layout: Any) -> None:
    column = layout.column(align=True)
    for library in offered_libraries():
        text = f"Index {library.name}"
        offer = column.operator(
            "lookalike.add_library", text=text, icon="ASSET_MANAGER", translate=False
        )
        offer.directory = library.folder
    column.operator("lookalike.add_library", text="Add Folder or Index...", icon="ADD")


def _draw_tile(layout: Any, place: int, tile: Tile, units: float) -> None:
    column = layout.column(align=True)
    card = column.box().column(align=True)
    card.template_icon(tile.icon, scale=units - 0.5)
    notes = card.split(factor=0.6)
    notes.scale_y = 0.7
    notes.label(text="Duplicate" if tile.is_duplicate else "")
    kind = notes.row()
    kind.alignment, kind.active = "RIGHT", False
    kind.label(text=tile.asset.path.suffix[1:].lower(), translate=False)
    row = column.row(align=True)
    row.operator("lookalike.add", text=tile.asset.name, translate=False).tile = place
    row.operator("lookalike.tile_menu", text="", icon="DOWNARROW_HLT").tile = place


class InTab:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB
    layout: Any


def _has_libraries() -> bool:
    return bool(session.libraries() or session.indexing)


class WithLibraries(InTab):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return _has_libraries()


class SearchPanel(InTab, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_search"
    bl_label = "Lookalike"

    def draw(self, context: Any) -> None:
        session.wake()
        layout, options = self.layout, context.window_manager.lookalike
        if session.notice:
            _paragraph(layout, context, session.notice, "ERROR")
        if not _has_libraries():
            waiting = session.indexes is None
            text = (
                "Starting..." if waiting else "Choose a library to search. Its files are only read."
            )
            _paragraph(layout, context, text)
            _draw_offers(layout)
            return
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("lookalike.find_similar", icon="VIEWZOOM")
        follow = row.row(align=True)
        follow.scale_x = 1.4
        follow.prop(options, "follow", text="", icon="RESTRICT_SELECT_OFF")
        column = layout.column()
        column.row().prop(options, "scope", expand=True)
        column.row().prop(options, "by", expand=True)
        if session.indexing:
            _draw_progress(layout, session.indexing)
        if session.offers_upgrade():
            box = layout.box()
            _paragraph(box, context, "A better search model is available.", "INFO")
            box.operator("lookalike.upgrade")


class FiltersPanel(WithLibraries, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_filters"
    bl_label = "Filters"
    bl_parent_id = SearchPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: Any) -> None:
        if count := len(context.window_manager.lookalike.filters()):
            self.layout.operator("lookalike.clear_filters", text=f"{count} set", icon="X")

    def draw(self, context: Any) -> None:
        layout, options = self.layout.column(), context.window_manager.lookalike
        layout.prop(options, "words", text="", icon="VIEWZOOM", placeholder="Name")
        layout.prop(options, "library", text="")
        layout.prop(options, "catalog", text="")
        for title, name in (("Longest Side", "size"), ("Triangles", "triangles")):
            layout.label(text=title)
            row = layout.row(align=True)
            row.prop(options, f"min_{name}")
            row.prop(options, f"max_{name}")


class ResultsPanel(WithLibraries, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_results"
    bl_label = "Results"

    def draw(self, context: Any) -> None:
        layout, results = self.layout, session.results
        if results.error:
            _paragraph(layout, context, results.error, "ERROR")
            return
        if not results.query:
            _paragraph(layout, context, "Select an object, then click Find Similar.", "INFO")
            return
        options = context.window_manager.lookalike
        row = layout.row()
        title = "Searching..." if results.searching else f"Similar to {results.query.label}"
        row.label(text=title, translate=False)
        views = row.row()
        views.alignment = "RIGHT"
        views.prop(options, "show_views", text="Views", toggle=True)
        if options.show_views:
            self._draw_views(context)
        if not results.searching:
            self._draw_advice(context)
        columns = max(1, int(_width_units(context) / _TILE_UNITS))
        grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True)
        grid.enabled = not results.searching
        for place, tile in enumerate(results.tiles):
            _draw_tile(grid, place, tile, _width_units(context) / columns - 0.3)
        if results.has_more:
            layout.operator("lookalike.more")

    def _draw_views(self, context: Any) -> None:
        column = self.layout.column(align=True)
        for loop in session.results.views:
            row = column.row(align=True)
            for icon in loop:
                row.template_icon(icon, scale=_width_units(context) / len(loop))

    def _draw_advice(self, context: Any) -> None:
        tiles = session.results.tiles
        if tiles and max(tile.asset.score for tile in tiles) >= _SIMILAR:
            return
        if tiles:
            advice = "Nothing is really similar. These are the nearest."
        elif context.window_manager.lookalike.filters():
            advice = "No asset passes the filters. Clear or widen them."
        elif session.indexing:
            advice = "Nothing is indexed yet. Search again in a moment."
        else:
            advice = "No other assets are indexed. Add a library below."
        _paragraph(self.layout, context, advice, "INFO")


class LibrariesPanel(InTab, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_libraries"
    bl_label = "Libraries"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _has_libraries() or any(index.error for index in session.indexes or [])

    def draw(self, context: Any) -> None:
        layout = self.layout
        for index in session.indexes or []:
            is_shared = index.index in preferences().shared
            if index.error:
                _paragraph(layout, context, index.error, "ERROR")
                if is_shared:
                    layout.operator("lookalike.remove_library").index = index.index
            for library in index.libraries:
                self._draw_library(library, is_shared)
            if is_shared and index.is_outdated:
                note = layout.column()
                note.active = False
                _paragraph(note, context, "Uses an older model. Whoever shares it can upgrade it.")
        _draw_offers(layout)
        layout.operator("lookalike.update_libraries", icon="FILE_REFRESH")
        if session.in_doubt:
            text = f"Forget {session.in_doubt:,} Missing Assets"
            layout.operator("lookalike.forget_missing", text=text, icon="TRASH", translate=False)

    def _draw_library(self, library: LibraryState, is_shared: bool) -> None:
        row, root = self.layout.row(align=True), library.root
        icon = "NETWORK_DRIVE" if is_shared else "FILE_FOLDER"
        row.label(text=f"{root.name or root} ({library.assets:,})", icon=icon, translate=False)
        buttons = [] if library.reachable else [("lookalike.locate_library", "ERROR")]
        for name, icon in [*buttons, ("lookalike.remove_library", "X")]:
            button = row.operator(name, text="", icon=icon, emboss=False)
            button.index, button.folder = library.index, str(root)


class FailuresPanel(InTab, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_failures"
    bl_label = ""
    bl_parent_id = LibrariesPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(session.failures())

    def draw_header(self, context: Any) -> None:
        self.layout.label(text=f"Not Indexed ({len(session.failures()):,})", icon="ERROR")

    def draw(self, context: Any) -> None:
        causes: dict[str, list[str]] = {}
        for path, reason in session.failures().items():
            causes.setdefault(reason, []).append(Path(path).name)
        for reason, names in list(causes.items())[:_FAILURES_SHOWN]:
            box = self.layout.box()
            more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
            _paragraph(box, context, reason, "ERROR")
            _paragraph(box, context, "Files: " + ", ".join(names[:5]) + more)
        self.layout.operator("lookalike.copy_failures", icon="COPYDOWN")


CLASSES = (SearchPanel, FiltersPanel, ResultsPanel, LibrariesPanel, FailuresPanel)
