"""One model part of a 3MF package, read as a stream because its XML is many times its mesh."""

from array import array
from dataclasses import dataclass, field
from typing import IO

from ..errors import UnusableFileError
from ..limits import Limits
from .xml_files import local_name, xml_parser

_METRES = {
    "micron": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "inch": 0.0254,
    "foot": 0.3048,
    "meter": 1.0,
}
# The extensions that are read, or that leave the meshes as they are.
_UNDERSTOOD = ("/production/", "/material/", "/slice/", "/trianglesets/")
_CHECK_EVERY = 3 << 16


@dataclass
class Resource:
    """An object. `properties` holds a triangle's group, and then an entry of it for each corner."""

    values: dict[str, str]
    vertices: array = field(default_factory=lambda: array("d"))
    triangles: array = field(default_factory=lambda: array("i"))
    properties: array = field(default_factory=lambda: array("i"))
    components: list[dict[str, str]] = field(default_factory=list)


class ModelPart:
    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        self.metres = _METRES["millimeter"]
        self.objects: dict[str, Resource] = {}
        self.items: list[dict[str, str]] = []
        # The entries of each group of base materials or colours.
        self.groups: dict[int, list[dict[str, str]]] = {}
        self._limits = limits
        self._object = Resource({})
        self._group: list[dict[str, str]] = []
        self._namespaces: dict[str, str] = {}
        parser = xml_parser()
        parser.StartNamespaceDeclHandler = self._namespaces.__setitem__
        parser.StartElementHandler = self._start
        parser.ParseFile(stream)

    def _start(self, name: str, values: dict[str, str]) -> None:
        tag = local_name(name)
        if tag == "vertex":
            self._object.vertices.extend(map(float, (values["x"], values["y"], values["z"])))
        elif tag == "triangle":
            self._add_triangle(values)
        elif tag == "object":
            self._object = self.objects[values["id"]] = Resource(values)
        elif tag in {"component", "item"}:
            references = self.items if tag == "item" else self._object.components
            references.append({local_name(key): value for key, value in values.items()})
        elif tag in {"basematerials", "colorgroup"}:
            self._group = self.groups[int(values["id"])] = []
        elif tag in {"base", "color"}:
            self._group.append(values)
        elif tag == "model":
            self.metres = _METRES[values.get("unit", "millimeter")]
            for prefix in values.get("requiredextensions", "").split():
                needed = self._namespaces[prefix]
                if not any(known in needed for known in _UNDERSTOOD):
                    raise UnusableFileError(f"it needs a 3MF extension that is not read: {needed}")

    def _add_triangle(self, values: dict[str, str]) -> None:
        own = self._object
        own.triangles.extend(map(int, (values["v1"], values["v2"], values["v3"])))
        group = values.get("pid") or own.values.get("pid") or -1
        first = values.get("p1") or own.values.get("pindex") or 0
        entries = group, first, values.get("p2", first), values.get("p3", first)
        own.properties.extend(map(int, entries))
        if len(own.triangles) % _CHECK_EVERY == 0:
            self._limits.check_triangles(len(own.triangles) // 3)
