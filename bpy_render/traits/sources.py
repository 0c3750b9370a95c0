"""The other files that an asset's geometry comes from, and not only its materials or rig."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...core.formats.usd_names import outer_file
from ...core.traits import UNKNOWN, Trait
from ..data_files import essential_files
from ..paths import location
from ..shape_needs import ShapeNeeds
from ..usd_layers import has_usd
from .parts import Parts


def blend_sources(parts: Parts) -> Trait:
    needs, essential = _of_open_file(bpy.context.scene.session_uid)
    files = set()
    for block in needs.of(parts.objects):
        files.update(essential.get(block, []))
        origin = block.override_library.reference if block.override_library else block
        library = origin.library if origin and _holds_geometry(block) else None
        while library:
            files.add(location(library))
            library = library.parent
    return Trait(files=sorted(files))


@lru_cache(1)
def _of_open_file(session_uid: int) -> tuple[ShapeNeeds, dict[Any, list[Path]]]:
    return ShapeNeeds(), essential_files()


def _holds_geometry(block: Any) -> bool:
    if isinstance(block, bpy.types.GeometryNodeTree):
        # Nodes that take in no geometry make their own.
        taken = (one.from_socket for one in block.links if one.from_node.type == "GROUP_INPUT")
        gives = any(one.to_socket.type == "GEOMETRY" for one in block.links)
        return gives and all(socket.type != "GEOMETRY" for socket in taken)
    if isinstance(block, bpy.types.Object):
        return block.type not in {"ARMATURE", "LATTICE", "EMPTY"} or bool(block.is_instancer)
    kinds = bpy.types.Mesh, bpy.types.Curve, bpy.types.MetaBall, bpy.types.Collection
    return isinstance(block, kinds)


def usd_sources(path: Path) -> Trait:
    if not has_usd():
        return UNKNOWN
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(str(path))
    layers = set()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.IsA(UsdGeom.Gprim):
            # A layer that only forwards a reference has its opinion on an ancestor prim.
            line = map(stage.GetPrimAtPath, prim.GetPath().GetPrefixes())
            layers |= {spec.layer.realPath for one in line for spec in one.GetPrimStack()}
    return Trait(files=sorted({Path(outer_file(one)) for one in layers if one}))
