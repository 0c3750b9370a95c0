"""Finding the pictures that a file names. It often names them as they lay on its author's disk."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ..core.stamps import stamp_of
from .paths import absolute_name, location

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".webp", ".tif", ".tiff", ".bmp", ".dds", ".exr")
# Other folders may be other assets', each with a "diffuse.png" of its own.
_TEXTURE_FOLDER = re.compile(r"textur|^(source)?images?$|^(tex|img|maps?|materials?|bitmaps)$")
_LEVELS_UP = 2
# By an imported image's session_uid: where its file said that it was, and that file's folder.
_lost: dict[int, tuple[Path, Path]] = {}


def find_texture(image: Any, folder: Path) -> None:
    """Point an image that came with a file in `folder` at its picture, if that has moved."""
    if image.packed_file or not image.filepath or os.path.isfile(bpy.path.abspath(image.filepath)):
        return
    named = location(image)
    _lost[image.session_uid] = named, folder
    if image.source != "TILED" and (found := _search(named, folder)):
        image.filepath = str(found)


def texture_file(image: Any, tile: int = 1001) -> tuple[Path | None, list[Path]]:
    """The file of an image that is not packed, and the paths at which a change would matter."""
    owner = absolute_name(image.library.filepath, bpy.data.filepath) if image.library else ""
    named, folder = _lost.get(image.session_uid) or (
        location(image),
        Path(owner or bpy.data.filepath or location(image)).parent,
    )
    row, column = divmod(tile - 1001, 10)
    name = named.name.replace("<UDIM>", str(tile)).replace("<UVTILE>", f"u{column + 1}_v{row + 1}")
    named = named.parent / name
    if found := named if os.path.isfile(named) else _search(named, folder):
        return found, [named, found]
    usual = [level / one for level in (folder, folder.parent) for one in ("textures", "Textures")]
    # Each path costs a look at the disk in every run, so only the likeliest are watched.
    places = dict.fromkeys([named.parent, folder, *usual])
    names = dict.fromkeys([name, f"{named.stem}.png"])
    return None, [place / one for place in places for one in names]


def _search(named: Path, folder: Path) -> Path | None:
    """The nearest file of that name in any letter case, or else with another extension."""
    folders = list(_folders(named, folder))
    for suffix in (named.suffix, *_SUFFIXES):
        for place in folders:
            name = _listing(place)[0].get(f"{named.stem}{suffix}".casefold())
            if name and os.path.isfile(place / name):
                return place / name
    return None


def _folders(named: Path, folder: Path) -> Iterator[Path]:
    yield named.parent
    for level in (folder, *folder.parents[:_LEVELS_UP]):
        yield level
        for name in _listing(level)[1]:
            plain = name.casefold()
            is_own = level == folder and (plain == named.parent.name.casefold() or ".fbm" in plain)
            if is_own or _TEXTURE_FOLDER.search(plain):
                yield level / name
                inner = _listing(level / name)[1]
                # Beside the model all of them are its own; further up, only the one it names.
                meant = {named.parent.name.casefold(), folder.name.casefold()}
                yield from (
                    level / name / one
                    for one in inner
                    if level == folder or one.casefold() in meant
                )


def _listing(folder: Path) -> tuple[dict[str, str], list[str]]:
    """The names of its files by their lower-case form, and those of its folders."""
    return _read_listing(folder, stamp_of(folder))


@lru_cache(64)
def _read_listing(folder: Path, stamp: str) -> tuple[dict[str, str], list[str]]:
    _, folders, files = next(os.walk(folder), ("", [], []))
    return {name.casefold(): name for name in sorted(files)}, sorted(folders)
