"""Which things a selection stands for: six cubes may be one chair, and thirty are thirty."""

from collections import Counter
from typing import Any

import numpy as np

from ..bpy_render.extract import HANDLES, SceneGeometry, children_by_parent, with_descendants
from ..core.geometry.mesh import Array
from ..core.geometry.touching import touching_sets
from ..core.limits import Limits
from .marks import is_placed, whole_asset

# The objects of one thing. The first leads: its parent, collections and motion are the thing's.
Thing = list[Any]
# Copies' sizes and proportions agree to this share.
_ALIKE = 0.01


def within_reach(selected: list[Any]) -> list[Any]:
    """Every object that may belong to what is selected."""
    children = children_by_parent()
    roots = [whole_asset(one, children) if is_placed(one) else [one] for one in selected]
    return with_descendants([part for whole in roots for part in whole])


class Things:
    """`geometry` is of all that is `within_reach`."""

    def __init__(self, geometry: SceneGeometry) -> None:
        self._geometry, self._children = geometry, children_by_parent()

    def of(self, selected: list[Any], grouping: str = "AUTO") -> list[Thing]:
        """`grouping` is "AUTO", "ONE" or "EACH".

        What shows no surface is left out, but for plain empties when there is nothing else.
        """
        wholes: list[Thing] = []
        taken: set[Any] = set()
        for member in (one for one in sorted(selected, key=_depth) if one not in taken):
            whole = [part for part in self._whole(member, grouping) if part not in taken]
            if self.vertex_count(whole):
                wholes.append(whole)
                taken.update(whole)
        wholes = wholes or [[one] for one in selected if self._is_marker(one)]
        if grouping == "EACH" or len(wholes) < 2:
            return wholes
        return [_as_one(wholes)] if grouping == "ONE" else self._joined(wholes)

    def vertex_count(self, objects: list[Any]) -> int:
        pieces = (one for one in self._geometry.pieces(objects) if len(one.shape.triangles))
        return sum(len(one.shape.vertices) * len(one.matrices) for one in pieces)

    def _whole(self, member: Any, grouping: str) -> Thing:
        if is_placed(member):
            return whole_asset(member, self._children)
        if member.type in HANDLES and not member.is_instancer:
            return self._carried(member)
        family = [member]
        if grouping != "EACH" and self.vertex_count(family):
            for part in family:
                family += [one for one in self._children[part] if self._is_built_on(one, part)]
        return family

    def _carried(self, member: Any) -> Thing:
        """With the surfaces under it, and the rigs and empties between. Lights, say, stay."""
        branches = [self._carried(one) for one in self._children[member] if not is_placed(one)]
        kept = [one for one in branches if self.vertex_count(one) or one[0].type == "ARMATURE"]
        return [member, *(part for branch in kept for part in branch)]

    def _is_built_on(self, child: Any, parent: Any) -> bool:
        """Whether it touches and shares a material: true of a drawer, not of a vase on a table."""
        if is_placed(child) or child.type in HANDLES or not self.vertex_count([child]):
            return False
        own, parents = ({slot.material for slot in one.material_slots} for one in (child, parent))
        shares_material = own == parents or not own.isdisjoint(parents)
        return shares_material and len(touching_sets(*_boxes([child, parent]))) == 1

    def _is_marker(self, member: Any) -> bool:
        if member.type != "EMPTY" or member.empty_display_type == "IMAGE":
            return False
        is_force = member.field and member.field.type != "NONE"
        return not (is_force or self._children[member])

    def _joined(self, wholes: list[Thing]) -> list[Thing]:
        """Loose objects that touch are one thing, unless they are plainly copies."""
        loose = [one for one in wholes if one[0].type not in HANDLES and not is_placed(one[0])]
        if len(loose) < 2:
            return wholes
        owners = {part: number for number, whole in enumerate(loose) for part in whole}
        parts = list(owners)
        # The parts of a whole touch each other, so they all fall into one set.
        numbers = [{owners[parts[at]] for at in one} for one in touching_sets(*_boxes(parts))]
        sets = [[loose[number] for number in sorted(one)] for one in numbers]
        alone = Counter(self.vertex_count(one[0]) for one in sets if len(one) == 1)
        things = [whole for whole in wholes if whole[0] not in owners]
        for members in sets:
            is_one = len(members) > 1 and not self._are_copies(members, alone)
            things += [_as_one(members)] if is_one else members
        return things

    def _are_copies(self, wholes: list[Thing], alone: Counter[int]) -> bool:
        """Of one shape, standing alike. `alone` counts what touches nothing, by its vertices."""
        if len(counts := set(map(self.vertex_count, wholes))) > 1:
            return False
        clouds = [self._geometry.mesh(whole, Limits()).vertices for whole in wholes]
        variances = [np.linalg.eigvalsh(np.cov(cloud.T, bias=True)) for cloud in clouds]
        spreads = np.sqrt(np.clip(variances, 0, None))
        sizes = spreads[:, 2] + 1e-30
        if np.ptp(spreads / sizes[:, None], axis=0).max() > _ALIKE:
            return False
        # A seat and its back may be the same slab, once lying and once upright.
        if np.ptp([cloud[:, 2].std() for cloud in clouds] / sizes) > 0.4:
            return False
        # Three balls of different sizes are a snowman if they are stacked, and else stones.
        lows, highs = np.transpose([(cloud[:, 2].min(), cloud[:, 2].max()) for cloud in clouds])
        are_abreast = highs.min() - lows.max() >= 0.6 * (highs - lows).min()
        return bool(np.ptp(sizes) <= _ALIKE * sizes.max() or are_abreast or alone[counts.pop()] > 2)


def span(objects: list[Any]) -> float:
    """The longest side of the box around the objects' own boxes."""
    centres, halves = _boxes(objects)
    reaches = np.abs(halves).sum(axis=1)
    return float(((centres + reaches).max(axis=0) - (centres - reaches).min(axis=0)).max())


def _as_one(wholes: list[Thing]) -> Thing:
    """Joined, beginning with the largest of those that are highest in the hierarchy."""
    ordered = sorted(wholes, key=lambda whole: (_depth(whole[0]), -whole[0].dimensions.length))
    return [part for whole in ordered for part in whole]


def _depth(member: Any) -> int:
    return _depth(member.parent) + 1 if member.parent else 0


def _boxes(objects: list[Any]) -> tuple[Array, Array]:
    corners = np.array([one.bound_box for one in objects])
    matrices = np.array([one.matrix_world for one in objects])
    low, high, axes = corners.min(axis=1), corners.max(axis=1), matrices[:, :3, :3].swapaxes(1, 2)
    centres = (((low + high) / 2)[:, None] @ axes)[:, 0] + matrices[:, :3, 3]
    return centres, axes * (high - low)[..., None] / 2
