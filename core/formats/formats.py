"""The file formats that are read, and their text."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ..errors import UnusableFileError

FORMATS = {
    ".blend": "Blender",
    ".glb": "glTF",
    ".gltf": "glTF",
    ".vrm": "glTF",
    ".fbx": "FBX",
    ".obj": "OBJ",
    ".stl": "STL",
    ".ply": "PLY",
    ".usd": "USD",
    ".usda": "USD",
    ".usdc": "USD",
    ".usdz": "USD",
    ".abc": "Alembic",
    ".dae": "Collada",
    ".off": "OFF",
    ".3mf": "3MF",
}
# Raise a format's number when a change may give its files other assets, facts, descriptors or
# thumbnails. The next run of `index` then reads them again.
REVISIONS = dict.fromkeys(FORMATS.values(), 2) | {"Blender": 3}
# Models and archives that cannot be read. Indexing counts them, so that nobody wonders.
_UNREAD = """
    .max .ma .mb .c4d .3ds .3dm .skp .lwo .lws .lxo .ztl .zpr .hip .hipnc .hiplc .bgeo
    .vox .x3d .wrl .dxf .dwg .ifc .rvt .rfa .step .stp .iges .igs .sldprt .sldasm .ipt .f3d .fcstd
    .scad .uasset .unitypackage .zip .rar .7z .tar .tgz .gz .xz
"""
UNREAD_FORMATS = frozenset(_UNREAD.split())
HEAD_BYTES = 65536
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CHUNK = 1 << 20
# A comment or a name may end in a Windows path, so only a backslash after a number counts.
_CONTINUED = re.compile(r"\\(?<=[\d \t]\\)[ \t]*\n(?![ \t]*[a-zA-Z#])")


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise UnusableFileError(f"not a supported format; these are: {' '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def revision_of(name: str) -> int:
    """The revision of the reader for a file of this name."""
    return REVISIONS.get(FORMATS.get(name[name.rfind(".") :].lower(), ""), 1)


def read_part(path: Path, start: int = 0, count: int = HEAD_BYTES) -> bytes:
    """Up to `count` bytes from `start`, which counts from the end if it is negative."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size + start) if start < 0 else start)
        return file.read(min(count, size))


def decode(data: bytes, head: bytes) -> str:
    """A part of the file that begins with `head`, whatever encoding mark that has."""
    return data.decode(json.detect_encoding(head), "replace")


def open_text(path: Path) -> TextIO:
    """The file as text, with plain line ends."""
    return path.open(encoding=json.detect_encoding(read_part(path, 0, 4)), errors="replace")


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def text_chunks(path: Path) -> Iterator[str]:
    """Whole lines, with a line break before and after them, and with continued lines joined."""
    with open_text(path) as file:
        while chunk := file.read(_CHUNK) + file.readline():
            while chunk.endswith("\\\n") and (line := file.readline()):
                chunk += line
            yield "\n" + _CONTINUED.sub(" ", chunk).removesuffix("\n") + "\n"


def binary_stl_count(head: bytes) -> int:
    return int.from_bytes(head[80:84], "little")


def binary_stl_size(head: bytes) -> int:
    return 84 + 50 * binary_stl_count(head)


def is_text(path: Path) -> bool:
    """False for the binary form of a format that has both."""
    head = read_part(path, 0, 4096)
    if format_of(path) == "STL" and path.stat().st_size == binary_stl_size(head):
        return False
    return not re.search(r"\0|^Kaydara FBX Binary|\sformat\s+binary_", decode(head, head))


def obj_material_files(path: Path) -> list[Path]:
    head = read_part(path)
    names = re.findall(r"(?:^|[\r\n])mtllib[ \t]+([^\r\n\0]*[^\s\0])", decode(head, head))
    return [path.parent / name for name in names]
