"""Groups of duplicates as text, as a spreadsheet and as a web page."""

import base64
from collections.abc import Callable
from datetime import datetime
from html import escape
from pathlib import Path

from ...core import traits
from ...core.outputs import writing_csv, writing_output
from .duplicates import Copy, Group

TITLES = {"exact": "Same geometry", "near": "Near copies: not the same, check before deleting"}
_PAGE_START = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Duplicate assets</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 14px system-ui, sans-serif; margin: 2em; background: #232323; color: #eee }
section { display: flex; flex-wrap: wrap; gap: 8px; content-visibility: auto }
figure { margin: 0; padding: 8px; width: 240px; background: #3a3a3a; border-radius: 6px }
img { width: 100%; height: 192px; object-fit: contain }
h2 { font-size: 15px; margin: 1.6em 0 .5em } .near, dt { color: #f5b950 }
figcaption { overflow-wrap: anywhere } small { display: block; color: #bbb; margin-top: 3px }
dl { font-size: 13px; margin: 6px 0 0 } dt { margin-top: 4px } dd { margin: 0 }
</style>
<h1>Duplicate assets</h1>
<p>The assets of a group have one shape. Under each is what sets it apart from the others.</p>
"""


def heading(group: Group) -> str:
    if group.differs:
        names = ", ".join(traits.TITLES[name] for name in group.differs)
        return f"{TITLES[group.tier]}. Different: {names}"
    if group.assets[0].identical_to and len({one.digest for one in group.assets}) == 1:
        return f"{TITLES[group.tier]}. The files are byte-identical"
    return f"{TITLES[group.tier]}. No other difference was found"


def saved_at(copy: Copy) -> str:
    return f"{datetime.fromisoformat(copy.modified):%Y-%m-%d %H:%M}"


def remarks(copy: Copy, named: Callable[[Path], str] = str) -> dict[str, str]:
    """What to weigh before deleting this copy, by title."""
    found = {traits.TITLES[name]: text for name, text in copy.differences.items()}
    if copy.identical_to:
        found["Byte-identical to"] = named(copy.identical_to)
    if copy.used_by:
        found["Used by"] = traits.listing(list(map(named, copy.used_by)))
    return found


def write_csv(groups: list[Group], out: Path) -> None:
    header = ["group", "tier", "name", "path", "triangles", "modified", "bytes"]
    with writing_csv(out) as write:
        write([*header, "identical_to", "differs", *traits.TITLES, "used_by"])
        for number, group in enumerate(groups, 1):
            for one in group.assets:
                cells = [str(one.identical_to or ""), ", ".join(group.differs)]
                cells += [one.differences.get(name, "") for name in traits.TITLES]
                cells.append("\n".join(map(str, one.used_by)))
                start = [number, group.tier, one.name, str(one.path), one.triangles]
                write([*start, one.modified, one.bytes, *cells])


def write_html(groups: list[Group], out: Path) -> None:
    with writing_output(out, ".html") as partial, partial.open("w", encoding="utf-8") as file:
        file.write(_PAGE_START + ("" if groups else "<p>No duplicates were found.</p>"))
        for number, group in enumerate(groups, 1):
            figures = "".join(map(_figure, group.assets, group.thumbnails))
            file.write(f'<h2 class="{group.tier}">{number}. {heading(group)}</h2>')
            file.write(f"<section>{figures}</section>\n")


def _figure(copy: Copy, thumbnail: bytes) -> str:
    size = " × ".join(f"{side:.3g}" for side in copy.size)
    notes = "".join(
        f"<dt>{title}</dt><dd>{escape(text)}</dd>" for title, text in remarks(copy).items()
    )
    return (
        f'<figure><img alt="" src="data:image/webp;base64,{base64.b64encode(thumbnail).decode()}">'
        f"<figcaption><b>{escape(copy.name)}</b><small>{copy.triangles:,} triangles, {size}</small>"
        f"<small>{copy.bytes:,} bytes, saved {saved_at(copy)}</small>"
        f"<small>{escape(str(copy.path))}</small><dl>{notes}</dl></figcaption></figure>"
    )
