"""Sharing an earlier copy's materials, textures and actions, if they have not been edited."""

import re
from collections import defaultdict
from typing import Any

import bpy
import numpy as np

from ..bpy_render.actions import curves_by_slot
from ..bpy_render.extract import values_of
from ..bpy_render.paths import location
from ..bpy_render.traits.settings import data_settings, plain
from ..core.choosing.rules import bare
from .marks import SOURCE_NAME

_KEY_FIELDS = (
    ("co", 2, np.float32),
    ("handle_left", 2, np.float32),
    ("handle_right", 2, np.float32),
    ("interpolation", 1, np.int32),
    ("easing", 1, np.int32),
)


def reuse_unedited(before: set[Any]) -> None:
    """`before` is the data that there was. What the artist made is never taken for the asset's."""
    blocks = [*bpy.data.images, *bpy.data.node_groups, *bpy.data.materials, *bpy.data.actions]
    fresh = {block for block in blocks if block not in before and not block.library}
    for block in fresh:
        block[SOURCE_NAME] = _source_name(block)
    earlier = defaultdict(list)
    for block in blocks:
        if block in before and not block.library:
            earlier[type(block), block.get(SOURCE_NAME)].append(block)
    uses, twins = uses_by_user(), {}

    def twin_of(block: Any) -> Any:
        """An equal, earlier data-block, or else itself. What it uses is matched first."""
        if block in fresh and block not in twins:
            twins[block] = block
            needs = set(map(twin_of, uses[block]))
            for other in earlier[type(block), block[SOURCE_NAME]]:
                # Two parts that move alike must still be able to move apart.
                if isinstance(block, bpy.types.Action) and other in twins.values():
                    continue
                if uses[other] == needs and _content(other) == _content(block):
                    twins[block] = other
                    break
        return twins.get(block, block)

    spare = [block for block in fresh if twin_of(block) != block]
    for block in spare:
        block.user_remap(twins[block])
    bpy.data.batch_remove(spare)


def uses_by_user() -> dict[Any, set[Any]]:
    uses = defaultdict(set)
    for block, users in bpy.data.user_map().items():
        for user in users:
            uses[user].add(block)
    return uses


def _source_name(block: Any) -> str:
    if isinstance(block, bpy.types.Action):
        # Importers name an action after its object, as in "Armature.001|Walk".
        return re.sub(r"\.\d{3,}", "", block.name)
    return bare(block.name)


def _content(block: Any) -> object:
    if isinstance(block, bpy.types.Action):
        return _action_content(block)
    if not isinstance(block, bpy.types.Image):
        return data_settings(block)
    if block.is_dirty or block.source == "GENERATED":
        return block
    pixels = plain(block) if block.packed_file else location(block)
    return pixels, block.source, block.colorspace_settings.name, block.alpha_mode


def _action_content(action: Any) -> object:
    curves = {slot: list(map(_curve_content, own)) for slot, own in curves_by_slot(action).items()}
    return curves, tuple(action.frame_range), action.use_cyclic


def _curve_content(curve: Any) -> object:
    keys = [values_of(curve.keyframe_points, *field).tobytes() for field in _KEY_FIELDS]
    settings = curve.extrapolation, curve.mute, plain(curve.modifiers)
    return curve.data_path, curve.array_index, keys, settings
