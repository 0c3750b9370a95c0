"""The faults in a PLY file that Blender would hide, and moving its vertices."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UnusableFileError
from ..geometry.mesh import Array
from ..limits import Limits
from .coordinates import finite, refuse_words
from .formats import decode, open_text, read_part
from .nodes import check_corners
from .off import polygons_in

# The `struct` code of each type, under both of its names.
_CODES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
_CODES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
_CODES |= {"float": "f", "double": "d", "float32": "f", "float64": "d"}
# The elements that hold faces, with their lowest index: -1 ends a strip.
_FACES = {"face": 0, "tristrips": -1}
_BATCH = 20_000


@dataclass(frozen=True)
class _Property:
    """`code` is its type for `struct`. A list has the type of its length too."""

    name: str
    code: str
    length_code: str = ""

    @property
    def is_corners(self) -> bool:
        return bool(self.length_code) and self.name.startswith("vertex_ind")


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)

    @property
    def axes(self) -> list[int]:
        """The places of x, y and z, if these are vertices and no list comes before them."""
        names = [one.name for one in self.properties]
        places = [names.index(axis) for axis in "xyz" if axis in names]
        if self.name != "vertex" or len(places) < 3:
            return []
        return [] if any(one.length_code for one in self.properties[: max(places)]) else places


class Ply:
    def __init__(self, path: Path) -> None:
        self.path, head = path, read_part(path)
        header, ending, _ = decode(head, head).partition("end_header")
        if not header.lstrip().startswith("ply"):
            raise UnusableFileError("not a PLY file: it does not start with 'ply'")
        if not ending:
            raise UnusableFileError("cut off: its header does not end")
        self._elements: list[_Element] = []
        for words in map(str.split, header.splitlines()):
            if words[:1] == ["element"] and re.fullmatch("[0-9]{1,30}", words[-1]):
                self._elements.append(_Element(words[1], int(words[-1])))
            elif words[:1] == ["property"] and len(words) > 2 and self._elements:
                self._elements[-1].properties.append(_property(words[1:]))
        binary = re.search(r"format\s+binary_(little|big)", header)
        self._order = {"little": "<", "big": ">"}[binary[1]] if binary else ""
        line_end = rb"\r*\n" if b"\n" in head[:8] else rb"\r"
        found = re.search(rb"end_header[ \t]*" + line_end, head)
        self.body_start = found.end() if found else len(head)
        self._counts = {one.name: one.count for one in self._elements}

    def check(self, limits: Limits) -> None:
        least = sum(one.count * max(1, len(one.properties)) for one in self._elements)
        if (size := self.path.stat().st_size) < least:
            raise UnusableFileError(
                f"cut off: its header promises at least {least:,} bytes of data, "
                f"but the file has {size:,}"
            )
        limits.check_triangles(self._counts.get("face", 0))
        if self._order:
            self._check_binary()
        else:
            self._check_text()

    def points(self) -> Iterator[Array]:
        """The vertices, as (n, 3) arrays."""
        if not self._order:
            yield from (_points(one, lines) for one, lines in self._batches() if one.axes)
        elif columns := self._columns(np.memmap(self.path, mode="r")):
            for start in range(0, len(columns[0]), _BATCH):
                batch = [one[start : start + _BATCH] for one in columns]
                yield np.column_stack(batch).astype(float)

    def shift_binary(self, offset: Array) -> None:
        """Take `offset` from the vertices, in the file itself."""
        data = np.memmap(self.path, mode="r+")
        for column, amount in zip(self._columns(data), offset, strict=True):
            column[:] = column - amount
        data.flush()

    def tidy_text(self, offset: Array | None) -> Iterator[str]:
        """The rows of a text file, with single spaces and with `offset` taken from the vertices."""
        for element, lines in self._batches():
            rows = [line.split() for line in lines]
            if element.axes and offset is not None:
                moved = (_points(element, lines) - offset).T.tolist()
                for place, column in zip(element.axes, moved, strict=True):
                    for row, number in zip(rows, column, strict=True):
                        row[place] = f"{number:.9g}"
            yield "".join(" ".join(row) + "\n" for row in rows)

    def _batches(self) -> Iterator[tuple[_Element, list[str]]]:
        """Each element's lines, and then some of those that are left over."""
        with open_text(self.path) as file:
            lines = filter(str.strip, file)
            next((line for line in lines if "end_header" in line), None)
            for element in self._elements:
                for start in range(0, element.count, _BATCH):
                    wanted = min(_BATCH, element.count - start)
                    if len(batch := list(islice(lines, wanted))) < wanted:
                        raise _cut_off(element)
                    yield element, batch
            yield _Element("", 0), list(islice(lines, 10))

    def _check_text(self) -> None:
        for element, lines in self._batches():
            if element.axes:
                _points(element, lines)
            elif element.name in _FACES:
                for faces in _text_faces(element, lines):
                    self._check_corners(element, faces)
            elif not element.name and any(re.match(r"(\s*\d+\b){4}", line) for line in lines):
                raise self._undercounted()

    def _check_binary(self) -> None:
        for points in self.points():
            finite(points)
        data, place = np.memmap(self.path, mode="r"), self.body_start
        for element in (one for one in self._elements if one.properties):
            for start in range(0, element.count, _BATCH):
                count = min(_BATCH, element.count - start)
                corners, place = self._rows(data, place, element, count)
                self._check_corners(element, corners)
        # Padding is harmless, but one more whole face is not padding.
        for element in (one for one in self._elements if one.name == "face"):
            try:
                corners, _ = self._rows(data, place, element, 1)
                self._check_corners(element, corners)
            except UnusableFileError:
                continue
            if len(corners) > 2:
                raise self._undercounted()

    def _rows(self, data: Any, start: int, element: _Element, count: int) -> tuple[Array, int]:
        """The corners in `count` rows, and where those end."""
        try:
            lists, end = self._row(data, start, element)
            width = end - start

            def column(place: int, code: str, length: int) -> Array:
                kind = np.dtype(self._order + code)
                return np.ndarray((count, length), kind, data, place, (width, kind.itemsize))

            # Most files have rows of one length, which can be read all at once.
            if start + count * width <= len(data) and all(
                (column(place - struct.calcsize(one.length_code), one.length_code, 1) == n).all()
                for one, place, n in lists
            ):
                found = [column(place, one.code, n) for one, place, n in lists if one.is_corners]
                return found[0].ravel() if found else np.zeros(0), start + count * width
            corners: list[int] = []
            for _ in range(count):
                lists, start = self._row(data, start, element)
                for one, place, n in lists:
                    if one.is_corners:
                        corners += struct.unpack_from(f"{self._order}{n}{one.code}", data, place)
            return np.array(corners), start
        except (struct.error, ValueError, OverflowError) as error:
            raise _cut_off(element) from error

    def _row(self, data: Any, place: int, element: _Element) -> tuple[list[Any], int]:
        """Each list in a row, with the place and number of its items; and the row's end."""
        lists = []
        for one in element.properties:
            length = 1
            if one.length_code:
                length = int(struct.unpack_from(self._order + one.length_code, data, place)[0])
                place += struct.calcsize(one.length_code)
                lists.append((one, place, length))
            place += length * struct.calcsize(one.code)
            if length < 0 or place > len(data):
                raise ValueError("the row does not fit")
        return lists, place

    def _columns(self, data: Any) -> list[Array]:
        """Views of x, y and z in a binary file."""
        place = self.body_start
        for element in (one for one in self._elements if one.count):
            if any(one.length_code for one in element.properties):
                break
            fields = [("", self._order + one.code) for one in element.properties]
            row = np.dtype(fields)
            if place + element.count * row.itemsize > len(data):
                raise _cut_off(element)
            if element.axes:
                table: Any = np.ndarray(element.count, row, data, place)
                return [table[f"f{axis}"] for axis in element.axes]
            place += element.count * row.itemsize
        return []

    def _check_corners(self, element: _Element, corners: Array) -> None:
        if element.name in _FACES:
            check_corners(corners, self._counts.get("vertex", 0), _FACES[element.name])

    def _undercounted(self) -> UnusableFileError:
        faces = self._counts.get("face", 0)
        return UnusableFileError(f"damaged: it has more than the {faces:,} faces that it says")


def _property(words: list[str]) -> _Property:
    types = words[1:3] if words[0] == "list" else words[:1]
    if not set(types) <= set(_CODES):
        raise UnusableFileError(f"damaged: its header has the unknown type '{' '.join(types)}'")
    return _Property(words[-1], *(_CODES[name] for name in reversed(types)))


def _cut_off(element: _Element) -> UnusableFileError:
    return UnusableFileError(
        f"cut off or damaged: its header promises {element.count:,} of '{element.name}', "
        "but the file ends before them"
    )


def _points(element: _Element, lines: list[str]) -> Array:
    try:
        return finite(np.loadtxt(lines, usecols=element.axes, ndmin=2, comments=None))
    except ValueError as error:
        rows = (dict(enumerate(line.split())) for line in lines)
        refuse_words([row.get(axis, "0") for row in rows for axis in element.axes], error)


def _text_faces(element: _Element, lines: list[str]) -> list[Array]:
    try:
        for one in element.properties:
            if one.is_corners:
                return polygons_in(lines)
            rows = (line.split() for line in lines)
            lines = [" ".join(row[1 + int(row[0]) if one.length_code else 1 :]) for row in rows]
    except (ValueError, OverflowError, IndexError) as error:
        raise UnusableFileError(f"cut off or damaged: in its faces, {error}") from error
    return []
