"""Which of an open .blend file's data the shape of an object depends on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from .node_trees import modifier_inputs

# A missing material only changes a colour. Missing data of these kinds changes the shape.
_SHAPING_DATA = (
    "objects",
    "collections",
    "meshes",
    "curves",
    "armatures",
    "lattices",
    "metaballs",
    "node_groups",
    "cache_files",
)
# The parts of a data-block that can point to other data.
_PARTS = {
    *("animation_data", "drivers", "driver", "variables", "targets"),
    *("pose", "bones", "constraints", "projectors"),
    *("objects", "children", "nodes", "inputs"),
}


def shaping_data() -> set[Any]:
    return {block for kind in _SHAPING_DATA for block in getattr(bpy.data, kind)}


class ShapeNeeds:
    def __init__(self) -> None:
        self._uses: dict[Any, set[Any]] = defaultdict(set)
        for block, users in bpy.data.user_map(subset=shaping_data()).items():
            for user in users:
                self._uses[user].add(block)
        self._needs: dict[Any, set[Any]] = {}

    def of(self, blocks: Iterable[Any]) -> set[Any]:
        """`blocks`, and all that they need at any depth."""
        needed: set[Any] = set()
        reached = set(blocks)
        while reached:
            needed |= reached
            reached = {used for user in reached for used in self._direct(user)} - needed
        return needed

    def _direct(self, user: Any) -> set[Any]:
        if user not in self._needs:
            uses = self._uses[user]
            # `user_map` does not say how a block is used, and one may be both idle and active.
            if idle := uses.intersection(_idle_references(user)):
                uses = uses - idle.difference(_active_references(user))
            self._needs[user] = uses | set(_placing_ancestor(user))
        return self._needs[user]


def _idle_references(block: Any) -> Iterator[Any]:
    yield from _in_properties(block.values())
    if not isinstance(block, bpy.types.Object):
        return
    yield block.parent
    for modifier in block.modifiers:
        if not modifier.show_render:
            yield from _in_modifier(modifier)
    for bone in block.pose.bones if block.pose else []:
        # A rig's widgets are only drawn for the animator.
        yield bone.custom_shape
        yield from _in_properties(bone.values())


def _active_references(block: Any) -> Iterator[Any]:
    yield from _pointed_to(block)
    for modifier in getattr(block, "modifiers", []):
        if modifier.show_render:
            yield from _in_modifier(modifier)


def _placing_ancestor(block: Any) -> Iterator[Any]:
    """The nearest one that matters. A plain parent gives only its transform, not what it shows."""
    while parent := getattr(block, "parent", None):
        if block.parent_type != "OBJECT" or parent.is_missing or parent.constraints:
            yield parent
            return
        block = parent


def _in_modifier(modifier: Any) -> Iterator[Any]:
    yield from _pointed_to(modifier)
    yield from _in_properties(modifier_inputs(modifier).values())


def _in_properties(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, bpy.types.ID):
            yield value
        elif isinstance(value, list):
            yield from _in_properties(value)
        elif hasattr(value, "values"):
            yield from _in_properties(value.values())


def _pointed_to(owner: Any) -> Iterator[Any]:
    if isinstance(owner, bpy.types.Bone):
        return
    for field in owner.bl_rna.properties:
        name = field.identifier
        if field.type == "COLLECTION" and name in _PARTS:
            values = list(getattr(owner, name))
        elif field.type == "POINTER" and name not in {"parent", "custom_shape"}:
            values = [getattr(owner, name)]
        else:
            continue
        for value in values:
            if isinstance(value, bpy.types.ID):
                yield value
            elif value is not None and name in _PARTS:
                yield from _pointed_to(value)
