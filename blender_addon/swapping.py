"""Putting assets in the places of things in the scene."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..bpy_render.extract import HANDLES, habits_of
from ..bpy_render.node_trees import modifier_targets
from ..core.choosing.rules import Rules
from ..core.errors import LookalikeError, NoSurfaceError
from ..core.geometry.alignment import Aligner, adjustment
from ..core.geometry.fit import Fit
from ..core.geometry.mesh import Array, Mesh
from ..headless.panel.messages import Choice
from . import repeats
from .loading import all_or_nothing
from .marks import is_placed, mark_carrier
from .placing import bring_in, invertible, shown_mesh
from .seen import Seen
from .stance import frames_of
from .succession import Succession
from .things import Thing, Things, within_reach


@dataclass(frozen=True)
class Target:
    """A thing to be swapped, and its model in world space.

    `host` is the object that has to stay a single mesh, if any: a rigid body, a scatter's source,
    or one that `modifiers` repeat. The model is then one of the row.
    """

    parts: Thing
    model: Mesh
    host: Any
    modifiers: list[Any]


def swap(
    selected: list[Any],
    assets: list[Choice],
    rules_of: Callable[[Choice], Rules],
    fit: Fit,
    grouping: str = "AUTO",
    seed: int = 0,
) -> list[list[Any]]:
    """Returns the objects of each copy, root first. Several `assets` are dealt out by `seed`.

    `grouping` is "AUTO", "ONE" or "EACH". What shows no surface stays.
    """
    targets = _targets(selected, grouping, Rules.joined(map(rules_of, assets)))
    # Each is used about as often, so that a few placeholders show them all.
    dealer = random.Random(seed)
    deck = dealer.sample(range(len(assets)), len(assets)) * (len(targets) // len(assets) + 1)
    deal = dealer.sample(deck[: len(targets)], len(targets))
    with all_or_nothing():
        stocks = {at: _Stock(assets[at], rules_of(assets[at])) for at in sorted(set(deal))}
        copies = [stocks[at].copy_for(one, fit) for at, one in zip(deal, targets, strict=True)]
    succession = Succession()
    families = [
        succession.take_place(family, target.parts, shift)
        for (family, shift), target in zip(copies, targets, strict=True)
    ]
    spare = [block for stock in stocks.values() for block in stock.spare()]
    bpy.data.batch_remove([*spare, *(part for target in targets for part in target.parts)])
    return families


def _targets(selected: list[Any], grouping: str, rules: Rules) -> list[Target]:
    # By name, so that a seed gives the same mix whatever the order of selection.
    selected, reach = sorted(selected, key=lambda one: one.name), within_reach(selected)
    seen = Seen(bpy.context, reach, rules)
    things = Things(seen.geometry).of(selected, grouping)
    members = [part for thing in things for part in thing]
    if not members:
        raise LookalikeError("Nothing that is selected shows a surface. Select a mesh.")
    if any(one.library or one.override_library for one in members):
        raise LookalikeError("Linked objects cannot be swapped. Make them local first.")
    stacks = [{} if grouping == "ONE" else _repeating(thing) for thing in things]
    if modifiers := [one for stack in stacks for kept in stack.values() for one in kept]:
        with repeats.switched_off(modifiers):
            seen = Seen(bpy.context, members, rules)
    sources, wanted = repeats.scatter_sources(), {*selected, *filter(is_placed, members)}
    targets = []
    for thing, stack in zip(things, stacks, strict=True):
        needs_one_mesh = (part for part in thing if part in sources or part.rigid_body)
        host = next(iter([*stack, *needs_one_mesh]), None)
        model = seen.model(thing, wanted).without_loose_vertices()
        targets.append(Target(thing, model, host, stack.get(host, [])))
    return targets


def _repeating(thing: Thing) -> dict[Any, list[Any]]:
    """In a block-out of several objects, an array is a part of the shape, such as its legs."""
    if not is_placed(thing[0]) and sum(part.type not in HANDLES for part in thing) > 1:
        return {}
    return {part: kept for part in thing if (kept := repeats.repeating_modifiers(part))}


class _Stock:
    """An asset that has been brought in, and gives out copies of itself."""

    def __init__(self, asset: Choice, rules: Rules) -> None:
        self._asset, self._rules, self._is_given = asset, rules, False
        self._family = bring_in(asset, rules)
        self._aligner = Aligner(shown_mesh(self._family), *habits_of(self._family))
        self._baked: dict[tuple[float, ...], Any] = {}

    def copy_for(self, target: Target, fit: Fit) -> tuple[list[Any], Any]:
        """Its objects, and the transform that they need within the target's."""
        try:
            world = self._aligner.onto(target.model, fit, frames_of(target.parts))
        except NoSurfaceError:
            world = np.array(invertible(target.parts[0].matrix_world)) @ adjustment(fit)
        if not target.host:
            return self._another(), Matrix(_within(target.parts[0], world).tolist())
        own_axes = np.array(invertible(target.host.matrix_world))
        stand_in = self._stand_in(target, _within(target.host, world))
        return [stand_in], Matrix(_within(target.parts[0], own_axes).tolist())

    def spare(self) -> list[Any]:
        """What was brought in, and is in no copy."""
        spare = [self._joined] if self._baked else []
        if not self._is_given:
            spare += {*self._family, *(one.data for one in self._family if _is_its_own(one.data))}
        return spare

    def _another(self) -> list[Any]:
        """Shares meshes, like Duplicate Linked, unless its members refer to each other."""
        if not self._is_given:
            self._is_given = True
            return self._family
        if self._has_inner_references:
            return bring_in(self._asset, self._rules)
        copies = {member: member.copy() for member in self._family}
        for member, copy in copies.items():
            copy.parent = copies.get(member.parent)
            copy.matrix_parent_inverse = member.matrix_parent_inverse
            bpy.context.scene.collection.objects.link(copy)
        return list(copies.values())

    @cached_property
    def _has_inner_references(self) -> bool:
        users = set().union(*bpy.data.user_map(subset=self._family).values())
        modifiers = (modifier for member in self._family for modifier in member.modifiers)
        settings = [value for modifier in modifiers for value in modifier_targets(modifier)]
        return (
            any(one.constraints or one.animation_data or one.pose for one in self._family)
            or any(isinstance(one, bpy.types.Object | bpy.types.Collection) for one in settings)
            or not all(isinstance(one, bpy.types.Object | bpy.types.Scene) for one in users)
        )

    @cached_property
    def _joined(self) -> Any:
        return repeats.joined_mesh(self._family, self._asset.name)

    def _stand_in(self, target: Target, shift: Array) -> Any:
        name, old = self._asset.name, target.host
        key = tuple(shift.round(5).flat)
        if key not in self._baked:
            mesh = self._baked[key] = self._joined.copy()
            mesh.name = name
            repeats.transform(mesh, shift.tolist())
        own = target.model.turned(_within(old, np.eye(4))[:3, :3])
        sides = np.ptp(own.vertices, axis=0) if len(own.vertices) else np.zeros(3)
        fresh = repeats.stand_in(old, self._baked[key], name, target.modifiers, sides)
        bpy.context.scene.collection.objects.link(fresh)
        mark_carrier(fresh, self._family[0], Matrix(shift.tolist()))
        return fresh


def _is_its_own(data: Any) -> bool:
    return bool(data and not data.library)


def _within(member: Any, world: Array) -> Array:
    """The `world` matrix in an object's coordinates."""
    return np.linalg.inv(np.array(invertible(member.matrix_world))) @ world
