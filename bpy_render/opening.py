"""Opening any supported file as the Blender session, or refusing it with its true cause."""

import re
from pathlib import Path

import bpy

from ..core.assets import Needs
from ..core.errors import MissingFileError, UnusableFileError
from ..core.formats import formats
from ..core.formats.gltf import Gltf
from ..core.formats.off import read_off_polygons
from ..core.formats.soundness import check_file
from ..core.geometry.mesh import Mesh
from ..core.limits import Limits
from . import blend_file
from .importers import import_file
from .pop_in import show_grown_frame
from .printed import printed
from .usd import check_usd

# Importers skip what they cannot read, print a line like these, and report success.
_DATA_LOST = re.compile(r"Invalid vertex index.*|STL Importer: failed.*|PLY Importer: .*")


def open_file(path: Path, needs: Needs, limits: Limits) -> Mesh | None:
    """Returns the mesh instead, and leaves the session alone, if it needs nothing of Blender."""
    check_file(path, limits)
    kind = formats.format_of(path)
    if kind == "OFF" and (plain := _read_triangle_off(path)):
        limits.check_triangles(len(plain.triangles))
        return plain
    if kind == "Blender":
        blend_file.open_blend(path, needs)
        show_grown_frame(blend_file.rendered_objects(), bpy.context.scene.frame_current)
    else:
        _check_companions(path, kind, needs, limits)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
        with printed() as lines:
            import_file(path, repair=False, limits=limits)
        if complaint := _DATA_LOST.search("\n".join(lines)):
            raise UnusableFileError(f"damaged or cut off; Blender says: {complaint[0].strip()}")
    return None


def _read_triangle_off(path: Path) -> Mesh | None:
    """None if there are larger faces, which may be concave and so need Blender to cut them."""
    vertices, polygons = read_off_polygons(path)
    return Mesh(vertices, polygons[0]) if [faces.shape[1] for faces in polygons] == [3] else None


def _check_companions(path: Path, kind: str, needs: Needs, limits: Limits) -> None:
    if kind == "OBJ":
        needs.add(*formats.obj_material_files(path))
    if kind == "USD":
        check_usd(path, needs)
    gltf = Gltf(path) if kind == "glTF" else None
    needed = gltf.buffer_files if gltf else []
    needs.add(*needed)
    for companion in needed:
        if not companion.is_file():
            raise MissingFileError(companion)
    if gltf:
        gltf.check(limits)
