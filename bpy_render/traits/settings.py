"""The settings of nodes and modifiers as plain values, without their names or layout."""

import hashlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.assets import version_of
from ...core.files import fingerprint
from ...core.traits import Trait
from ..node_trees import modifier_inputs
from ..paths import location
from .parts import Parts

# Deep enough for the points of a curve in a node's mapping.
_DEPTH = 4
_INTERFACE = ("rna_type", "select", "active_", "open_", "show_", "is_", "panels", "node_warnings")
_BAKES = ("bakes", "bake_directory", "point_cache", "particles")
# The rig and animation traits cover these, and importers add them.
_TOLD_ELSEWHERE = {"ARMATURE", "MESH_SEQUENCE_CACHE"}
# Blender adds these to old files. They only set normals, which every export keeps.
_SMOOTHING = ("Auto Smooth", "Smooth by Angle")


def modifiers(parts: Parts) -> Trait:
    stacks = [list(filter(_is_worth_telling, member.modifiers)) for member in parts.objects]
    kinds = bpy.types.Modifier.bl_rna.properties["type"].enum_items
    names = sorted({kinds[one.type].name for stack in stacks for one in stack})
    content = [fingerprint(*map(_modifier_settings, stack)) for stack in stacks if stack]
    return Trait.of(names, sorted(content))


def _is_worth_telling(modifier: Any) -> bool:
    if modifier.type == "NODES":
        return bool(modifier.node_group) and not modifier.node_group.name.startswith(_SMOOTHING)
    return modifier.type not in _TOLD_ELSEWHERE


def _modifier_settings(modifier: Any) -> object:
    inputs = list(map(plain, modifier_inputs(modifier).values()))
    return modifier.type, modifier.show_render, _fields(modifier, bpy.types.Modifier), inputs


def data_settings(block: Any) -> object:
    """Of a material or a node group."""
    if isinstance(block, bpy.types.NodeTree):
        return node_settings(block)
    settings = _fields(block, bpy.types.ID)
    return {name: value for name, value in settings.items() if "paint" not in name}


def node_settings(tree: Any) -> list[str]:
    if not tree:
        return []
    own = {node: _own_settings(node) for node in tree.nodes if node.type != "FRAME"}
    links = [
        fingerprint(
            own[one.from_node], one.from_socket.name, own[one.to_node], one.to_socket.identifier
        )
        for one in tree.links
        if not one.is_muted
    ]
    return sorted([*own.values(), *links])


def _own_settings(node: Any) -> str:
    sockets = [one for one in node.inputs if not one.is_linked]
    if node.type in {"RGB", "VALUE"}:
        sockets += node.outputs
    values = [plain(getattr(one, "default_value", None)) for one in sockets]
    return fingerprint(node.bl_idname, node.mute, values, _fields(node, bpy.types.Node))


def _fields(owner: Any, base: Any = None, depth: int = _DEPTH) -> dict[str, object]:
    """The properties of `owner`, except those that its `base` type has too."""
    common = base.bl_rna.properties if base else ()
    return {
        name: plain(getattr(owner, name), depth - 1)
        for name in (field.identifier for field in owner.bl_rna.properties)
        if name not in common and not name.startswith(_INTERFACE + _BAKES)
    }


def plain(value: Any, depth: int = _DEPTH) -> object:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        # Adding zero turns -0.0 into 0.0.
        return float(np.round(value, 3)) + 0.0
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, bpy.types.Image):
        return _image_digest(value)
    if isinstance(value, bpy.types.NodeTree):
        return node_settings(value)
    if isinstance(value, bpy.types.Texture):
        return _fields(value, bpy.types.ID)
    if isinstance(value, bpy.types.ID | bpy.types.Node):
        return type(value).__name__
    if isinstance(value, bpy.types.bpy_struct):
        return _fields(value, depth=depth) if depth > 0 else None
    return [plain(one, depth) for one in value]


def _image_digest(image: Any) -> str:
    if image.packed_file:
        return hashlib.sha256(image.packed_file.data).hexdigest()[:32]
    return version_of(location(image)).digest or Path(image.filepath).name
