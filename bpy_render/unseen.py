"""What Blender knows about objects that are not meant to be seen."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ..core.choosing.model import COLLISION
from ..core.choosing.names import is_collision, is_generic
from ..core.choosing.parts import Part
from ..core.choosing.rules import bare
from ..core.geometry.mesh import Mesh
from .extract import Piece, values_of
from .node_trees import material_tree

_INVISIBLE_ALPHA = 0.02
_COARSE = 200
_GLASS = re.compile("glas|window|windshield|pane|lens|crystal|water|vitre|vidrio", re.IGNORECASE)
DEFAULT_CUBE = "default cube"


class Appearances:
    """Make it before objects are evaluated for rendering, which overwrites their visibility.

    In an imported file, `hide_viewport` stands for the format's own visibility.
    """

    def __init__(self, is_imported: bool) -> None:
        objects, layer = bpy.data.objects, bpy.context.view_layer
        self._invisible = {one for one in objects if is_imported and one.hide_viewport}
        self._hidden = {one for one in layer.objects if one and one.hide_get()}
        self._in_hidden, self._hidden_collections = _hidden_collections(layer.layer_collection)

    def parts(self, piece: Piece, mesh: Mesh, is_wanted: bool, asset: Any = None) -> list[Part]:
        """One part, and a second for any faces whose own material is not meant to be seen.

        `asset` is the marked object or collection that it belongs to.
        """
        owner, source = piece.owner, piece.source
        # A whole asset is often hidden to get it out of the way.
        is_in_hidden = owner in self._in_hidden and asset not in self._hidden_collections
        unseen = "invisible" if owner.hide_render else self.why_unseen(source)
        whole = Part(
            self.names(source) if source == owner else [*self.names(source), owner.name],
            mesh,
            unseen=unseen or self.why_unseen(owner),
            is_hidden=owner in self._hidden or is_in_hidden,
            shines=_shines(source),
            is_wanted=is_wanted,
            is_curated=bool(asset and asset.asset_data),
            materials=[slot.name for slot in source.material_slots],
        )
        reasons = [_why_unseen(slot.material, source) for slot in source.material_slots]
        if whole.unseen or not any(reasons) or source.type != "MESH":
            return [whole]
        slots = values_of(source.data.loop_triangles, "material_index", 1, np.int32).ravel()
        if len(slots) != len(piece.shape.triangles):
            return [whole]
        is_unseen = np.array(list(map(bool, reasons))).take(slots, mode="clip")
        is_unseen, first = np.tile(is_unseen, len(piece.matrices)), next(filter(None, reasons))
        name = f"{source.name}: {source.material_slots[reasons.index(first)].name}"
        return [
            replace(whole, mesh=mesh.with_faces(~is_unseen)),
            Part([name, *whole.names], mesh.with_faces(is_unseen), first),
        ]

    def names(self, member: Any) -> list[str]:
        """Its own, and those of the empties and collections that hold it, innermost first."""
        names, parent = [member.name], member.parent
        while parent:
            # Only empties count: a model may be the child of its collider or of a lower LOD.
            if parent.type == "EMPTY":
                names.append(parent.name)
            parent = parent.parent
        # USD and glTF often keep an object's name on an empty, and give the object its mesh's.
        if (
            member.parent
            and len(names) > 1
            and is_generic(names[0])
            and self._is_only_child(member)
        ):
            names[0], names[1] = names[1], names[0]
        chain = [member]
        while (holders := self._holders[chain[-1]]) and holders[0] not in chain:
            chain.append(holders[0])
        return names + [collection.name for collection in chain[1:]]

    def why_unseen(self, member: Any) -> str:
        materials = [slot.material for slot in member.material_slots]
        is_wire = member.display_type == "WIRE"
        if member.is_shadow_catcher:
            return "shadow catcher"
        if member in self._cutters and (
            is_wire
            or member.display_type == "BOUNDS"
            or not member.visible_camera
            or member in self._hidden
        ):
            return "cutter"
        if member in self._invisible or member.is_holdout or not member.visible_camera:
            return "invisible"
        is_widget = any(name.startswith(("WGT-", "WGTS")) for name in self.names(member))
        if (is_widget or member in self._widgets) and not member.vertex_groups:
            return "rig widget"
        if (
            is_wire
            and member.type == "MESH"
            and not any(materials)
            and len(member.data.polygons) <= _COARSE
        ):
            return "wire-frame helper"
        if materials and all(reasons := [_why_unseen(one, member) for one in materials]):
            return reasons[0]
        if self._holds_other_assets and _is_default_cube(member):
            return DEFAULT_CUBE
        return ""

    def _is_only_child(self, member: Any) -> bool:
        return bool(member.parent.type == "EMPTY" and self._child_counts[member.parent] == 1)

    @cached_property
    def _child_counts(self) -> Counter[Any]:
        return Counter(one.parent for one in bpy.data.objects)

    @cached_property
    def _holders(self) -> dict[Any, list[Any]]:
        holders = defaultdict(list)
        for collection in bpy.data.collections:
            for inner in (*collection.objects, *collection.children):
                holders[inner].append(collection)
        return holders

    @cached_property
    def _cutters(self) -> set[Any]:
        booleans = [m for one in bpy.data.objects for m in one.modifiers if m.type == "BOOLEAN"]
        groups = [one.collection for one in booleans if one.operand_type == "COLLECTION"]
        cutters = {one.object for one in booleans if one.operand_type == "OBJECT"}
        return cutters.union(*(group.all_objects for group in groups if group))

    @cached_property
    def _widgets(self) -> set[Any]:
        return {
            bone.custom_shape for one in bpy.data.objects if one.pose for bone in one.pose.bones
        }

    @cached_property
    def _holds_other_assets(self) -> bool:
        kinds = ("materials", "worlds", "node_groups", "actions", "brushes", "objects")
        return any(one.asset_data for kind in kinds for one in getattr(bpy.data, kind))


def _hidden_collections(top: Any) -> tuple[set[Any], set[Any]]:
    """The objects that are only in hidden or excluded collections, and those collections."""
    hidden: set[Any] = set()
    shown: set[Any] = set()
    layers = [(top, False)]
    for layer, is_in_hidden in layers:
        is_hidden = is_in_hidden or layer.hide_viewport
        (hidden if is_hidden or layer.exclude else shown).add(layer.collection)
        layers += [(child, is_hidden) for child in layer.children]
    objects = {member for one in hidden for member in one.objects}
    return objects.difference(*(one.objects for one in shown)), hidden - shown


def _is_default_cube(member: Any) -> bool:
    if (
        member.type != "MESH"
        or member.modifiers
        or member.asset_data
        or bare(member.name) != "Cube"
    ):
        return False
    points = member.data.vertices
    is_unscaled = np.allclose(member.scale, 1)
    return len(points) == 8 and is_unscaled and np.allclose(np.abs(values_of(points, "co", 3)), 1)


def _why_unseen(material: Any, member: Any) -> str:
    if not material:
        return ""
    if is_collision([material.name]):
        return COLLISION
    if _is_volume(material):
        return "volume"
    is_glass = _GLASS.search(f"{material.name} {member.name}")
    return "fully transparent" if _is_clear(material) and not is_glass else ""


def _output(material: Any) -> Any:
    tree = material_tree(material)
    return (tree.get_output_node("ALL") or tree.get_output_node("CYCLES")) if tree else None


def _surface(material: Any) -> Any:
    output = _output(material)
    links = output.inputs["Surface"].links if output else ()
    return links[0].from_node if links else None


def _is_volume(material: Any) -> bool:
    output = _output(material)
    if not (output and output.inputs["Volume"].is_linked):
        return False
    return not _surface(material) or _is_clear(material)


def _is_clear(material: Any) -> bool:
    if not _output(material):
        return bool(material.diffuse_color[3] <= _INVISIBLE_ALPHA)
    return _lets_all_through(_surface(material))


def _lets_all_through(shader: Any, depth: int = 8) -> bool:
    def is_at_most(name: Any, most: float) -> bool:
        return not shader.inputs[name].is_linked and shader.inputs[name].default_value <= most

    if not shader or not depth:
        return False
    if shader.type == "BSDF_PRINCIPLED":
        return is_at_most("Alpha", _INVISIBLE_ALPHA) and is_at_most("Transmission Weight", 0)
    if shader.type == "MIX_SHADER" and not shader.inputs[0].is_linked:
        share = shader.inputs[0].default_value
        used = [
            one
            for one, own in zip(shader.inputs[1:], (1 - share, share), strict=True)
            if own > _INVISIBLE_ALPHA
        ]
        return all(
            one.links and _lets_all_through(one.links[0].from_node, depth - 1) for one in used
        )
    if shader.type == "BSDF_TRANSPARENT":
        # A tinted one is a cheap glass.
        return (
            not shader.inputs["Color"].is_linked
            and min(shader.inputs["Color"].default_value) > 0.98
        )
    return False


def _shines(member: Any) -> bool:
    """Whether it is the housing of a light or camera, or has no colour but its own glow."""
    if member.parent and member.parent.type in {"LIGHT", "CAMERA"}:
        return True
    shaders = [_surface(slot.material) if slot.material else None for slot in member.material_slots]
    return bool(shaders) and all(one and _glows(one) for one in shaders)


def _glows(shader: Any) -> bool:
    if shader.type != "BSDF_PRINCIPLED":
        return bool(shader.type == "EMISSION")
    colour, strength = shader.inputs["Emission Color"], shader.inputs["Emission Strength"]
    return not colour.is_linked and max(colour.default_value[:3]) * strength.default_value >= 0.9
