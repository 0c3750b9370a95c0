"""The panel that shows what was asked, and what was found."""

from typing import Any

import bpy

from .session import session
from .state import Results, Tile
from .widgets import WithLibraries, paragraph, width_units

# In Blender's interface units.
_TILE_UNITS, _PICTURE_UNITS = 5.2, 5.0
# Below this score, the nearest assets are rarely the same kind of thing.
_SIMILAR = 0.4


def _draw_term(layout: Any, text: str, icon: str, clear: str) -> None:
    row = layout.row(align=True)
    row.label(text=text, icon=icon, translate=False)
    row.operator(clear, text="", icon="X", emboss=False)


def _draw_question(layout: Any, results: Results) -> None:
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


def _is_weak(results: Results) -> bool:
    if results.query and results.query.is_shape and not results.steering_words:
        return max(tile.asset.score for tile in results.tiles) < _SIMILAR
    return results.is_weak


class ResultsPanel(WithLibraries, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_results"
    bl_label = "Results"

    def draw_header_preset(self, context: Any) -> None:
        results, row = session.results, self.layout.row()
        if results.searching:
            row.label(text="Searching...")
        elif results.query and results.query.is_shape:
            row.prop(context.window_manager.lookalike, "show_views", text="Views", toggle=True)
        row.separator()

    def draw(self, context: Any) -> None:
        layout, results = self.layout, session.results
        if results.is_asked:
            _draw_question(layout, results)
        if results.error:
            paragraph(layout, context, results.error, "ERROR")
            return
        if not results.is_asked:
            advice = "Type what you need, choose a picture, or select an object and Find Similar."
            paragraph(layout, context, advice, "INFO")
            return
        if context.window_manager.lookalike.show_views:
            self._draw_views(context)
        if not results.searching:
            self._draw_advice(context)
        columns = max(1, int(width_units(context) / _TILE_UNITS))
        grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True)
        grid.enabled = not results.searching
        for place, tile in enumerate(results.tiles):
            _draw_tile(grid, place, tile, width_units(context) / columns - 0.3)
        if results.has_more:
            layout.operator("lookalike.more")

    def _draw_views(self, context: Any) -> None:
        column = self.layout.column(align=True)
        for loop in session.results.views:
            row = column.row(align=True)
            for icon in loop:
                row.template_icon(icon, scale=width_units(context) / len(loop))

    def _draw_advice(self, context: Any) -> None:
        results = session.results
        if results.note:
            paragraph(self.layout, context, results.note, "INFO")
        if results.tiles and not _is_weak(results):
            return
        if results.tiles:
            advice = "Nothing matches well. These are the nearest."
        elif context.window_manager.lookalike.filters():
            advice = "No asset passes the filters. Clear or widen them."
        elif results.note:
            advice = "Nothing matches."
        elif session.indexing:
            advice = "Nothing is indexed yet. Search again in a moment."
        else:
            advice = "No other assets are indexed. Add a library below."
        paragraph(self.layout, context, advice, "INFO")


CLASSES = (ResultsPanel,)
