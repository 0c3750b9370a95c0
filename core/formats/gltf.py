"""What a glTF file needs, and the faults in it that Blender would hide or not explain."""

import base64
import json
import re
import shutil
import struct
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ..errors import NotFiniteError, UnusableFileError
from ..limits import Limits
from .formats import BYTE_ORDER_MARKS, read_part
from .xml_files import naming_damage

_FLOAT = 5126
# Blender refuses a file that requires an extension it lacks, even one that leaves the shape alone.
_NOT_ABOUT_SHAPE = re.compile(r"VRM|[A-Z0-9]+_(texture|materials|lights|technique|audio|xmp)")


class Gltf:
    def __init__(self, path: Path) -> None:
        self.path = path
        head = read_part(path, 0, 20)
        self._json_length = int.from_bytes(head[12:16], "little")
        self._has_mark = head.startswith(BYTE_ORDER_MARKS)
        is_binary = self._is_binary = head.startswith(b"glTF")
        if is_binary and path.stat().st_size < int.from_bytes(head[8:12], "little"):
            raise UnusableFileError("cut off: the file is shorter than its glTF header says")
        try:
            text = read_part(path, 20, self._json_length) if is_binary else path.read_bytes()
            self.document: dict[str, Any] = json.loads(text)
            self.required = set(map(str, self._list("extensionsRequired")))
            self.used = self.required | set(map(str, self._list("extensionsUsed")))
            self._uris = [buffer.get("uri", "") for buffer in self.document.get("buffers", [])]
            self.buffer_files = [self._file(uri) for uri in self._uris if self._is_file(uri)]
        except (ValueError, RecursionError, AttributeError, TypeError) as error:
            raise UnusableFileError(f"not glTF 2, or damaged or cut off: {error}") from error
        self._buffers: dict[int, Any] = {}

    @property
    def faces_backwards(self) -> bool:
        """VRM 0.x looks along -Z, unlike VRM 1 and the rest of glTF."""
        extensions = self.document.get("extensions")
        return isinstance(extensions, dict) and "VRM" in extensions and "VRMC_vrm" not in extensions

    @property
    def is_untidy(self) -> bool:
        """Whether Blender would refuse it, and yet read `write_tidy`'s copy."""
        return self._has_mark or any(map(_NOT_ABOUT_SHAPE.match, self.required))

    def primitives(self) -> list[dict[str, Any]]:
        return [primitive for mesh in self._list("meshes") for primitive in mesh["primitives"]]

    def view_bytes(self, view: dict[str, Any]) -> bytes:
        start = view.get("byteOffset", 0)
        return bytes(self._buffer(view["buffer"])[start : start + view["byteLength"]])

    def drop_extensions(self, *names: str) -> None:
        """Leave them out of what `write_tidy`'s copy requires."""
        self.required -= set(names)

    @staticmethod
    def uri_of(file: Path) -> str:
        return quote(bytes(file.absolute()))

    def write_tidy(self, copy: Path) -> None:
        """A copy that requires only what its shape needs, and finds its files from anywhere."""
        needed = [name for name in sorted(self.required) if not _NOT_ABOUT_SHAPE.match(name)]
        document: dict[str, Any] = self.document | {"extensionsRequired": needed}
        for name in {"buffers", "images"}.intersection(document):
            document[name] = [
                part | {"uri": self.uri_of(self._file(part["uri"]))}
                if self._is_file(part.get("uri", ""))
                else part
                for part in document[name]
            ]
        text = json.dumps(document).encode()
        if not self._is_binary:
            copy.write_bytes(text)
            return
        text += b" " * (-len(text) % 4)
        size = self.path.stat().st_size - self._json_length + len(text)
        with self.path.open("rb") as source, copy.open("wb") as target:
            target.write(source.read(8) + struct.pack("<II4s", size, len(text), b"JSON") + text)
            source.seek(20 + self._json_length)
            shutil.copyfileobj(source, target)

    def check(self, limits: Limits) -> None:
        """Call it once the buffer files are known to exist."""
        with naming_damage("glTF"):
            children = [child for node in self._list("nodes") for child in node.get("children", [])]
            if len(set(children)) < len(children):
                raise UnusableFileError("invalid glTF: a node has more than one parent")
            for buffer, uri in zip(self._list("buffers"), self._uris, strict=True):
                if self._is_file(uri) and self._file(uri).stat().st_size < buffer["byteLength"]:
                    raise UnusableFileError(f"its buffer {self._file(uri)} is cut off")
            self._check_meshes(limits)

    def _check_meshes(self, limits: Limits) -> None:
        accessors, positions = self._list("accessors"), set()
        for part in self.primitives():
            if (position := part["attributes"].get("POSITION")) is not None:
                positions.add(position)
                limits.check_triangles(accessors[part.get("indices", position)]["count"] // 3)
        for accessor in (accessors[position] for position in positions):
            if accessor["componentType"] != _FLOAT or "bufferView" not in accessor:
                continue
            view = self._list("bufferViews")[accessor["bufferView"]]
            if "extensions" in view:  # Compressed.
                continue
            start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
            strides = (view.get("byteStride", 12), 4)
            points: Any = np.ndarray(
                (accessor["count"], 3), "<f4", self._buffer(view["buffer"]), start, strides
            )
            # Blender would move such vertices to the origin and say nothing.
            if not np.isfinite(points).all():
                raise NotFiniteError

    def _list(self, name: str) -> list[Any]:
        return list(self.document.get(name, []))

    def _buffer(self, number: int) -> Any:
        if number not in self._buffers:
            self._buffers[number] = self._load_buffer(self._uris[number])
        return self._buffers[number]

    def _load_buffer(self, uri: str) -> Any:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        if uri:
            return np.memmap(self._file(uri), mode="r")
        return np.memmap(self.path, mode="r", offset=28 + self._json_length)

    def _is_file(self, uri: str) -> bool:
        return bool(uri) and not uri.startswith("data:")

    def _file(self, uri: str) -> Path:
        return self.path.parent / unquote(uri).replace("\\", "/")
