"""Refusing files that importers would read in part, or would refuse without saying why."""

import re
from pathlib import Path

from ..errors import NotFiniteError, UnusableFileError
from ..limits import Limits
from .formats import (
    binary_stl_count,
    binary_stl_size,
    decode,
    format_of,
    is_text,
    read_part,
    read_text,
)
from .ply import check_ply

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
# In lower case: the first word on a line of coordinates that is not a plain number.
_COORDINATES = {
    "OBJ": rb"\nv[ \t]",
    "STL": rb"\n[ \t]*vertex[ \t]",
    "PLY": rb"\n(?=[-+\d]|nan|inf\b)",
}
_NOT_A_NUMBER = rb"[-+.\de \t]*([^-+.\de \t\r\n\\#]\S{0,12}|#[iq]\w+)"
_CHUNK = 1 << 24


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
    if kind in {"OBJ", "STL", "OFF"} and size > 2000 and not any(read_part(path, -1000)):
        raise UnusableFileError("cut off: it ends in a run of zero bytes")
    if kind == "FBX" and is_text(path):
        if not re.sub(r"(?m)^\s*;.*", "", _ending(path).replace("\r", "\n")).rstrip().endswith("}"):
            raise UnusableFileError("cut off, or not FBX: its last section is not closed")
    elif kind == "STL":
        _check_stl(path, head, size, limits)
    elif kind == "PLY" and check_ply(path, limits):
        _check_numbers(path)
    elif kind == "OBJ":
        _check_obj(path)


def _ending(path: Path) -> str:
    # In UTF-16 the tail has no mark to tell the byte order by, but its letters are plain ASCII.
    return read_part(path, -4096).replace(b"\0", b"").decode("latin-1")


def _check_numbers(path: Path) -> None:
    """Blender reads "nan", "1,5" and the like as 0, or as 1, and says nothing."""
    fault = re.compile(_COORDINATES[format_of(path)] + _NOT_A_NUMBER)
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
            if not (found := fault.search(b"\n" + chunk.lower())):
                continue
            if re.match(rb"nan|inf|#", found[1]):
                raise NotFiniteError
            if found[1].startswith(b","):
                raise UnusableFileError("its numbers have decimal commas; export it with points")
            raise UnusableFileError(f"damaged: a coordinate holds {found[1].decode('latin-1')!r}")


def _check_stl(path: Path, head: bytes, size: int, limits: Limits) -> None:
    if not is_text(path):
        if size < binary_stl_size(head):
            raise UnusableFileError(
                f"cut off, or not STL: its header promises {binary_stl_size(head):,} bytes, "
                f"but it has {size:,}"
            )
        limits.check_triangles(binary_stl_count(head))
    elif not decode(head, head).lstrip().lower().startswith("solid"):
        raise UnusableFileError("not an STL file: it does not start with 'solid'")
    elif "endsolid" not in _ending(path).lower().rpartition("endfacet")[2]:
        raise UnusableFileError("cut off: it does not end with 'endsolid'")
    else:
        _check_numbers(path)


def _check_obj(path: Path) -> None:
    if not is_text(path):
        raise UnusableFileError("not a Wavefront OBJ file: it is not text")
    _check_numbers(path)
    last_line = re.split(r"[\r\n]", _ending(path))[-1]
    # OBJ has no counts and no end mark. But a cut nearly always falls within a line, and leaves
    # vertices that no face uses yet; a whole file rarely has both.
    if re.match(r"(v[nt]?|f)(\s|$)", last_line):
        text = read_text(path)
        elements = " ".join(re.findall(r"^[ \t]*[flp][ \t](.*)", text, re.MULTILINE))
        used = set(re.findall(r"(?<!\S)-?\d+", elements))
        vertices = len(re.findall(r"^[ \t]*v[ \t]", text, re.MULTILINE))
        has_unused = len(used) < vertices and "-" not in elements
        if used and (last_line[0] == "v" or len(last_line.split()) < 4 or has_unused):
            raise UnusableFileError(
                "it looks cut off in the middle of a line; if it is whole, end it with a line break"
            )
