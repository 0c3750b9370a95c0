"""Which objects an Alembic file hides. Its container, Ogawa, is a tree of groups and data."""

import struct
from collections.abc import Iterable
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from ..errors import UnusableFileError

_IS_DATA = 1 << 63
_LARGEST_BLOCK = 1 << 26
_HASH = 16
_OWN_METADATA = 0xFF
_HIDDEN, _SHOWN = b"\0", b"\1"


def hidden_paths(path: Path, object_paths: Iterable[str]) -> set[str]:
    """Those of the objects, given like "/car/wheel", that are hidden at the first sample."""
    with path.open("rb") as file:
        try:
            archive = _Archive(file, path.stat().st_size)
            return {one for one in object_paths if archive.hides(one)}
        except (LookupError, ValueError) as error:
            raise UnusableFileError("damaged, cut off or not Alembic") from error


class _Archive:
    """A group or data is known by its address. Each is read once, and none overlap."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size, self._unread = file, size, size
        self._group, self._data = cache(self._read_group), cache(self._read_data)
        self._names, self._find = cache(self._read_names), cache(self._look_up)
        if _take(file, 8)[:5] != b"Ogawa":
            raise ValueError("no signature")
        self._top = self._group(_number(file, 8))[2]

    def hides(self, object_path: str) -> bool:
        """The nearest of the object and its parents that says hidden or shown decides."""
        member, is_hidden = self._top, False
        for name in object_path.encode().split(b"/")[1:]:
            member = self._child(member, name)
            if source := self._first_sample(member, b".instanceSource"):
                member = self._find(source)
            visible = self._first_sample(member, b"visible")
            if visible in (_HIDDEN, _SHOWN):
                is_hidden = visible == _HIDDEN
        return is_hidden

    def _look_up(self, source: bytes) -> int:
        member = self._top
        for name in source.rstrip(b"\0").split(b"/")[1:]:
            member = self._child(member, name)
        return member

    def _child(self, member: int, name: bytes) -> int:
        """An object's group holds its properties, its children, then their names."""
        group = self._group(member)
        return group[1 + self._names(group[-1], True)[name]]

    def _first_sample(self, member: int, name: bytes) -> bytes:
        properties = self._group(self._group(member)[0])
        names = self._names(properties[-1], False) if properties else {}
        samples = self._group(properties[names[name]]) if name in names else ()
        return self._data(samples[0])[_HASH:] if samples and samples[0] & _IS_DATA else b""

    def _read_names(self, address: int, of_objects: bool) -> dict[bytes, int]:
        data = self._data(address)
        if of_objects:
            data = data[: -2 * _HASH]
        headers, names = BytesIO(data), []
        while headers.tell() < len(data):
            names.append(_object_name(headers) if of_objects else _property_name(headers))
        return {name: place for place, name in enumerate(names)}

    def _read_group(self, address: int) -> tuple[int, ...]:
        block = self._block(address, 8)
        return struct.unpack(f"<{len(block) // 8}Q", block)

    def _read_data(self, address: int) -> bytes:
        return self._block(address ^ _IS_DATA, 1)

    def _block(self, offset: int, item_size: int) -> bytes:
        if not offset:
            return b""
        self._file.seek(min(offset, self._size))
        size = _number(self._file, 8) * item_size
        self._unread -= size
        if self._unread < 0 or size > _LARGEST_BLOCK:
            raise ValueError("too large")
        return _take(self._file, size)


def _object_name(headers: BinaryIO) -> bytes:
    name = _take(headers, _number(headers, 4))
    if _number(headers, 1) == _OWN_METADATA:
        _take(headers, _number(headers, 4))
    return name


def _property_name(headers: BinaryIO) -> bytes:
    flags = _number(headers, 4)
    is_compound, width = flags & 3 == 0, 1 << (flags >> 2 & 3)
    if not is_compound:
        _take(headers, width)  # The number of samples.
        if flags & 0x200:
            _take(headers, 2 * width)  # The first and last that differ.
        if flags & 0x100:
            _take(headers, width)  # Their timing.
    name = _take(headers, _number(headers, width))
    if flags >> 20 & 0xFF == _OWN_METADATA:
        _take(headers, _number(headers, width))
    return name


def _number(stream: BinaryIO, width: int) -> int:
    return int.from_bytes(_take(stream, width), "little")


def _take(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(min(size, _LARGEST_BLOCK))
    if len(data) < size:
        raise ValueError("cut off")
    return data
