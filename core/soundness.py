"""Refusing files that importers would read in part, or would refuse without saying why."""

import re
from pathlib import Path

from .errors import NotFiniteError, UnusableFileError
from .formats import binary_stl_size, decode, format_of, is_text, read_part, read_text
from .limits import Limits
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
_NOT_FINITE = re.compile(
    rb"^[ \t]*(?:(?:v|vertex)[ \t]+)?(?:[-+.\de]+[ \t]+){0,2}[-+]?(?:nan|inf(?:inity)?|1\.#\w+)\b",
    re.MULTILINE,
)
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
    if kind == "STL":
        _check_stl(path, head, size, limits)
    elif kind == "PLY" and check_ply(path, limits):
        _check_numbers(path)
    elif kind == "OBJ":
        _check_obj(path)


def _ending(path: Path) -> str:
    # In UTF-16 the tail has no mark to tell the byte order by, but its letters are plain ASCII.
    return read_part(path, -4096).replace(b"\0", b"").decode("latin-1")


def _check_numbers(path: Path) -> None:
    """Blender reads "nan" in a text file as 0."""
    with path.open("rb") as file:
        while chunk := (file.read(_CHUNK) + file.readline(_CHUNK)).lower():
            is_suspect = any(word in chunk for word in (b"nan", b"inf", b"1.#"))
            if is_suspect and _NOT_FINITE.search(chunk):
                raise NotFiniteError


def _check_stl(path: Path, head: bytes, size: int, limits: Limits) -> None:
    if not is_text(path):
        if size < binary_stl_size(head):
            raise UnusableFileError(
                f"cut off, or not STL: its header promises {binary_stl_size(head):,} bytes, "
                f"but it has {size:,}"
            )
        limits.check_triangles((binary_stl_size(head) - 84) // 50)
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
            raise UnusableFileError("cut off: it ends in the middle of its vertices or faces")
