"""Draco and meshopt decoding for glTF. The bpy 5 wheels and some Linux builds do neither."""

import ctypes
import importlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import UnusableFileError
from ..geometry.mesh import Array
from .gltf import Gltf
from .xml_files import naming_damage

_DRACO = "KHR_draco_mesh_compression"
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_TRIANGLES = 4
_COMPONENT_TYPES = {
    "int8": 5120,
    "uint8": 5121,
    "int16": 5122,
    "uint16": 5123,
    "uint32": 5125,
    "float32": 5126,
}
# By Draco's own numbers for them. DracoPy gives some of these as wider types, or as floats.
_DRACO_INTEGERS = {1: "int8", 2: "uint8", 3: "int16", 4: "uint16", 6: "uint32"}
# meshoptimizer's function for each mode and filter, and the strides that it accepts.
_MESHOPT_MODES = {
    "ATTRIBUTES": ("meshopt_decodeVertexBuffer", range(4, 257, 4)),
    "TRIANGLES": ("meshopt_decodeIndexBuffer", (2, 4)),
    "INDICES": ("meshopt_decodeIndexSequence", (2, 4)),
}
_MESHOPT_FILTERS = {
    "OCTAHEDRAL": ("meshopt_decodeFilterOct", (4, 8)),
    "QUATERNION": ("meshopt_decodeFilterQuat", (8,)),
    "EXPONENTIAL": ("meshopt_decodeFilterExp", range(4, 257, 4)),
    "COLOR": ("meshopt_decodeFilterColor", (4, 8)),
}


@contextmanager
def plain_gltf(path: Path, meshoptimizer: Path | None) -> Iterator[Path]:
    """The file itself, or else a tidy and uncompressed copy with the same name.

    `meshoptimizer` is that shared library, which comes with Blender 5.2 and later.
    """
    gltf = Gltf(path)
    draco = _load_dracopy() if _DRACO in gltf.used else None
    has_meshopt = any(name in gltf.used for name in _MESHOPT)
    meshopt = ctypes.CDLL(str(meshoptimizer)) if has_meshopt and meshoptimizer else None
    if not (draco or meshopt or gltf.is_untidy):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        if draco or meshopt:
            with naming_damage("glTF"), Path(folder, "decoded.bin").open("wb") as file:
                buffer = _NewBuffer(gltf, file)
                if draco:
                    _decode_draco(gltf, buffer, draco)
                if meshopt:
                    _decode_meshopt(gltf, buffer, meshopt)
        gltf.write_tidy(copy := Path(folder, path.name))
        yield copy


class _NewBuffer:
    """A file that is added to a document's buffers."""

    def __init__(self, gltf: Gltf, file: BinaryIO) -> None:
        self._file, self._number = file, len(gltf.document["buffers"])
        self._entry = {"uri": gltf.uri_of(Path(file.name)), "byteLength": 0}
        gltf.document["buffers"].append(self._entry)

    def add(self, data: bytes) -> dict[str, int]:
        """Returns the fields of a buffer view of the data."""
        view = {"buffer": self._number, "byteOffset": self._file.tell(), "byteLength": len(data)}
        self._file.write(data + bytes(-len(data) % 4))
        self._entry["byteLength"] = self._file.tell()
        return view


def _load_dracopy() -> Any:
    try:
        return importlib.import_module("DracoPy")
    except ImportError:
        return None


def _decode_draco(gltf: Gltf, buffer: _NewBuffer, draco: Any) -> None:
    accessors, views = gltf.document["accessors"], gltf.document["bufferViews"]

    def add_accessor(values: Array, **fields: Any) -> int:
        views.append(buffer.add(values.tobytes()))
        fields |= {"bufferView": len(views) - 1, "byteOffset": 0, "count": len(values)}
        accessors.append(fields | {"componentType": _COMPONENT_TYPES[values.dtype.name]})
        return len(accessors) - 1

    for primitive in gltf.primitives():
        if not (extension := primitive.get("extensions", {}).pop(_DRACO, None)):
            continue
        data = gltf.view_bytes(views[extension["bufferView"]])
        try:
            mesh = draco.decode(data)
        except (draco.FileTypeException, TypeError, ValueError, RuntimeError) as error:
            raise UnusableFileError("damaged glTF: its Draco data cannot be decoded") from error
        decoded = {
            one["unique_id"]: one["data"].astype(_DRACO_INTEGERS.get(one["data_type"], "float32"))
            for one in mesh.attributes
        }
        for name, unique_id in extension["attributes"].items():
            values, declared = decoded[unique_id], accessors[primitive["attributes"][name]]
            # Some exporters declare float colours and store integers.
            is_fraction = declared.get("normalized", False) or name.startswith("COLOR")
            normalized = is_fraction and values.dtype.kind != "f"
            primitive["attributes"][name] = add_accessor(
                values, **declared | {"normalized": normalized}
            )
        if isinstance(mesh, draco.DracoMesh):
            primitive["indices"] = add_accessor(np.uint32(mesh.faces).ravel(), type="SCALAR")
            primitive["mode"] = _TRIANGLES
    gltf.drop_extensions(_DRACO)


def _decode_meshopt(gltf: Gltf, buffer: _NewBuffer, library: ctypes.CDLL) -> None:
    for view in gltf.document["bufferViews"]:
        for name in _MESHOPT:
            if extension := view.get("extensions", {}).pop(name, None):
                view |= buffer.add(_meshopt_view(extension, gltf.view_bytes(extension), library))
    gltf.drop_extensions(*_MESHOPT)


def _meshopt_view(extension: dict[str, Any], data: bytes, library: ctypes.CDLL) -> bytes:
    count, stride, mode = extension["count"], extension["byteStride"], extension["mode"]
    decoder, strides = _MESHOPT_MODES[mode]
    filter_name = extension.get("filter", "NONE")
    unfilter, filter_strides = ("", strides)
    if filter_name != "NONE":
        unfilter, filter_strides = _MESHOPT_FILTERS[filter_name]
    # The library trusts these numbers, and would write past the end of its output.
    if stride not in strides or stride not in filter_strides or (mode == "TRIANGLES" and count % 3):
        raise UnusableFileError("damaged glTF: its meshopt data has an invalid count or stride")
    output = np.zeros(count * stride, np.uint8)
    arguments = ctypes.c_void_p(output.ctypes.data), ctypes.c_size_t(count), ctypes.c_size_t(stride)
    if library[decoder](*arguments, data, ctypes.c_size_t(len(data))) != 0:
        raise UnusableFileError("damaged glTF: its meshopt data cannot be decoded")
    if unfilter:
        library[unfilter](*arguments)
    return output.tobytes()
