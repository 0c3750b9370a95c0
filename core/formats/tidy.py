"""Temporary copies of files that Blender would misread or refuse as they are written."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ..geometry.mesh import Array
from .coordinates import points_in, shift_lines
from .formats import (
    BYTE_ORDER_MARKS,
    binary_stl_count,
    binary_stl_size,
    decode,
    format_of,
    is_text,
    obj_material_files,
    read_part,
    read_text,
    text_chunks,
)
from .ply import Ply
from .survey import survey_offset

_LONGEST_PATH = 760
_BOM = b"^(%b)" % b"|".join(BYTE_ORDER_MARKS)
_TEXTURE = re.compile(
    r"^([ \t]*(?:map_\w+|bump)(?:[ \t]+(?:-\w+|[-.\d]+|on|off))*[ \t]+)(\S.*)", re.MULTILINE
)
# What Blender misreads: byte order marks, lone carriage returns, and in STL indents and capitals.
_UNTIDY = {
    "OBJ": _BOM + rb"|\r[^\n]",
    "FBX": _BOM + rb"|\r[^\n]",
    "USD": _BOM + rb"|\r[^\n]",
    "STL": _BOM + rb"|\r[^\n]|^\s|FACET|Facet",
}


def offset_of(path: Path) -> Array | None:
    """What to take from the vertices of a file at survey coordinates."""
    kind = format_of(path)
    if kind == "PLY":
        return survey_offset(Ply(path).points())
    return survey_offset(points_in(path)) if kind in {"OBJ", "STL"} and is_text(path) else None


@contextmanager
def tidied(path: Path, offset: Array | None = None) -> Iterator[Path]:
    """The file itself, or else a tidy copy with the same name and with `offset` taken off."""
    kind, head = format_of(path), read_part(path)
    if kind == "USD" and path.suffix.lower() == ".usdz" and path.suffix != ".usdz":
        # USD knows a package only by its lower-case extension.
        with tempfile.TemporaryDirectory() as folder:
            yield shutil.copyfile(path, Path(folder, f"{path.stem}.usdz"))
        return
    if offset is None and not _is_untidy(path, kind, head):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        if kind == "PLY":
            _copy_ply(path, copy, head, offset)
        elif kind == "STL" and not is_text(path):
            # Some exporters pad the end, and some leave the count at 0.
            count = binary_stl_count(head) or (path.stat().st_size - 84) // 50
            copy.write_bytes(
                bytes(80) + count.to_bytes(4, "little") + read_part(path, 84, 50 * count)
            )
        else:
            with copy.open("w", encoding="utf-8", newline="\n") as target:
                if kind == "OBJ":
                    target.writelines(_copy_materials(path, Path(folder)))
                target.writelines(_tidy_text(path, kind, offset))
        yield copy


@contextmanager
def shortened(path: Path) -> Iterator[Path]:
    """The path itself, or a short way to it if it is longer than Blender can hold."""
    if len(os.fsencode(path)) < _LONGEST_PATH:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "link").symlink_to(path.parent, target_is_directory=True)
        yield Path(folder, "link", path.name)


def _tidy_lines(text: str) -> str:
    return "".join(" ".join(words) + "\n" for words in map(str.split, text.splitlines()) if words)


def _is_untidy(path: Path, kind: str, head: bytes) -> bool:
    if kind == "STL" and not is_text(path):
        return path.stat().st_size != binary_stl_size(head)
    if kind == "PLY":
        header = head.partition(b"end_header")[0]
        text = head if is_text(path) else header
        return bool(
            re.search(_BOM + rb"|\r[^\n]|\t|  |^\s|\n\s", text) or re.search(rb" \s", header)
        )
    return kind in _UNTIDY and is_text(path) and bool(re.search(_UNTIDY[kind], head))


def _tidy_text(path: Path, kind: str, offset: Array | None) -> Iterator[str]:
    for chunk in text_chunks(path):
        text = chunk if offset is None else shift_lines(chunk, kind, offset)
        if kind == "USD":
            text = re.sub(r"@([^@\n]+)@", partial(_whole_path, path.parent), text)
        yield _tidy_lines(text.lower()) if kind == "STL" else text.removeprefix("\n")


def _whole_path(folder: Path, named: re.Match[str]) -> str:
    """A USD asset path that still leads to its file from a copy in another folder."""
    is_relative = named[1].startswith(".") or os.path.isfile(folder / named[1])
    return f"@{(folder / named[1]).as_posix()}@" if is_relative else named[0]


def _copy_materials(path: Path, folder: Path) -> Iterator[str]:
    """Lines that name copies, in `folder`, of the OBJ file's material files."""
    # Blender also looks for one with the name of the OBJ file.
    named = dict.fromkeys([*obj_material_files(path), path.with_suffix(".mtl")])
    for number, materials in enumerate(filter(os.path.isfile, named)):
        (folder / f"tidy-{number}.mtl").write_text(_movable_materials(materials), "utf-8")
        yield f"mtllib tidy-{number}.mtl\n"


def _movable_materials(path: Path) -> str:
    """An MTL file's text, with whole paths to its textures."""
    return _TEXTURE.sub(lambda found: f"{found[1]}{path.parent / found[2]}", read_text(path))


def _copy_ply(path: Path, copy: Path, head: bytes, offset: Array | None) -> None:
    ply, header = Ply(path), decode(head, head).partition("end_header")[0]
    with path.open("rb") as source, copy.open("wb") as target:
        target.write(_tidy_lines(f"{header}end_header").encode())
        if is_text(path):
            target.writelines(rows.encode() for rows in ply.tidy_text(offset))
            return
        source.seek(ply.body_start)
        shutil.copyfileobj(source, target)
    if offset is not None:
        Ply(copy).shift_binary(offset)
