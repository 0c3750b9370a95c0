"""From a file to its assets. Reading replaces the Blender session, so only workers do it."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core import formats
from ..core.errors import NoSurfaceError, UnusableFileError
from ..core.gltf import Gltf
from ..core.limits import Limits
from ..core.mesh import Array, Mesh
from ..core.off import read_off_polygons
from ..core.soundness import check_file
from . import blend_file
from .colours import face_colours
from .extract import SceneGeometry, metres_a_unit
from .importers import import_file
from .usd_layers import usd_layers

# Importers skip what they cannot read, print a line like these, and report success.
_DATA_LOST = re.compile(r"Invalid vertex index.*|STL Importer: failed.*|PLY Importer: .*")


@dataclass(frozen=True)
class SourceAsset:
    """`kind` is "object" or "collection" for a part of a file, and "file" for all of it."""

    mesh: Mesh
    kind: str = "file"
    name: str = ""
    catalog_id: str = ""
    preview: Array | None = None
    unit: float = 1.0
    y_up_habit: float | None = None
    members: list[str] = field(default_factory=list)


def read_assets(
    path: Path, dependencies: set[Path], coloured: bool, limits: Limits, split: bool
) -> Iterator[SourceAsset]:
    """Each asset in the file, in metres. Adds the other files it needs to `dependencies`."""
    check_file(path, limits)
    kind = formats.format_of(path)
    habit = formats.Y_UP_HABIT.get(kind)
    if kind == "OFF" and (mesh := _read_triangle_off(path)):
        limits.check_triangles(len(mesh.triangles))
        yield SourceAsset(mesh, y_up_habit=habit)
        return
    if kind == "Blender":
        blend_file.open_blend(path, dependencies)
    else:
        _check_companions(path, kind, dependencies, limits)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
        with _importer_complaints():
            import_file(path, repair=False)

    assets = blend_file.marked_assets()
    if not assets:
        shown = blend_file.rendered_objects()
        hidden = set(bpy.context.scene.objects).difference(shown)
        if any(one.type == "MESH" for one in hidden) and all(
            one.type in blend_file.STUDIO for one in shown
        ):
            raise NoSurfaceError("no surface: all of its meshes are disabled in renders")
        assets = blend_file.families(shown) if split and shown else [(None, shown)]
    objects = [member for _, members in assets for member in members]
    paint = partial(face_colours, files_used=dependencies) if coloured else None
    geometry = SceneGeometry(blend_file.evaluate_for_render(objects), objects, paint)
    metres = metres_a_unit(bpy.context.scene)
    for block, members in assets:
        mesh = geometry.mesh(members, limits)
        mesh = replace(mesh, vertices=mesh.vertices * metres)
        names = [member.name for member in members if not member.library]
        asset = SourceAsset(
            mesh, unit=metres, y_up_habit=habit, members=names if kind == "Blender" or block else []
        )
        if block:
            is_object = isinstance(block, bpy.types.Object)
            asset = replace(asset, kind="object" if is_object else "collection", name=block.name)
        if block and block.asset_data:
            asset = replace(asset, catalog_id=block.asset_data.catalog_id, preview=_preview(block))
        yield asset


def _read_triangle_off(path: Path) -> Mesh | None:
    """None if there are larger faces, which may be concave and so need Blender to cut them."""
    vertices, polygons = read_off_polygons(path)
    return Mesh(vertices, polygons[0]) if [faces.shape[1] for faces in polygons] == [3] else None


def _check_companions(path: Path, kind: str, dependencies: set[Path], limits: Limits) -> None:
    if kind == "OBJ":
        dependencies.update(formats.obj_material_files(path))
    gltf = Gltf(path) if kind == "glTF" else None
    needed = gltf.buffer_files if gltf else usd_layers(path) if kind == "USD" else []
    dependencies.update(needed)
    for companion in needed:
        if not companion.is_file():
            raise UnusableFileError(f"it needs {companion}, which is missing")
    if gltf:
        gltf.check(limits)


@contextmanager
def _importer_complaints() -> Iterator[None]:
    """Turn a printed report of lost geometry into an error."""
    with tempfile.TemporaryFile() as log:
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        for stream in saved:
            os.dup2(log.fileno(), stream)
        try:
            yield
        finally:
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)
        log.seek(0)
        for line in log:
            if complaint := _DATA_LOST.search(line.decode(errors="replace")):
                raise UnusableFileError(f"damaged or cut off; Blender says: {complaint[0].strip()}")


def _preview(block: Any) -> Array | None:
    if not block.preview or min(block.preview.image_size) == 0:
        return None
    width, height = block.preview.image_size
    packed = np.empty(width * height, np.int32)
    block.preview.image_pixels.foreach_get(packed)
    return packed.view(np.uint8).reshape(height, width, 4)[::-1] if packed.any() else None
