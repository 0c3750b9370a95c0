"""The assets of a file in which nothing is marked: all of it, or each object of a kit."""

from typing import Any

import bpy

from ..core.choosing.names import is_collision, level_of_detail, words
from ..core.choosing.rules import Rules, matches
from ..core.errors import NoSurfaceError
from . import blend_file
from .unseen import Appearances


def unmarked_assets(
    split: bool, appearances: Appearances, rules: Rules
) -> list[tuple[Any, list[Any]]]:
    shown = blend_file.rendered_objects()
    hidden = set(bpy.context.scene.objects).difference(shown)
    if any(one.type == "MESH" for one in hidden) and all(
        one.type in blend_file.STUDIO for one in shown
    ):
        raise NoSurfaceError("no surface: all of its meshes are disabled in renders")
    if not (split and shown):
        return [(None, shown)]
    # In a kit, a collision mesh or a lower level is an object of its own, but no asset.
    families = blend_file.families(shown)
    levels = {root: level_of_detail(appearances.names(root)[:1]) for root, _ in families}
    stems = {" ".join(words(root.name)) for root in levels}
    known = set(levels.values())

    def is_asset(root: Any) -> bool:
        names = appearances.names(root)
        if matches(rules.keep, names):
            return True
        stem, level = levels[root] or ("", 0)
        is_lesser = level > 0 and (stem in stems or any((stem, n) in known for n in range(level)))
        is_helper = is_collision(names[:1]) or (not root.children and appearances.why_unseen(root))
        return not (is_lesser or is_helper or matches(rules.leave_out, names))

    return [family for family in families if is_asset(family[0])] or families
