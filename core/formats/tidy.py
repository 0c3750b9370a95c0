"""Temporary copies of files whose encoding mark, line ends or spacing Blender would misread."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from .formats import (
    binary_stl_count,
    binary_stl_size,
    decode,
    format_of,
    is_text,
    obj_material_files,
    read_part,
    read_text,
)

_LONGEST_PATH = 760
_MARK = rb"^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)"
_TEXTURE = re.compile(
    r"^([ \t]*(?:map_\w+|bump)(?:[ \t]+(?:-\w+|[-.\d]+|on|off))*[ \t]+)(\S.*)", re.MULTILINE
)
_UNTIDY = {
    "OBJ": _MARK + rb"|\r[^\n]",
    "FBX": _MARK + rb"|\r[^\n]",
    "STL": _MARK + rb"|\r[^\n]|^\s|FACET|Facet",
    "glTF": _MARK,
}


@contextmanager
def tidied(path: Path) -> Iterator[Path]:
    """The file itself, or else a tidy copy with the same name."""
    kind, head = format_of(path), read_part(path)
    if kind == "USD" and path.suffix.lower() == ".usdz" and path.suffix != ".usdz":
        # USD knows a package only by its lower-case extension.
        with tempfile.TemporaryDirectory() as folder:
            yield shutil.copyfile(path, Path(folder, f"{path.stem}.usdz"))
        return
    if kind == "STL" and not is_text(path):
        is_untidy: object = path.stat().st_size != binary_stl_size(head)
    elif kind == "PLY":
        header = head.partition(b"end_header")[0]
        is_untidy = re.search(_MARK + rb"|\r[^\n]|\t|  |^\s|\n\s", header)
    else:
        is_untidy = re.search(_UNTIDY[kind], head) if kind in _UNTIDY and is_text(path) else None
    if not is_untidy:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        if kind == "PLY" and not is_text(path):
            _copy_binary_ply(path, copy, head)
        elif kind == "STL" and not is_text(path):
            # Some exporters pad the end, and some leave the count at 0.
            count = binary_stl_count(head) or (path.stat().st_size - 84) // 50
            copy.write_bytes(
                bytes(80) + count.to_bytes(4, "little") + read_part(path, 84, 50 * count)
            )
        else:
            copy.write_text(_tidy_text(path, kind), "utf-8", newline="\n")
        for materials in obj_material_files(path) if kind == "OBJ" else []:
            if materials.is_file() and materials.parent == path.parent:
                Path(folder, materials.name).write_text(_movable_materials(materials), "utf-8")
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


def _tidy_text(path: Path, kind: str) -> str:
    text = read_text(path)
    if kind == "glTF":
        document = json.loads(text)
        for part in document.get("buffers", []) + document.get("images", []):
            if not part.get("uri", "data:").startswith("data:"):
                part["uri"] = quote(str(path.parent / unquote(part["uri"])))
        return json.dumps(document)
    if kind in {"STL", "PLY"}:
        return _tidy_lines(text.lower() if kind == "STL" else text)
    return text


def _movable_materials(path: Path) -> str:
    """An MTL file's text, with whole paths to its textures."""
    return _TEXTURE.sub(lambda found: f"{found[1]}{path.parent / found[2]}", read_text(path))


def _copy_binary_ply(path: Path, copy: Path, head: bytes) -> None:
    line_end = re.search(rb"\r\n|\r|\n", head)
    start = head.find(b"end_header") + len(b"end_header")
    with path.open("rb") as source, copy.open("wb") as target:
        target.write(_tidy_lines(decode(head[:start], head)).encode())
        source.seek(start + (len(line_end[0]) if line_end else 0))
        shutil.copyfileobj(source, target)
