"""From all that an asset shows to its model alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..geometry.mesh import Mesh, join
from . import names
from .clusters import Clusters
from .levels import lesser_levels
from .parts import Part, box_of, triangles_of
from .rules import LeftOut, Rules, matches
from .scenery import ground_faces, scenery_among
from .supports import support_faces

COLLISION, LESSER_LEVEL, SCENERY = "collision mesh", "lower level of detail", "scenery"
_WRAPS = 0.8


@dataclass(frozen=True)
class Model:
    """`single` is a shape by which it is also found, though that is not all of it.

    That is one of its copies, or what stands on its sheet of ground or its printing supports.
    """

    mesh: Mesh
    left_out: list[LeftOut] = field(default_factory=list)
    single: Mesh | None = None


def choose_parts(parts: list[Part], rules: Rules, ups: list[int]) -> dict[Part, str]:
    """Why to leave out each part that is not of the model. No rule ever takes all that is left."""
    shown = [part for part in parts if len(part.mesh.triangles)]
    # Bad coordinates are reported when the mesh is normalised.
    if len(shown) < 2 or not np.isfinite(box_of(shown).sides).all():
        return {}
    reasons: dict[Part, str] = {}
    for rule in _rules(rules, ups):
        found = rule(shown)
        found = {
            part: reason
            for part, reason in found.items()
            if not (part.is_wanted or matches(rules.keep, part.names))
        }
        if len(found) < len(shown):
            reasons |= found
            shown = [part for part in shown if part not in found]
    return reasons


def model_of(
    parts: list[Part],
    reasons: dict[Part, str],
    ups: list[int],
    may_be_print: bool = False,
    is_whole: bool = False,
) -> Model:
    """Unless it `is_whole`, also without specks, and without ground that is in one mesh with it."""
    kept = [part.mesh for part in parts if part not in reasons]
    mesh = kept[0] if len(kept) == 1 else join(kept)
    left_out = list(dict.fromkeys(LeftOut(part.name, reason) for part, reason in reasons.items()))
    if not len(mesh.triangles) or not np.isfinite(mesh.vertices).all():
        return Model(mesh, left_out)
    if not is_whole and len(kept) == 1 and (ground := ground_faces(mesh, ups)) is not None:
        mesh = mesh.with_faces(~ground)
        left_out.append(LeftOut("a ground plane", SCENERY))
    clusters = Clusters(mesh)
    if not is_whole and (specks := clusters.drop_specks()) is not None:
        mesh = mesh.with_faces(~specks)
        left_out.append(LeftOut("stray specks", SCENERY))
    single = clusters.one_of_copies()
    # Too small to be scenery for certain, such a sheet may also be a rug.
    if not single and (sheet := ground_faces(mesh, ups, dwarfing=1.0)) is not None:
        single = mesh.with_faces(~sheet)
    if not single and may_be_print and (supports := support_faces(mesh)) is not None:
        single = mesh.with_faces(~supports)
    return Model(mesh, left_out, single)


def _rules(rules: Rules, ups: list[int]) -> Iterator[Callable[[list[Part]], dict[Part, str]]]:
    def where(
        reason: str, test: Callable[[Part], object]
    ) -> Callable[[list[Part]], dict[Part, str]]:
        return lambda parts: {part: reason for part in parts if test(part)}

    def scenery(parts: list[Part]) -> dict[Part, str]:
        return dict.fromkeys(scenery_among(parts, ups), SCENERY)

    yield where("named by its library", lambda part: matches(rules.leave_out, part.names))
    yield where(COLLISION, lambda part: names.is_collision(part.names))
    yield lambda parts: {part: part.unseen for part in parts if part.unseen}
    # Before the eye, or a hidden model would leave only its ground; and after, for what that frees.
    yield scenery
    yield lambda parts: dict.fromkeys(lesser_levels(parts), LESSER_LEVEL)
    yield where("hidden", lambda part: part.is_hidden)
    yield _wrappers
    yield _lights
    yield scenery


def _wrappers(parts: list[Part]) -> dict[Part, str]:
    """A name that only hints at collision counts if the mesh is a coarse shell of all the rest."""
    hinted = [part for part in parts if names.may_be_collision(part.name)]
    rest = [part for part in parts if not names.may_be_collision(part.name)]
    if not (hinted and rest) or triangles_of(hinted) >= triangles_of(rest):
        return {}
    return dict.fromkeys(hinted if box_of(hinted).overlap(box_of(rest)) > _WRAPS else [], COLLISION)


def _lights(parts: list[Part]) -> dict[Part, str]:
    """A bulb or a screen is on its model, and a softbox stands away from it."""
    if not (lit := [part for part in parts if not part.shines]):
        return {}
    model = box_of(lit)
    return {part: "light rig" for part in parts if part.box.gap(model) > 0.25 * model.longest}
