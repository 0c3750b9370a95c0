"""Finding the scene's meshes that are copies of each other, and making their objects share one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.geometry.alignment import foot_of
from ...core.geometry.copies import Change, Originals, Placement
from ...core.geometry.mesh import Array
from .mesh_content import Content, attribute_values
from .stepping import Steps
from .ties import Tie, Ties

# The share of the progress bar that finding the ties takes.
_SURVEY = 0.15


@dataclass
class Candidate:
    """A mesh, its objects with their children, and the changes that their ties forbid."""

    data: Any
    families: dict[Any, list[Any]]
    ties: list[Tie]
    is_far_from_origin: bool

    @property
    def unwanted(self) -> Change:
        return reduce(or_, (changes for changes, _ in self.ties), Change.NONE)


@dataclass
class Group:
    """The mesh that stays, and those that give way to it. Each takes about `bytes`."""

    original: Candidate
    bytes: int
    copies: list[tuple[Candidate, Placement]] = field(default_factory=list)


@dataclass
class Plan:
    """`left` counts the copies that have to stay as they are, by the cause."""

    meshes: int
    groups: list[Group] = field(default_factory=list)
    left: Counter[str] = field(default_factory=Counter)

    @property
    def copies(self) -> int:
        return sum(len(group.copies) for group in self.groups)

    @property
    def bytes(self) -> int:
        return sum(group.bytes * len(group.copies) for group in self.groups)


def find_copies(scene: Any) -> Steps[Plan]:
    """Changes nothing. The plan holds only until the scene changes."""
    meshes = {member.data for member in scene.objects if member.type == "MESH"}
    by_counts = defaultdict(list)
    for data in meshes:
        if len(data.polygons) and not data.is_editmode:
            by_counts[len(data.polygons), len(data.loops)].append(data)
    yield 0.0
    lots = [lot for lot in by_counts.values() if len(lot) > 1]
    plan, ties, total, done = Plan(len(meshes)), Ties(), sum(map(len, lots)), 0.0
    for lot in lots:
        candidates, sorter = [], _Sorter(plan)
        for data in lot:
            families = {member: ties.children(member) for member in ties.objects(data)}
            candidates.append(Candidate(data, families, ties.of_mesh(data), _is_far(data)))
            done += _SURVEY / total
            yield done
        for candidate in sorted(candidates, key=_fitness_to_stay):
            yield from sorter.take(candidate, done)
            done += (1 - _SURVEY) / total
            yield done
    plan.groups = [group for group in plan.groups if group.copies]
    plan.groups.sort(key=lambda group: (-group.bytes * len(group.copies), group.original.data.name))
    return plan


def _is_far(data: Any) -> bool:
    """Whether its origin is well outside it, as after applying a transform."""
    rows = np.ascontiguousarray(attribute_values(data.attributes["position"]).T)
    low, high = rows.min(axis=1), rows.max(axis=1)
    return bool(np.abs(low + high).max() > 3 * (high - low).max())


def _fitness_to_stay(one: Candidate) -> tuple[object, ...]:
    """A sort key: the first mesh of a group is kept, and the others are replaced by it."""
    is_far, restrictions = one.is_far_from_origin, one.unwanted.value.bit_count()
    # A kept mesh's objects need no change, so keep the most restricted. But a far origin is moved
    # afterwards, which takes the least restricted.
    by_restrictions = restrictions if is_far else -restrictions
    by_size = len(one.data.vertices), -len(one.families), one.data.name
    return Change.SHARE in one.unwanted, is_far, by_restrictions, *by_size


class _Sorter:
    """Sorts meshes into groups. Each is compared with an original, so no errors add up."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._originals: dict[bytes, Originals] = defaultdict(Originals)
        self._groups: dict[bytes, list[tuple[Content, Group]]] = defaultdict(list)

    def take(self, candidate: Candidate, share: float) -> Steps[None]:
        positions = attribute_values(candidate.data.attributes["position"])
        if not np.isfinite(positions).all():
            return
        content = Content(candidate.data, positions)
        if not content.sketch.radius > 0:
            return
        if names := next(iter(candidate.families)).vertex_groups.keys():
            yield from content.add_weights(names, share)
        originals, groups = self._originals[content.digest], self._groups[content.digest]
        for number in originals.candidates(content.sketch, candidate.unwanted):
            original, group = groups[number]
            if fit := original.fit_to(content):
                if not fit.change & candidate.unwanted:
                    group.copies.append((candidate, fit))
                    return
                cause = next(why for forbidden, why in candidate.ties if forbidden & fit.change)
                self._plan.left[cause] += 1
                break
            yield share
        group = Group(candidate, content.bytes)
        originals.add(content.sketch)
        groups.append((content, group))
        self._plan.groups.append(group)


def share_meshes(plan: Plan) -> None:
    """Carry the plan out, and delete the meshes that no object has any more."""
    spare = [copy.data for group in plan.groups for copy, _ in group.copies]
    for group in plan.groups:
        shift = _centre_origin(group, spare)
        for copy, fit in group.copies:
            for member in copy.families:
                member.data = group.original.data
            _reframe(copy, fit.matrix @ shift)
    bpy.data.batch_remove([data for data in spare if not data.users])


def _centre_origin(group: Group, spare: list[Any]) -> Array:
    """Applied transforms leave an origin far away, and each copy's would land somewhere else.

    Returns the matrix that puts the mesh back where it was. `spare` meshes are deleted later.
    """
    shift, original = np.eye(4), group.original
    moves = any(fit.change & Change.FRAME for _, fit in group.copies)
    everyone = [original, *(copy for copy, _ in group.copies)]
    may_move = all(Change.MOVE not in one.unwanted for one in everyone)
    if not (moves and original.is_far_from_origin and may_move):
        return shift
    positions = attribute_values(original.data.attributes["position"])
    foot = foot_of(positions.min(axis=0), positions.max(axis=0))
    # Blender stores custom normals relative to the faces, so even a move can upset them.
    trial, back = original.data.copy(), Matrix.Translation(-foot)
    trial.transform(back)
    is_harmless = Content(original.data, positions).fit_to(Content(trial, positions - foot))
    spare.append(trial)
    if is_harmless:
        shift[:3, 3] = foot
        original.data.transform(back)
        original.data.update()
        _reframe(original, shift)
    return shift


def _reframe(candidate: Candidate, matrix: Array) -> None:
    """Put `matrix` inside the transform of each object, and take it out of its children's."""
    if (matrix == np.eye(4)).all():
        return
    for member, children in candidate.families.items():
        if (matrix[:3, :3] == np.eye(3)).all():
            member.location = (np.array(member.matrix_basis) @ matrix)[:3, 3]
        else:
            _set_basis(member, np.array(member.matrix_basis) @ matrix)
        for child in children:
            inverse = np.linalg.solve(matrix, np.array(child.matrix_parent_inverse))
            child.matrix_parent_inverse = Matrix(inverse.tolist())


def _set_basis(member: Any, basis: Array) -> None:
    member.matrix_basis = wanted = Matrix(basis.tolist())
    # Close to gimbal lock, Euler angles lose several digits.
    error = np.abs(np.array(member.matrix_basis) - basis)[:3, :3].max()
    if error > 1e-5 * np.abs(basis[:3, :3]).max():
        member.rotation_mode = "QUATERNION"
        member.matrix_basis = wanted
