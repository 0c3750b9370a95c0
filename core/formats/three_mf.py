"""The 3D Manufacturing Format, which no Blender version reads."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import UnusableFileError
from ..geometry.mesh import Array
from ..limits import Limits
from .nodes import Faces, Node, Paint, Polygons, check_size
from .three_mf_part import ModelPart, Resource
from .xml_files import naming_damage, parse_xml

# Where slicers say which volumes only steer the print: PrusaSlicer; Bambu Studio and OrcaSlicer.
_SLICER_SETTINGS = ("metadata/slic3r_pe_model.config", "metadata/model_settings.config")
_NOT_THE_MODEL = {"support", "solidsupport", "other"}
# These parts are read whole, and hold no meshes.
_LARGEST_SETTINGS = 1 << 26
_NO_SETTINGS = Element("object")


def read_3mf(path: Path, limits: Limits) -> list[Node]:
    """A node for each item that is to be built, in metres."""
    zip_faults = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError
    with naming_damage("3MF", *zip_faults), zipfile.ZipFile(path) as archive:
        roots = _Package(archive, limits, path.stem).items()
        check_size(roots, limits)
    return roots


class _Package:
    def __init__(self, archive: zipfile.ZipFile, limits: Limits, name: str) -> None:
        self._archive, self._limits, self._name = archive, limits, name
        self._members = {_key(member.filename): member for member in archive.infolist()}
        # zipfile never unpacks more than a member declares.
        if sum(one.file_size for one in archive.infolist()) > limits.file_gigabytes * 1e9:
            raise UnusableFileError(
                f"unpacked, the file is over the limit of {limits.file_gigabytes:g} GB"
            )
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise UnusableFileError("it is protected by a password")
        self._parts: dict[str, ModelPart] = {}
        self._nodes: dict[tuple[str, str], Node | None] = {}
        links = [one.attrib for one in self._small_xml("_rels/.rels")]
        targets = [link["Target"] for link in links if link["Type"].endswith("/3dmodel")]
        self._root = _key(targets[0]) if targets else "3d/3dmodel.model"
        self._settings = {
            one.get("id"): one
            for name in _SLICER_SETTINGS
            for one in self._small_xml(name).findall("object")
        }

    def items(self) -> list[Node]:
        root = self._part(self._root)
        nodes = (self._placed(item, self._root) for item in root.items)
        return [node.moved(np.diag([*[root.metres] * 3, 1])) for node in nodes if node]

    def _small_xml(self, name: str) -> Element:
        if name not in self._members:
            return Element("missing")
        if self._members[name].file_size > _LARGEST_SETTINGS:
            raise UnusableFileError(f"unpacked, its {name} is over the limit of 64 MB")
        with self._archive.open(self._members[name]) as stream:
            return parse_xml(stream.read(_LARGEST_SETTINGS))

    def _part(self, name: str) -> ModelPart:
        if name not in self._parts:
            with self._archive.open(self._members[name]) as stream:
                self._parts[name] = ModelPart(stream, self._limits)
        return self._parts[name]

    def _placed(self, reference: dict[str, str], part: str) -> Node | None:
        key = _key(reference["path"]) if "path" in reference else part, reference["objectid"]
        if key not in self._nodes:
            self._nodes[key] = self._object(*key)
        matrix = np.eye(4)
        if "transform" in reference:
            matrix[:3] = np.array(reference["transform"].split(), float).reshape(4, 3).T
        node = self._nodes[key]
        return node.moved(matrix) if node else None

    def _object(self, part: str, number: str) -> Node | None:
        if number not in self._part(part).objects:
            raise UnusableFileError(f"damaged 3MF: it uses object {number}, which is missing")
        resource = self._part(part).objects[number]
        if resource.values.get("type") in _NOT_THE_MODEL:
            return None
        settings = self._settings.get(number, _NO_SETTINGS) if part == self._root else _NO_SETTINGS
        name = resource.values.get("name") or _metadata(settings).get("name") or self._name
        volumes = {one.get("id"): one for one in settings.findall("part")}
        children = []
        for component in resource.components:
            volume = volumes.get(component["objectid"], _NO_SETTINGS)
            if _is_model(volume) and (child := self._placed(component, part)):
                children.append(replace(child, name=_metadata(volume).get("name", child.name)))
        mesh = _mesh(name, resource, self._part(part), settings) if resource.triangles else None
        return Node(name, mesh=mesh, children=children)


def _key(name: str) -> str:
    """Names in a package are URIs, in any letter case."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()


def _metadata(settings: Element) -> dict[str, str]:
    return {one.get("key", ""): one.get("value", "") for one in settings.findall("metadata")}


def _is_model(volume: Element) -> bool:
    metadata = _metadata(volume)
    kind = volume.get("subtype") or metadata.get("volume_type", "ModelPart")
    return kind in {"normal_part", "ModelPart"} and metadata.get("modifier") != "1"


def _mesh(name: str, resource: Resource, part: ModelPart, settings: Element) -> Polygons:
    kept = np.ones(len(resource.triangles) // 3, bool)
    for volume in settings.findall("volume"):
        kept[int(volume.attrib["firstid"]) : int(volume.attrib["lastid"]) + 1] = _is_model(volume)
    triangles = np.reshape(resource.triangles, (-1, 3))[kept]
    properties = np.reshape(resource.properties, (-1, 4))[kept]
    faces = []
    for group in np.unique(properties[:, 0]).tolist():
        rows = properties[:, 0] == group
        faces += _painted(triangles[rows], properties[rows, 1:], part.groups.get(group, []))
    return Polygons(name, np.reshape(resource.vertices, (-1, 3)), faces)


def _painted(triangles: Array, entries: Array, group: list[dict[str, str]]) -> list[Faces]:
    def faces(rows: Array, paint: Paint | None = None, colours: Array | None = None) -> Faces:
        return Faces(np.full(len(rows), 3), rows.ravel(), paint, srgb_colours=colours)

    if not 0 <= entries.min() <= entries.max() < len(group):
        return [faces(triangles)]
    if "color" in group[0]:
        colours = np.array([_srgb(entry["color"]) for entry in group])[entries.ravel()]
        return [faces(triangles, Paint("Colours", by_corner=True), colours)]
    return [
        faces(triangles[entries[:, 0] == entry], _base_material(group[entry]))
        for entry in np.unique(entries[:, 0])
    ]


def _base_material(values: dict[str, str]) -> Paint:
    srgb = _srgb(values.get("displaycolor", ""))
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    # Some exporters write an alpha of 0 for every colour, and nobody prints what cannot be seen.
    return Paint(values.get("name", "Material"), (*linear[:3], srgb[3] or 1.0))


def _srgb(text: str) -> Array:
    digits = text[1:] if re.fullmatch("#([0-9a-fA-F]{2}){3,4}", text) else "cccccc"
    return np.array(list(bytes.fromhex(digits.ljust(8, "f")))) / 255
