"""A Collada file's scene. pycollada would round its transforms, so the nodes are walked here."""

from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import UnusableFileError
from ..geometry.mesh import Y_TO_Z, Array
from ..limits import Limits
from .coordinates import parse_numbers
from .formats import read_text
from .nodes import Node, Polygons, check_size
from .xml_files import naming_damage, parse_xml

_TO_Z_UP = {"X_UP": np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]), "Y_UP": Y_TO_Z}
_STUDIO = {"instance_camera", "instance_light"}
_CARRIED = {"instance_geometry", "instance_controller", "instance_node"}
# Makes one named mesh of geometries, each with the element that binds its materials.
MeshReader = Callable[[str, list[tuple[Element, Element]]], Polygons]


class Collada:
    def __init__(self, path: Path) -> None:
        self.path = path
        with naming_damage("Collada"):
            self.root = parse_xml(read_text(path).strip("\0 \t\n"))
        if self.root.tag != "COLLADA":
            raise UnusableFileError(f"not a Collada file: its XML is a <{self.root.tag}>")
        # Exporters give one id to things of different kinds.
        self._by_id = {(one.tag, one.get("id")): one for one in reversed(list(self.root.iter()))}

    def has(self, *paths: str) -> bool:
        return any(self.root.find(f".//{path}") is not None for path in paths)

    def find(self, url: str, *tags: str) -> Element:
        for key in ((tag, url.removeprefix("#")) for tag in tags):
            if key in self._by_id:
                return self._by_id[key]
        if "#" in url[1:]:
            raise UnusableFileError(f"it takes {url} from another file, which is not supported")
        raise UnusableFileError(f"damaged Collada: it uses the {tags[0]} {url}, which is missing")

    def positions(self, geometry: Element) -> Array:
        """(n, 3), in double precision and with any NaN, neither of which pycollada keeps."""
        inputs = geometry.findall("mesh/vertices/input[@semantic='POSITION']")
        sources = {f"#{one.get('id')}": one for one in geometry.findall("mesh/source")}
        if not inputs:
            return np.zeros((0, 3))
        source = sources[inputs[0].attrib["source"]]
        return parse_numbers(source.findtext("float_array", "")).reshape(-1, 3)

    def nodes(self, read_mesh: MeshReader, limits: Limits) -> list[Node]:
        """The scene's top nodes, in metres and with Z up."""
        with naming_damage("Collada"):
            chosen = self.root.find("scene/instance_visual_scene")
            scenes = self.root.findall("library_visual_scenes/visual_scene")
            if chosen is not None:
                scenes = [self.find(chosen.attrib["url"], "visual_scene")]
            walk = _Walk(self, read_mesh)
            roots = [walk.node(one) for scene in scenes[:1] for one in scene if _is_part(one)]
            roots = [root.moved(self._frame()) for root in roots + walk.skins]
            check_size(roots, limits)
        return roots

    def _frame(self) -> Array:
        unit, frame = self.root.find("asset/unit"), np.eye(4)
        metres = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
        up = self.root.findtext("asset/up_axis", "Y_UP").strip()
        frame[:3, :3] = (metres or 1.0) * _TO_Z_UP.get(up, np.eye(3))
        return frame


class _Walk:
    def __init__(self, file: Collada, read_mesh: MeshReader) -> None:
        self._file, self._read_mesh = file, read_mesh
        self._nodes: dict[Element, Node] = {}
        # A skin's bind pose is in the scene's space, whichever node holds it.
        self.skins: list[Node] = []

    def node(self, element: Element) -> Node:
        if element in self._nodes:
            return self._nodes[element]
        name = element.get("name") or element.get("id") or "Node"
        matrix, children, geometries = np.eye(4), [], []
        for inner in element:
            if inner.tag in {"matrix", "translate", "rotate", "scale", "lookat"}:
                matrix = matrix @ _transform(inner.tag, parse_numbers(inner.text or ""))
            elif _is_part(inner):
                children.append(self.node(inner))
            elif inner.tag == "instance_node":
                children.append(self.node(self._file.find(inner.attrib["url"], "node")))
            elif inner.tag in {"instance_geometry", "instance_controller"}:
                geometry, bind = self._geometry(inner.attrib["url"], inner.tag.partition("_")[2])
                if bind is None:
                    geometries.append((geometry, inner))
                else:
                    self.skins.append(Node(name, bind, self._read_mesh(name, [(geometry, inner)])))
        mesh = self._read_mesh(name, geometries) if geometries else None
        self._nodes[element] = Node(name, matrix, mesh, children)
        return self._nodes[element]

    def _geometry(self, url: str, *tags: str) -> tuple[Element, Array | None]:
        """The geometry under any skins and morphs, and the matrix that it was bound with."""
        found = self._file.find(url, *tags)
        if found.tag == "geometry":
            return found, None
        control = (found.findall("skin") + found.findall("morph"))[0]
        geometry, bind = self._geometry(control.attrib["source"], "geometry", "controller")
        if control.tag == "skin":
            numbers = parse_numbers(control.findtext("bind_shape_matrix", ""))
            bind = numbers.reshape(4, 4) if numbers.size else np.eye(4)
        return geometry, bind


def _is_part(element: Element) -> bool:
    """A node, unless it is a bone, a camera or a light that carries no mesh."""
    if element.tag != "node":
        return False
    if element.get("type") != "JOINT" and _STUDIO.isdisjoint(one.tag for one in element):
        return True
    return not _CARRIED.isdisjoint(one.tag for one in element.iter())


def _transform(kind: str, numbers: Array) -> Array:
    matrix = np.eye(4)
    if kind == "matrix":
        matrix = numbers.reshape(4, 4)
    elif kind == "translate":
        matrix[:3, 3] = numbers.reshape(3)
    elif kind == "scale":
        matrix[:3, :3] = np.diag(numbers.reshape(3))
    elif kind == "rotate":
        cross, angle = np.cross(np.eye(3), _unit(numbers[:3])), np.radians(numbers[3])
        matrix[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    else:
        eye, target, up = numbers.reshape(3, 3)
        back = _unit(eye - target)
        right = _unit(np.cross(up, back))
        matrix[:3] = np.column_stack([right, np.cross(back, right), back, eye])
    return matrix


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) or 1.0)
