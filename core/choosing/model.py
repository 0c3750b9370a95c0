"""From all that an asset shows to its model alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..geometry.mesh import Mesh, join
from .clusters import Clusters, one_of_slanting_row
from .collision import collision_meshes
from .levels import lesser_levels
from .parts import Part, box_of
from .rules import LeftOut, Rules, matches
from .scenery import Verdict, scenery_among
from .shells import split_shells
from .supports import support_faces

COLLISION, LESSER_LEVEL, SCENERY = "collision mesh", "lower level of detail", "scenery"
# What is left when hidden objects go must be this much of the whole, or it is no model.
_LEAST_SHOWN = 0.05


@dataclass(frozen=True)
class Model:
    """`single` is a shape by which it is also found, though that is not all of it.

    That is one of its copies, or what stands on its printing supports or on what may be ground.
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
        found = {part: reason for part, reason in rule(shown).items() if not part.is_wanted}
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
    """Unless it `is_whole`, also without specks and the scenery that is in one mesh with it."""
    kept = [part for part in parts if part not in reasons and len(part.mesh.triangles)]
    left_out = list(dict.fromkeys(LeftOut(part.title, reason) for part, reason in reasons.items()))
    mesh = _joined(kept)
    if not kept or not np.isfinite(mesh.vertices).all():
        return Model(mesh, left_out)
    widest = max(kept, key=lambda part: part.box.longest)
    pieces = [part for part in kept if part is not widest]
    pieces += split_shells(widest) if ups else [widest]
    if not is_whole and (scenery := scenery_among(pieces, ups)):
        pieces = [piece for piece in pieces if piece not in scenery]
        mesh = _joined(pieces)
        left_out.append(LeftOut("what surrounds it", SCENERY))
    clusters = Clusters(mesh)
    if not is_whole and (specks := clusters.drop_specks()) is not None:
        mesh = mesh.with_faces(~specks)
        left_out.append(LeftOut("stray specks", SCENERY))
    single = clusters.one_of_copies() or one_of_slanting_row(mesh)
    if not single and (doubtful := scenery_among(pieces, ups, Verdict.PERHAPS)):
        standing = _joined([piece for piece in pieces if piece not in doubtful])
        single = Clusters(standing).one_of_copies() or standing
    if not single and may_be_print and (supports := support_faces(mesh)) is not None:
        single = mesh.with_faces(~supports)
    return Model(mesh, left_out, single)


def _joined(parts: list[Part]) -> Mesh:
    return parts[0].mesh if len(parts) == 1 else join([part.mesh for part in parts])


def _rules(rules: Rules, ups: list[int]) -> Iterator[Callable[[list[Part]], dict[Part, str]]]:
    def scenery(parts: list[Part]) -> dict[Part, str]:
        return dict.fromkeys(scenery_among(parts, ups), SCENERY)

    def named(parts: list[Part]) -> dict[Part, str]:
        found = (part for part in parts if matches(rules.leave_out, part.names))
        return dict.fromkeys(found, "named by its library")

    yield named
    yield lambda parts: dict.fromkeys(collision_meshes(parts), COLLISION)
    yield lambda parts: {part: part.unseen for part in parts if part.unseen}
    # Scenery goes before hidden objects, or a hidden model would leave only its ground. It is
    # checked again afterwards, when the model's box may be smaller.
    yield scenery
    yield lambda parts: dict.fromkeys(lesser_levels(parts), LESSER_LEVEL)
    yield _hidden
    yield scenery
    yield _lights


def _hidden(parts: list[Part]) -> dict[Part, str]:
    shown = [part for part in parts if not part.is_hidden]
    if not shown or box_of(shown).longest < _LEAST_SHOWN * max(part.box.longest for part in parts):
        return {}
    return {part: "hidden" for part in parts if part.is_hidden}


def _lights(parts: list[Part]) -> dict[Part, str]:
    """A bulb or a screen is on its model, and a softbox stands away from it."""
    if not (lit := [part for part in parts if not part.is_panel_light]):
        return {}
    model = box_of(lit)
    panels = (part for part in parts if part.is_panel_light)
    return {part: "light rig" for part in panels if part.box.gap(model) > 0.25 * model.longest}
