"""Blender's importers, set so that a file arrives as it was written and nothing else with it."""

import re
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.choosing.names import are_surroundings, collision_hint, is_collision, level_of_detail
from ..core.errors import NotFiniteError, UnusableFileError
from ..core.formats import formats
from ..core.formats.gltf import Gltf
from ..core.formats.gltf_compression import plain_gltf
from ..core.formats.nodes import Faces, Node, Polygons, near_origin
from ..core.formats.off import read_off_polygons
from ..core.formats.three_mf import read_3mf
from ..core.formats.tidy import offset_of, shortened, tidied
from ..core.geometry.mesh import Array
from ..core.limits import Limits
from .alembic import hide_invisible
from .building import add_nodes, mesh_of_corners
from .collada import collada_nodes
from .pop_in import hold_grown_pose, show_grown_frame
from .textures import find_texture
from .usd import import_usd

_AS_WRITTEN: dict[str, Any] = {"forward_axis": "Y", "up_axis": "Z"}
# For each format, its operators from best to worst. Options that a version lacks are left out.
_IMPORTERS: dict[str, dict[str, dict[str, Any]]] = {
    "glTF": {"import_scene.gltf": {"disable_bone_shape": True, "import_pack_images": False}},
    "FBX": {"wm.fbx_import": {}, "import_scene.fbx": {"use_image_search": False}},
    "OBJ": {"wm.obj_import": _AS_WRITTEN},
    "STL": {"wm.stl_import": _AS_WRITTEN},
    "PLY": {"wm.ply_import": _AS_WRITTEN},
    "USD": {
        "wm.usd_import": {
            "set_frame_range": False,
            "create_world_material": False,
            "merge_parent_xform": False,
        }
    },
    "Alembic": {"wm.alembic_import": {"set_frame_range": False}},
    "Collada": {"wm.collada_import": {}},
}
_UNREPAIRED = {"STL": {"use_mesh_validate": False}, "FBX": {"validate_meshes": False}}


def import_file(path: Path, repair: bool = True, limits: Limits | None = None) -> None:
    """Add the contents of any supported file but a .blend to the current scene.

    Repairing is for an artist's scene. It makes meshes safe to edit, which hides NaN vertices,
    brings a model at survey coordinates to the origin, and leaves the current frame alone.
    """
    kind = formats.format_of(path)
    images_before, objects_before = set(bpy.data.images), set(bpy.data.objects)
    offset = None
    if (nodes := _own_reading(path, kind, repair, limits or Limits())) is not None:
        nodes, offset = near_origin(nodes)
        add_nodes(nodes)
    elif kind == "USD":
        import_usd(path, partial(_run_importer, kind, repair))
    else:
        offset = offset_of(path)
        options = {} if repair else _UNREPAIRED.get(kind, {})
        if kind == "OBJ" and _has_helper_groups(path):
            options = {"use_split_groups": True}
        _run_importer(kind, repair, path, options, offset)
    for image in set(bpy.data.images) - images_before:
        find_texture(image, path.parent)
    added = set(bpy.data.objects) - objects_before
    if offset is not None and not repair:
        _move(added, Matrix.Translation(offset))
    if path.suffix.lower() == ".vrm" and Gltf(path).faces_backwards:
        _move(added, Matrix.Diagonal((-1, -1, 1, 1)))
    if kind == "Alembic":
        hide_invisible(path, list(added))
    if kind in {"glTF", "FBX"}:
        (hold_grown_pose if repair else show_grown_frame)(added)


def _own_reading(path: Path, kind: str, repair: bool, limits: Limits) -> list[Node] | None:
    if kind == "OFF":
        vertices, polygons = read_off_polygons(path)
        return [Node(path.stem, mesh=Polygons(path.stem, vertices, [Faces(*_flat(polygons))]))]
    if kind == "3MF":
        return read_3mf(path, limits)
    if kind == "Collada":
        return collada_nodes(path, limits, repair, partial(_run_importer, kind, repair, path, {}))
    return None


def _has_helper_groups(path: Path) -> bool:
    """Maya and 3ds Max write objects as groups, which Blender would merge into one."""
    groups = (re.findall(r"\ng[ \t]+(.*)", chunk) for chunk in formats.text_chunks(path))
    names = {name.strip() for found in groups for name in found}
    return any(
        is_collision([name])
        or collision_hint(name)
        or level_of_detail([name])
        or are_surroundings(name)
        for name in names
    )


def _move(objects: set[Any], matrix: Any) -> None:
    for root in (member for member in objects if not member.parent):
        root.matrix_basis = matrix @ root.matrix_basis


def _run_importer(
    kind: str, repair: bool, path: Path, more: dict[str, Any], offset: Array | None = None
) -> None:
    operator, options = _find_importer(kind, more)
    with shortened(path) as short, _readable(short, kind, offset) as readable:
        try:
            result = operator(filepath=str(readable), **options)
        except RuntimeError as error:
            cause = last_line(error).replace(str(readable), path.name)
            raise UnusableFileError(_explain(kind, path, cause)) from error
        if kind == "FBX" and not repair and "FINISHED" in result and not _operator("wm.fbx_import"):
            _check_fbx_positions(readable)
    if "FINISHED" not in result:
        raise UnusableFileError(f"Blender cannot read it as {kind}")


def _readable(path: Path, kind: str, offset: Array | None) -> AbstractContextManager[Path]:
    return plain_gltf(path, meshoptimizer_library()) if kind == "glTF" else tidied(path, offset)


def meshoptimizer_library() -> Path | None:
    """The bpy 5 wheels have it, but lack the bridge through which their importer would use it."""
    if not (local := bpy.utils.resource_path("LOCAL")):
        return None
    root = Path(local).parent
    places = ("lib/libmeshoptimizer.so", "lib/libmeshoptimizer.dylib", "meshoptimizer.dll")
    return next((root / place for place in places if (root / place).is_file()), None)


def new_mesh(name: str, vertices: Array, polygons: list[Array]) -> Any:
    """A Blender mesh from (n, 3) vertices and (m, k) arrays of faces with k corners."""
    return mesh_of_corners(name, vertices, *_flat(polygons))


def _flat(polygons: list[Array]) -> tuple[Array, Array]:
    """The size of each face, and all their corners."""
    none = np.zeros(0, np.int32)
    sizes = np.concatenate([none, *(np.full(len(faces), faces.shape[1]) for faces in polygons)])
    return sizes, np.concatenate([none, *(faces.ravel() for faces in polygons)])


def last_line(error: Exception) -> str:
    """The cause in an operator's error, which may be a whole traceback."""
    lines = [line for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if not line.startswith("Location:")]
    return causes[-1].removeprefix("Error: ").strip() if causes else "no reason given"


def _check_fbx_positions(path: Path) -> None:
    """The importer of Blender before 4.5 cannot be kept from repairing."""
    from io_scene_fbx.parse_fbx import parse

    elements = [parse(str(path))[0]]
    for name in (b"Objects", b"Geometry", b"Vertices"):
        elements = [inner for outer in elements for inner in outer.elems if inner.id == name]
    if not all(np.isfinite(vertices.props[0]).all() for vertices in elements):
        raise NotFiniteError


def _operator(name: str) -> Any:
    module, function = name.split(".")
    operators = getattr(bpy.ops, module)
    return getattr(operators, function) if function in dir(operators) else None


def _find_importer(kind: str, more: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    for name, options in _IMPORTERS[kind].items():
        if operator := _operator(name):
            known = operator.get_rna_type().properties
            return operator, {key: value for key, value in (options | more).items() if key in known}
    raise UnusableFileError(
        f"this Blender ({bpy.app.version_string}) has no {kind} importer; "
        "the official builds of Blender 4.2 and later read it"
    )


def _explain(kind: str, path: Path, cause: str) -> str:
    """The cause of a failed import, and which Blender to use if it is this one's fault."""
    version = bpy.app.version_string
    if kind == "FBX" and not _operator("wm.fbx_import") and re.search("ASCII|unsupported", cause):
        return f"Blender {version} cannot read ASCII or pre-2011 FBX; 4.5 and later can"
    required = " ".join(Gltf(path).required) if kind == "glTF" else ""
    for codec, builds in (("meshopt", "builds of 5.2 and later"), ("Draco", "builds")):
        if codec.lower() in required and codec.lower() in cause.lower():
            return (
                f"this build of Blender {version} has no {codec} decoder for glTF; "
                f"blender.org's {builds} have one"
            )
    return f"damaged, cut off or not {kind} that Blender can read: {cause}"
