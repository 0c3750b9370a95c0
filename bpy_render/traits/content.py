"""What an asset holds that has no surface, and what else is in its file."""

import re
from functools import lru_cache
from typing import Any

import bpy

from ...core.files import fingerprint
from ...core.traits import Trait, listing
from ..blend_file import STUDIO
from ..extract import values_of
from .parts import Parts
from .settings import plain

# What exporters call the empty around a whole scene, and USD's folder of materials.
_WRAPPER = re.compile(r"(root_?(node)?|scene|world|sketchfab_\w+)(\.\d+)?", re.IGNORECASE)
_MATERIAL_FOLDER = re.compile(r"(_?materials|looks|mtl)(\.\d+)?", re.IGNORECASE)
_ATTACHABLE = {*STUDIO, "EMPTY", "SPEAKER", "LIGHT_PROBE"}
# Not brushes, palettes and the like, which Blender keeps unasked.
_KEPT_DATA = (
    *("meshes", "curves", "metaballs", "lattices", "armatures", "lights", "cameras"),
    *("collections", "materials", "node_groups", "textures", "images", "worlds"),
)


def attachments(parts: Parts, is_whole_file: bool) -> Trait:
    """The asset's own lights, cameras and sockets, which are empties that hold nothing."""
    parents = {one.parent for one in parts.objects}
    found = [one for one in parts.objects if one.type in _ATTACHABLE and not one.is_instancer]
    found = [
        one
        for one in found
        if one.type != "EMPTY" or not (one in parents or _MATERIAL_FOLDER.fullmatch(one.name))
    ]
    if is_whole_file:
        found = list(filter(_is_attached, found))
    if not found:
        return Trait()
    # Exporters respell names.
    placed = sorted((one.type, parts.reach(one.matrix_world.translation)) for one in found)
    kinds, reaches = zip(*placed, strict=True)
    return Trait(listing(sorted(one.name for one in found)), fingerprint(kinds), list(reaches))


def _is_attached(member: Any) -> bool:
    """False for what only stands in the scene, as its default light and camera do."""
    parent = member.parent
    if parent is None:
        return False
    # Some formats keep an object's transform in an empty of the same name.
    is_holder = _WRAPPER.fullmatch(parent.name) or _stem(parent) == _stem(member)
    return _is_attached(parent) if parent.type == "EMPTY" and is_holder else True


def _stem(member: Any) -> str:
    return re.sub(r"([._]\d+|_Orientation)+$", "", member.name)


def other_content(parts: Parts, name: str, more: list[str]) -> Trait:
    """Cameras, lights and empties that nobody has marked are not worth a mention."""
    own = {*parts.objects, *parts.rigs}
    objects = [
        one
        for one in bpy.data.objects
        if one not in own and (one.asset_data or one.type not in {*STUDIO, "EMPTY"})
    ]
    blocks = (block for kind in _KEPT_DATA for block in getattr(bpy.data, kind))
    kept = [one for one in blocks if (one.name != name if one.asset_data else _is_spare(one))]
    names = sorted(one.name for one in [*objects, *kept, *bpy.data.texts]) + more
    if len(bpy.data.scenes) > 1:
        names.insert(0, f"{len(bpy.data.scenes)} scenes")
    meshes = [(one.name, one.data) for one in objects if one.type == "MESH"]
    meshes += [(one.name, one) for one in kept if isinstance(one, bpy.types.Mesh)]
    shapes = sorted([title, _mesh_mark(mesh.session_uid, mesh)] for title, mesh in meshes)
    return Trait.of(names, shapes)


def _is_spare(block: Any) -> bool:
    """Only a fake user keeps it. Blender's start-up file has such a Grease Pencil material."""
    if block.library or getattr(block, "is_grease_pencil", False):
        return False
    return bool(block.use_fake_user and block.users == 1)


@lru_cache(20_000)
def _mesh_mark(session_uid: int, mesh: Any) -> str:
    """Cached, because each asset of a kit needs it for all the others."""
    sums = values_of(mesh.vertices, "co", 3).sum(axis=0)
    return fingerprint(len(mesh.vertices), plain(sums.tolist()))
