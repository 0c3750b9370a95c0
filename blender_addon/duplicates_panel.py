"""The panel that shows the libraries' duplicates, a group at a time."""

from pathlib import Path
from typing import Any

import bpy

from ..headless.panel.messages import Duplicate, DuplicatesFound
from .duplicates import Page, duplicates
from .session import session
from .widgets import WithLibraries, counted, draw_progress, paragraph, width_units, wrapped

_THUMBNAIL_UNITS = 3.6


def _place(path: Path) -> str:
    """Its folder, from its library's name on."""
    for library in session.libraries():
        if path.is_relative_to(library.root):
            folders = path.parent.relative_to(library.root).parts
            return "/".join([session.name_of(library), *folders])
    return str(path.parent)


def _draw_copy(layout: Any, units: float, copy: Duplicate, icon: int) -> None:
    card = layout.box().column(align=True)
    row = card.row()
    row.template_icon(icon, scale=_THUMBNAIL_UNITS)
    facts = row.column(align=True)
    facts.label(text=copy.name, translate=False)
    note = facts.row()
    note.active = False
    note.label(text=f"{copy.path.suffix[1:].upper()}, {copy.triangles:,} tris", translate=False)
    facts.operator("lookalike.show_duplicate", icon="FILE_FOLDER").path = str(copy.path)
    where = card.column()
    where.active = False
    wrapped(where, f"In {_place(copy.path)}", units)
    for title, text in copy.remarks.items():
        wrapped(card, f"{title}: {text}", units)


def _draw_page(layout: Any, context: Any, found: DuplicatesFound, page: Page) -> None:
    row = layout.row(align=True)
    row.operator("lookalike.turn_duplicates", text="", icon="TRIA_LEFT").by = -1
    row.operator("lookalike.turn_duplicates", text="", icon="TRIA_RIGHT").by = 1
    row.separator()
    row.label(text=f"Group {page.number + 1:,} of {len(found.groups):,}", translate=False)
    row.operator("lookalike.close_duplicates", text="", icon="X", emboss=False)
    paragraph(layout, context, page.group.heading, "ERROR" if page.group.is_near else "NONE")
    if (shown := len(page.copies)) < (total := len(page.group.copies)):
        text = f"Copies {page.start + 1:,} to {page.start + shown:,} of {total:,}"
        layout.label(text=text, translate=False)
    for copy, icon in zip(page.copies, duplicates.icons or [0] * shown, strict=True):
        _draw_copy(layout, width_units(context) - 0.8, copy, icon)


class DuplicatesPanel(WithLibraries, bpy.types.Panel):
    bl_idname = "LOOKALIKE_PT_duplicates"
    bl_label = "Duplicates in Libraries"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, found = self.layout, duplicates.found
        if duplicates.error:
            paragraph(layout, context, duplicates.error, "ERROR")
        if run := duplicates.progress:
            text = f"Checking {run.done:,} of {run.total:,}" if run.total else "Looking..."
            draw_progress(layout, run.done / max(1, run.total), text, "lookalike.close_duplicates")
            return
        if found and duplicates.page:
            _draw_page(layout, context, found, duplicates.page)
        else:
            if found:
                paragraph(layout, context, "No duplicates were found.", "CHECKMARK")
            column = layout.column(align=True)
            column.operator("lookalike.find_duplicates", icon="DUPLICATE")
            column.operator("lookalike.find_duplicates", text="Find Near Copies Too").near = True
        if found and found.failed:
            path, reason = next(iter(found.failed.items()))
            count = counted(len(found.failed), "file")
            text = f"{count} could not be checked. '{Path(path).name}': {reason}"
            paragraph(layout, context, text, "ERROR")


CLASSES = (DuplicatesPanel,)
