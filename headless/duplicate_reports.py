"""Groups of duplicates as a spreadsheet and as a web page."""

import base64
import csv
import re
from html import escape
from pathlib import Path

from ..core.files import replacing
from ..core.index.reader import Entry
from .duplicating import Group

TITLES = {"exact": "Same geometry", "near": "Near copies: not the same, check before deleting"}
_NOT_TEXT = re.compile(
    r"\s|[=+\-@'.(#$\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d+$",
    re.IGNORECASE,
)
_PAGE_START = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Duplicate assets</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 14px system-ui, sans-serif; margin: 2em; background: #232323; color: #eee }
section { display: flex; flex-wrap: wrap; gap: 8px; content-visibility: auto }
figure { margin: 0; padding: 8px; width: 192px; background: #3a3a3a; border-radius: 6px }
img { width: 192px; height: 192px; object-fit: contain }
h2 { font-size: 15px; margin: 1.6em 0 .5em } .near { color: #f5b950 }
figcaption { overflow-wrap: anywhere } small { display: block; color: #bbb; margin-top: 3px }
</style>
<h1>Duplicate assets</h1>
<p>Only geometry is compared. Copies may differ in materials, rigs, animation and units.</p>
"""


def write_csv(groups: list[Group], out: Path) -> None:
    # The encoding mark is what tells Excel that the file is UTF-8.
    with replacing(out) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["group", "tier", "name", "path", "triangles"])
        for number, group in enumerate(groups, 1):
            for one in group.assets:
                writer.writerow(
                    [number, group.tier, _text(one.name), _text(str(one.path)), one.triangles]
                )


def write_html(groups: list[Group], out: Path) -> None:
    with replacing(out) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(_PAGE_START + ("" if groups else "<p>No duplicates were found.</p>"))
        for number, group in enumerate(groups, 1):
            figures = "".join(map(_figure, group.assets, group.thumbnails))
            file.write(f'<h2 class="{group.tier}">{number}. {TITLES[group.tier]}</h2>')
            file.write(f"<section>{figures}</section>\n")


def _text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a name for a formula, a number or a date."""
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _figure(entry: Entry, thumbnail: bytes) -> str:
    size = " × ".join(f"{side:.3g}" for side in entry.size)
    return (
        f'<figure><img alt="" src="data:image/webp;base64,{base64.b64encode(thumbnail).decode()}">'
        f"<figcaption><b>{escape(entry.name)}</b><small>{entry.triangles:,} triangles, {size}"
        f"</small><small>{escape(str(entry.path))}</small></figcaption></figure>"
    )
