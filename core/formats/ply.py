"""The faults in a PLY file that Blender would hide."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import NotFiniteError, UnusableFileError
from ..limits import Limits
from .formats import decode, read_part

_BYTES = {"char": 1, "int8": 1, "short": 2, "int16": 2, "double": 8, "float64": 8}


@dataclass
class _Element:
    name: str
    count: int
    # Each is the words after "property": its types and then its name.
    properties: list[list[str]] = field(default_factory=list)

    def least_widths(self) -> list[int]:
        """The bytes of each number in a row. A face's list holds three corners at least."""
        kinds = []
        for words in self.properties:
            corners = 3 * words[-1].startswith("vertex_ind")
            kinds += [words[1], *corners * words[2:3]] if words[0] == "list" else words[:1]
        return [_BYTES.get(kind.removeprefix("u"), 4) for kind in kinds]


def check_ply(path: Path, limits: Limits) -> bool:
    """Returns whether the file is text, in which case its numbers are not checked here."""
    head, size = read_part(path), path.stat().st_size
    header = decode(head, head).partition("end_header")[0]
    if not header.lstrip().startswith("ply"):
        raise UnusableFileError("not a PLY file: it does not start with 'ply'")
    elements: list[_Element] = []
    for words in map(str.split, header.splitlines()):
        if words[:1] == ["element"] and re.fullmatch("[0-9]{1,30}", words[-1]):
            elements.append(_Element(words[1], int(words[-1])))
        elif words[:1] == ["property"] and len(words) > 2 and elements:
            elements[-1].properties.append(words[1:])
    binary = re.search(r"format\s+binary_(little|big)", header)
    least = sum(one.count * (sum if binary else len)(one.least_widths()) for one in elements)
    if size < len(header) + least:
        raise UnusableFileError(
            f"cut off: its header promises at least {least:,} bytes of data, "
            f"but the file has {size:,}"
        )
    limits.check_triangles(sum(one.count for one in elements if one.name == "face"))
    ending = re.search(rb"end_header(\r\n|\n)" if b"\n" in head[:6] else rb"end_header\r", head)
    if binary and ending and elements and elements[0].name == "vertex":
        _check_positions(path, elements[0], ending.end(), "<" if binary[1] == "little" else ">")
    return not binary


def _check_positions(path: Path, vertices: _Element, start: int, order: str) -> None:
    widths, data = vertices.least_widths(), np.memmap(path, mode="r")
    has_lists = any(words[0] == "list" for words in vertices.properties)
    if has_lists or len(data) < start + vertices.count * sum(widths) or not vertices.count:
        return
    for place, words in enumerate(vertices.properties):
        if words[-1] in "xyz" and words[0] in {"float", "float32", "double", "float64"}:
            kind, offset = f"{order}f{widths[place]}", start + sum(widths[:place])
            if not np.isfinite(np.ndarray(vertices.count, kind, data, offset, sum(widths))).all():
                raise NotFiniteError
