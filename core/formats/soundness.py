"""Refusing files that importers would read in part, or would refuse without saying why."""

import re
from pathlib import Path

import numpy as np

from ..errors import NoSurfaceError, UnusableFileError
from ..limits import Limits
from .coordinates import check_coordinates
from .formats import (
    HEAD_BYTES,
    binary_stl_count,
    binary_stl_size,
    decode,
    format_of,
    is_text,
    read_part,
    text_chunks,
)
from .ply import Ply

_SIGNATURES = {
    "Blender": rb"BLENDER",
    "glTF": rb"glTF",
    "FBX": rb"Kaydara FBX",
    "PLY": rb"ply\s",
    "USD": rb"PXR-USDC|#usda",
    "Alembic": rb"Ogawa",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "HTML": rb"(?i)\s*<(!doctype html|html)",
}
_ZEROS = 1000


def check_file(path: Path, limits: Limits) -> None:
    kind, size, head = format_of(path), path.stat().st_size, read_part(path)
    if size == 0:
        raise UnusableFileError("the file is empty")
    limits.check_file_size(size)
    if head.startswith(b"version https://git-lfs"):
        raise UnusableFileError("a Git LFS pointer, not the model; run `git lfs pull`")
    # A binary STL may begin with anything at all.
    if kind != "STL" or size != binary_stl_size(head):
        for other, signature in _SIGNATURES.items():
            if other != kind and re.match(signature, head):
                raise UnusableFileError(f"it holds {other} data, not {kind} as its name says")
    # A copy that was interrupted can have its full length, with nothing but zeros at the end.
    if kind in {"OBJ", "STL", "OFF"} and _ends_in_zeros(path, head, size):
        raise UnusableFileError("cut off: it ends in a run of zero bytes")
    if kind == "FBX" and is_text(path):
        if not re.sub(r"(?m)^\s*;.*", "", _ending(path).replace("\r", "\n")).rstrip().endswith("}"):
            raise UnusableFileError("cut off, or not FBX: its last section is not closed")
    elif kind == "STL":
        _check_stl(path, head, size, limits)
    elif kind == "PLY":
        Ply(path).check(limits)
    elif kind == "OBJ":
        _check_obj(path)


def _ends_in_zeros(path: Path, head: bytes, size: int) -> bool:
    """Zeros after the end that an STL file declares are only padding."""
    if format_of(path) == "STL":
        if "endsolid" in _ending(path).lower().rpartition("endfacet")[2]:
            return False
        size = min(size, binary_stl_size(head)) if binary_stl_count(head) else size
    return size > 2 * _ZEROS and not any(read_part(path, size - _ZEROS, _ZEROS))


def _ending(path: Path) -> str:
    # A whole number of characters from the start, in any encoding.
    start = max(0, path.stat().st_size - HEAD_BYTES) // 4 * 4
    head = read_part(path, 0, 4)
    tail = read_part(path, start, HEAD_BYTES + 4)
    return decode(head + tail if start else tail, head).rstrip("\0")


def _check_stl(path: Path, head: bytes, size: int, limits: Limits) -> None:
    if not is_text(path):
        if size < binary_stl_size(head):
            raise UnusableFileError(
                f"cut off, or not STL: its header promises {binary_stl_size(head):,} bytes, "
                f"but it has {size:,}"
            )
        limits.check_triangles(count := binary_stl_count(head))
        surplus = read_part(path, binary_stl_size(head), 50)
        # Padding repeats a byte or two, and a note is text. Whole triangles are neither.
        if count and (size - 84) % 50 == 0 and len(set(surplus)) > 2 and 0 in surplus:
            raise UnusableFileError(f"damaged: it has more than the {count:,} faces that it says")
    elif not decode(head, head).lstrip().lower().startswith("solid"):
        raise UnusableFileError("not an STL file: it does not start with 'solid'")
    elif "endsolid" not in _ending(path).lower().rpartition("endfacet")[2]:
        raise UnusableFileError("cut off: it does not end with 'endsolid'")
    elif size == len(head) and "vertex" not in decode(head, head).lower():
        raise NoSurfaceError("no surface: it holds no faces")
    else:
        check_coordinates(path)


def _check_obj(path: Path) -> None:
    if not is_text(path):
        raise UnusableFileError("not a Wavefront OBJ file: it is not text")
    check_coordinates(path)
    last_line = re.split(r"[\r\n]", _ending(path))[-1]
    # OBJ has no counts and no end mark. But a cut nearly always falls within a line, and leaves
    # vertices that no face uses yet; a whole file rarely has both.
    if re.match(r"(v[nt]?|f)(\s|$)", last_line):
        uses_any, has_unused = _vertex_use(path)
        if uses_any and (last_line[0] == "v" or len(last_line.split()) < 4 or has_unused):
            raise UnusableFileError(
                "it looks cut off in the middle of a line; if it is whole, end it with a line break"
            )


def _vertex_use(path: Path) -> tuple[bool, bool]:
    """Whether an OBJ file uses any of its vertices, and whether it leaves some unused."""
    used, vertices, is_relative = [np.zeros(0)], 0, False
    for chunk in text_chunks(path):
        elements = " ".join(re.findall(r"\n[ \t]*[flp][ \t]([^#\n]*)", chunk))
        used.append(np.unique(np.array(re.findall(r"(?<!\S)-?[0-9]+", elements), float)))
        vertices += len(re.findall(r"\n[ \t]*v[ \t]", chunk))
        is_relative |= "-" in elements
    count = len(np.unique(np.concatenate(used)))
    return count > 0, count < vertices and not is_relative
