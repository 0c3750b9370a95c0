"""A Collada file's geometries and materials, read by pycollada."""

import importlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ..geometry.mesh import Array
from .collada import Collada
from .nodes import Faces, Paint, Polygons
from .xml_files import naming_damage

_SURFACES = {"triangles", "tristrips", "trifans", "polylist", "polygons"}
# Cuts an outline and its holes, each (n, 3), into triangles that count through all their points.
Tessellator = Callable[[list[Array]], list[tuple[int, int, int]]]


def load_pycollada() -> Any:
    """The package, or None. It would load Pillow, which the add-on keeps out of Blender."""
    loaded = sys.modules.get("PIL")
    if not loaded:
        sys.modules["PIL"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("collada")
    except ImportError:
        return None
    finally:
        if not loaded:
            del sys.modules["PIL"]


class ColladaMeshes:
    """Only what the scene uses is loaded, so that a fault elsewhere does no harm."""

    def __init__(self, file: Collada, tessellate: Tessellator) -> None:
        self._file, self._tessellate, self._library = file, tessellate, load_pycollada()
        self._document = self._library.Collada(ignore=[self._library.DaeError])
        # Our tree has no namespaces in its tags.
        self._document.tag = str
        self._geometries: dict[Element, Any] = {}
        self._meshes: dict[Any, Polygons] = {}
        for image in file.root.iter("image"):
            name = image.findtext("init_from/ref") or image.findtext("init_from", "")
            self._document.images.append(self._library.material.CImage(image.get("id"), name))
        self._paints = {f"#{one.get('id')}": self._paint(one) for one in file.root.iter("material")}

    def read(self, name: str, geometries: list[tuple[Element, Element]]) -> Polygons:
        key = tuple((geometry, _bindings(instance)) for geometry, instance in geometries)
        if key not in self._meshes:
            with naming_damage("Collada", self._library.DaeError):
                self._meshes[key] = self._mesh(key[0][0].get("name") or name, key)
        return self._meshes[key]

    def _mesh(self, name: str, geometries: Any) -> Polygons:
        vertices, faces, start = [], [], 0
        for geometry, bindings in geometries:
            points = self._file.positions(geometry)
            paints = {symbol: self._paints.get(target) for symbol, target in bindings}
            primitives = self._primitives(geometry, points)
            own = Polygons(name, points, [_faces(one, paints) for one in primitives])
            faces += [replace(one, corners=one.corners + start) for one in own.faces]
            vertices.append(points)
            start += len(points)
        return Polygons(name, np.concatenate(vertices), faces)

    def _primitives(self, geometry: Element, points: Array) -> list[Any]:
        mesh = geometry.find("mesh")
        if mesh is None:
            return []
        if geometry not in self._geometries:
            for polygons in mesh.findall("polygons"):
                self._cut_holes(polygons, points)
            # pycollada refuses line strips, and sets with no faces.
            mesh[:] = [
                one
                for one in mesh
                if one.tag in {"source", "vertices"}
                or (one.tag in _SURFACES and one.findtext("p", "").strip())
            ]
            load = self._library.geometry.Geometry.load
            try:
                self._geometries[geometry] = load(self._document, {}, geometry).primitives
            except self._library.DaeError:
                _keep_only_shape(mesh)
                self._geometries[geometry] = load(self._document, {}, geometry).primitives
        return list(self._geometries[geometry])

    def _cut_holes(self, polygons: Element, points: Array) -> None:
        """pycollada passes over polygons with holes, so they are given to it as triangles."""
        offsets = [
            (one.get("semantic"), int(one.attrib["offset"])) for one in polygons.iter("input")
        ]
        width, column = max(offset for _, offset in offsets) + 1, dict(offsets)["VERTEX"]
        for holed in polygons.findall("ph"):
            rings = [np.array((one.text or "").split(), int).reshape(-1, width) for one in holed]
            corners, first = np.concatenate(rings), points[rings[0][0, column]]
            for triangle in self._tessellate([points[ring[:, column]] - first for ring in rings]):
                SubElement(polygons, "p").text = " ".join(map(str, corners[list(triangle)].flat))

    def _paint(self, material: Element) -> Paint:
        paint = Paint(material.get("name") or material.get("id", "Material"))
        # A material that cannot be read costs only its colour, and pycollada fails in many ways.
        with suppress(Exception):
            url = material.findall("instance_effect")[0].attrib["url"]
            element = self._file.find(url, "effect")
            for holder in list(element.iter()):
                holder[:] = [inner for inner in holder if inner.tag not in {"extra", "image"}]
            effect = self._library.material.Effect.load(self._document, {}, element)
            shown = effect.emission if effect.diffuse is None else effect.diffuse
            if hasattr(shown, "sampler"):
                texture = self._texture(shown.sampler.surface.image.path)
                return replace(
                    paint, texture=texture, cut_out=hasattr(effect.transparent, "sampler")
                )
            red, green, blue = shown[:3]
            return replace(paint, colour=(red, green, blue, _opacity(effect)))
        return paint

    def _texture(self, uri: str) -> Path:
        name = re.sub(r"^file:(//)?(/(?=\w:))?", "", unquote(uri.strip()).replace("\\", "/"))
        return self._file.path.parent / name


def _keep_only_shape(mesh: Element) -> None:
    """Disconnect normals, UVs and colours. Their inputs stay, as they set the width of an index."""
    source = mesh.findall("vertices/input[@semantic='POSITION']")[0].attrib["source"]
    mesh[:] = [one for one in mesh if one.tag != "source" or f"#{one.get('id')}" == source]
    for one in mesh.iter("input"):
        if one.get("semantic") not in {"VERTEX", "POSITION"}:
            one.attrib.update(semantic="UNUSED", source=source)


def _bindings(instance: Element) -> tuple[tuple[str | None, str | None], ...]:
    bound = instance.iter("instance_material")
    return tuple((one.get("symbol"), one.get("target")) for one in bound)


def _opacity(effect: Any) -> float:
    if not isinstance(effect.transparent, tuple):
        return 1.0
    amount = effect.transparency if isinstance(effect.transparency, float) else 1.0
    if effect.opaque_mode == "RGB_ZERO":
        opacity = 1 - amount * float(np.mean(effect.transparent[:3]))
    else:
        opacity = amount * effect.transparent[3]
    # Exporters disagree on which end of the scale is opaque, so 0 is taken to mean it too.
    return opacity if 0 < opacity < 1 else 1.0


def _faces(primitive: Any, paints: dict[str, Paint | None]) -> Faces:
    index = primitive.index.reshape(-1, primitive.nindices)

    def by_corner(semantic: str) -> Array | None:
        if inputs := primitive.sources.get(semantic):
            offset, *_, source = inputs[0]
            with suppress(IndexError):
                return np.asarray(source.data[index[:, offset]])
        return None

    sizes = getattr(primitive, "vcounts", np.full(len(index) // 3, 3))
    promised = int(primitive.xmlnode.get("count", 0))
    if sizes.min(initial=0) < 0 or sizes.sum() != len(index) or len(sizes) < promised:
        raise ValueError("a list of faces is not as long as it says")
    paint, colours = paints.get(primitive.material), by_corner("COLOR")
    if colours is not None:
        colours = np.column_stack([colours[:, [0, 1, 2]], np.ones(len(colours))])
        if not (paint and paint.texture) and (colours < 1).any():
            paint = replace(paint or Paint("Colours"), by_corner=True)
    corners = primitive.vertex_index.ravel()
    return Faces(sizes, corners, paint, by_corner("TEXCOORD"), by_corner("NORMAL"), colours)
