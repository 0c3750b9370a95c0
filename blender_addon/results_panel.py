"""The panel that shows what was asked, and what was found."""

from typing import Any

import bpy

from .picks import picks
from .properties import TILE_UNITS
from .session import session
from .state import Results, Tile
from .widgets import WithLibraries, paragraph, width_units

# In Blender's interface units.
_PICTURE_UNITS = 5.0
SWAP_ICON, PLACE_ICON = "UV_SYNC_SELECT", "SNAP_ON"
_SWAP, _PLACE = "lookalike.swap", "lookalike.place"


def _draw_term(layout: Any, text: str, icon: str, clear: str) -> None:
    row = layout.row(align=True)
    row.label(text=text, icon=icon, translate=False)
    row.operator(clear, text="", icon="X", emboss=False)


def _draw_question(layout: Any, results: Results, options: Any) -> None:
    """A line for each part of the search, with a button that takes that part out."""
    box = layout.box().column(align=True)
    if asked := results.query:
        icon = "OBJECT_DATA" if asked.is_shape else "IMAGE_DATA"
        _draw_term(box, f"Similar to {asked.label}", icon, "lookalike.clear_query")
    if results.picture:
        box.template_icon(results.picture, scale=_PICTURE_UNITS)
    if results.words:
        icon = "ADD" if asked else "VIEWZOOM"
        _draw_term(box, f'"{results.words}"', icon, "lookalike.clear_words")
    elif results.steering_words:
        text = f'"{results.steering_words}", from its name'
        _draw_term(box, text, "ADD", "lookalike.clear_words")
    # The filters' own panel is mostly closed, and they can come with a file.
    if names := options.filter_names():
        _draw_term(box, f"Filtered by {', '.join(names)}", "FILTER", "lookalike.clear_filters")


def _draw_mix(layout: Any) -> None:
    row = layout.row(align=True)
    # It is there before the first tick too, or the tiles would move under the mouse.
    row.enabled = bool(picks.ticked)
    text = f"Swap with a Mix of {len(picks.ticked)}" if picks.ticked else "Tick Results to Mix"
    row.operator("lookalike.swap", text=text, icon=SWAP_ICON).mix = True
    row.operator("lookalike.clear_ticks", text="", icon="X")


def _tile_note(tile: Tile) -> str:
    if tile.is_duplicate:
        return "Duplicate"
    return tile.asset.path.suffix[1:].lower() if tile.asset.key else "Unread"


def _draw_tile(layout: Any, place: int, tile: Tile, units: float, on_click: str) -> None:
    column = layout.column(align=True)
    card = column.box().column(align=True)
    # A picture cannot be a button, so it is given no room and a clear button lies over it.
    picture = card.column(align=True)
    picture.ui_units_y = 0.001
    picture.template_icon(tile.icon, scale=units - 0.5)
    button = card.column(align=True)
    button.scale_y = units - 0.5
    button.operator(on_click, text="", emboss=False).tile = place
    notes = card.row(align=True)
    tick = "CHECKBOX_HLT" if tile.asset.key in picks.ticked else "CHECKBOX_DEHLT"
    notes.operator("lookalike.tick", text="", icon=tick, emboss=False).tile = place
    note = notes.row()
    note.active = tile.is_duplicate
    note.label(text=_tile_note(tile), translate=False)
    other, icon = (_PLACE, PLACE_ICON) if on_click == _SWAP else (_SWAP, SWAP_ICON)
    notes.operator(other, text="", icon=icon, emboss=False).tile = place
    row = column.row(align=True)
    row.operator("lookalike.add", text=tile.asset.name, translate=False).tile = place
    row.operator("lookalike.tile_menu", text="", icon="DOWNARROW_HLT").tile = place


def _click_action(context: Any) -> str:
    """After a search by words or a picture, what is selected is rarely meant to be replaced."""
    asked = session.results.query
    is_by_shape = asked and asked.is_shape
    return _SWAP if is_by_shape and context.view_layer.objects.selected else _PLACE


def _wide_rows(loops: list[list[int]]) -> list[list[int]]:
    """Short loops go in columns, since a tall grid would push the results out of sight."""
    if loops and len(loops[0]) < len(loops):
        return [list(row) for row in zip(*loops, strict=True)]
    return loops


class ThumbnailsPanel(bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_thumbnails"
    bl_label = "Thumbnails"
    bl_description = "Choose the size of the thumbnails"
    bl_space_type, bl_region_type = "VIEW_3D", "HEADER"

    def draw(self, context: Any) -> None:
        self.layout.label(text="Thumbnail Size")
        self.layout.row().prop(context.window_manager.lookalike, "tile_size", expand=True)


class ResultsPanel(WithLibraries, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_results"
    bl_label = "Results"

    def draw_header_preset(self, context: Any) -> None:
        results, row = session.results, self.layout.row()
        if results.searching:
            row.label(text="Searching...")
        elif results.query and results.query.is_shape:
            row.prop(context.window_manager.lookalike, "show_views", text="Views", toggle=True)
        row.popover(ThumbnailsPanel.bl_idname, text="", icon="IMGDISPLAY")
        row.separator()

    def draw(self, context: Any) -> None:
        layout, results, options = self.layout, session.results, context.window_manager.lookalike
        if results.is_asked:
            _draw_question(layout, results, options)
        if results.tiles or picks.ticked:
            _draw_mix(layout)
        if results.error:
            paragraph(layout, context, results.error, "ERROR")
            return
        if not results.is_asked:
            advice = "Type what you need, choose a picture, or select an object and Find Similar."
            paragraph(layout, context, advice, "INFO")
            return
        if options.show_views:
            self._draw_views(context)
        if results.tiles or not results.searching:
            self._draw_advice(context)
        columns = max(1, int(width_units(context) / TILE_UNITS[options.tile_size]))
        units, on_click = width_units(context) / columns - 0.3, _click_action(context)
        grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True)
        grid.enabled = not results.searching
        for place, tile in enumerate(results.tiles):
            _draw_tile(grid, place, tile, units, on_click)
        if results.has_more:
            row = layout.row()
            row.enabled = not results.searching
            row.operator("lookalike.more")

    def _draw_views(self, context: Any) -> None:
        column = self.layout.column(align=True)
        for icons in _wide_rows(session.results.views):
            row = column.row(align=True)
            for icon in icons:
                row.template_icon(icon, scale=width_units(context) / len(icons))

    def _draw_advice(self, context: Any) -> None:
        results = session.results
        if results.note:
            paragraph(self.layout, context, results.note, "INFO")
        if results.tiles and not results.is_weak:
            return
        if results.tiles:
            advice = "Nothing matches well. These are the nearest."
        elif context.window_manager.lookalike.filters():
            advice = "The filters are hiding every result. Clear or widen them."
        elif results.note:
            advice = "Nothing matches."
        elif session.indexing:
            advice = "Nothing is indexed yet. Search again in a moment."
        else:
            advice = "No other assets are indexed. Add a library below."
        paragraph(self.layout, context, advice, "INFO")


CLASSES = (ThumbnailsPanel, ResultsPanel)
